import pytest

from bidhall.errors import BidhallError
from bidhall_agents.winner_determination import AGENTS
from bidhall_games import play

GAME = "winner-determination"


def test_all_agents_play_and_exact_solvers_share_top_score():
    record = play(GAME, list(AGENTS), seed=1, rules={"goods": 16, "bids": 40, "seconds": 60})
    scores = dict(zip(AGENTS, record.scores, strict=True))
    assert not record.faults
    for exact in ("highs", "highs-no-presolve", "cp-sat", "branch-and-bound", "portfolio"):
        assert scores[exact] == pytest.approx(max(record.scores))
    assert scores["greedy"] < min(scores["lp-rounding"], scores["local-search"])


def test_portfolio_reports_missing_model_file():
    with pytest.raises(BidhallError, match=r"cannot read nowhere\.json"):
        play(GAME, ["portfolio,model=nowhere.json"])
