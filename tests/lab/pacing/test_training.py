from importlib.util import find_spec

import pytest
from click.testing import CliRunner

from bidhall_agents.pacing.encoding import PacingEncoding
from bidhall_agents.policy import Network
from bidhall_games import play
from bidhall_lab import Arena
from bidhall_lab.pacing.commands import train_pacing
from bidhall_lab.pacing.shaping import ShapedEnv
from tests.conftest import skip_or_fail

RULES = {"auctions": 2000, "slots": 8, "click_rate": 0.1}


def test_shaped_rewards_sum_to_score_minus_initial_potential():
    environment = ShapedEnv(Arena("pacing", RULES, seats=2), PacingEncoding)
    environment.reset(seed=1)
    potential = environment.compute_potential()
    steps = [environment.step([0.1 * (-1) ** slot, 0.8]) for slot in range(8)]
    assert sum(step[1] for step in steps) == pytest.approx(steps[-1][4]["score"] - potential)
    assert potential > 10


def test_slot_reward_is_clicks_minus_jump_penalty():
    environment = ShapedEnv(Arena("pacing", RULES, seats=1), PacingEncoding)
    environment.reset(seed=1)
    rewards = []
    for step in (0, 1, -1):
        environment.step([step, 1])
        rewards.append(environment.episode.rewards[0] - environment.episode.referee.turns[0].report.clicks)
    assert rewards == pytest.approx([0, -0.25, -0.25])


@pytest.mark.parametrize("method", ["dqn", "ddpg"])
def test_training_saves_best_policy_as_agent_or_weights(method, tmp_path, monkeypatch):
    if not find_spec("stable_baselines3"):
        skip_or_fail("Stable-Baselines3 is not installed (pip install 'bidhall[train]')")
    monkeypatch.setattr("bidhall_lab.pacing.training.EVALUATION_SEEDS", [1, 2])
    (rules := tmp_path / "rules.toml").write_text(
        "\n".join(f"{key} = {value}" for key, value in RULES.items())
    )
    for name in ("agent.py", "weights.npz"):
        arguments = [method, str(tmp_path / name), "--steps", "1000", "--rules", str(rules)]
        result = CliRunner().invoke(train_pacing, arguments, catch_exceptions=False)
    checkpoint_scores = [float(line.split()[2]) for line in result.stderr.splitlines()]
    scores = [
        play("pacing", [tmp_path / "agent.py"], seed, RULES | {"score": "expected_clicks"}).scores[0]
        for seed in (1, 2)
    ]
    assert len(checkpoint_scores) == 10 and len(set(checkpoint_scores)) > 1
    assert sum(scores) / 2 == pytest.approx(max(checkpoint_scores), abs=0.006)
    assert len(Network.load(tmp_path / "weights.npz").layers) == 3


def test_unsupported_suffix_is_rejected_before_training(tmp_path):
    result = CliRunner().invoke(train_pacing, ["dqn", str(tmp_path / "model.zip")])
    assert result.exit_code == 2 and "model.zip must end in .py" in result.stderr
