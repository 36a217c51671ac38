import math

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from bidhall_games.standings import ScoreEntry, estimate_mean, standings


def create_entries(name, scores, first_game=0):
    return [ScoreEntry(name, game, score, score) for game, score in enumerate(scores, first_game)]


def create_absences(name, *games):
    return [ScoreEntry(name, game, 0.0, None, absent=True) for game in games]


def simulate_stage(rng, skills, games, luck_slope=10.0):
    """Return entries whose score is skill + skewed luck + noise, with redundant and irrelevant measures."""
    entries = []
    for name, skill in skills.items():
        for game in range(games):
            draw = rng.exponential() - 1
            score = skill + luck_slope * draw + rng.normal(0, 3)
            luck = {"draw": draw, "twice": 2 * draw + 1, "fixed": 0.1, "idle": rng.normal(1e6, 1)}
            entries.append(ScoreEntry(name, game, score, score, luck=luck))
    return entries


def test_row_summarizes_participant():
    entries = [
        ScoreEntry("a", 1, 0.0, -6.0, missed_turns=2, figures={"clicks": 10, "rate": math.nan}),
        ScoreEntry("a", 2, 9.0, 9.0, missed_turns=1, figures={"clicks": 20, "rate": 0.5}),
        *create_absences("a", 3),
    ]
    [row] = standings(entries)
    assert (row.rank, row.mean, row.raw, row.games, row.absences, row.missed_turns) == (1, 3, 1.5, 2, 1, 3)
    assert row.figures == {"clicks": 15, "rate": 0.5}
    assert (row.low, row.high) == pytest.approx(stats.ttest_1samp([0, 9, 0], 0).confidence_interval())
    assert (row.adjusted, row.adjusted_low, row.adjusted_high) == (row.mean, row.low, row.high)


def test_absent_participant_never_outranks_present_one():
    entries = [
        *create_entries("lost", [-5, -7]),
        *create_absences("away", 0, 1),
        *create_entries("once", [0]),
        *create_absences("once", 1),
    ]
    rows = standings([*entries, *create_entries("twice", [0, 0])], ["unseen", "lost"])
    assert [row.entrant for row in rows] == ["twice", "once", "lost", "away", "unseen"]
    assert [row.rank for row in rows] == [1, 2, 3, 4, 5]
    assert (rows[-1].mean, rows[-1].adjusted, rows[-1].raw, rows[-2].raw) == (None,) * 4


def test_equal_scores_in_any_order_share_rank():
    rows = standings(
        [
            *create_entries("b", [0.1, 0.2, 0.3]),
            *create_entries("a", [0.3, 0.2, 0.1]),
            *create_entries("c", [0]),
        ]
    )
    assert [(row.rank, row.entrant) for row in rows] == [(1, "a"), (1, "b"), (3, "c")]


def test_significance_accounts_for_shared_games():
    market = np.array([10.0, 50, 20, 80, 40, 60])
    ahead = market + np.array([2, 3, 2, 3, 2, 3])
    assert standings([*create_entries("a", ahead), *create_entries("b", market)])[0].clear_of_next
    assert not standings([*create_entries("a", ahead), *create_entries("b", market, first_game=10)])[
        0
    ].clear_of_next
    won = np.array([4.0, -1, 3, 2, -1, 3])  # zero-sum scores are perfectly anticorrelated
    assert not standings([*create_entries("a", won), *create_entries("b", -won)])[0].clear_of_next
    rows = standings(
        [*create_entries("a", won), *create_entries("b", -won, first_game=10), *create_entries("c", [-99])]
    )
    assert [row.clear_of_next for row in rows] == [True, False, False]


def test_adjusted_mean_is_unbiased_with_lower_variance_and_calibrated_interval():
    rng, skills = np.random.default_rng(1), {f"t{skill}": float(skill) for skill in range(0, 100, 5)}
    rows = [row for _ in range(80) for row in standings(simulate_stage(rng, skills, 6))]
    truth = np.array([skills[row.entrant] for row in rows])
    errors = {}
    for kind in ("mean", "adjusted"):
        error = (np.array([getattr(row, kind) for row in rows]) - truth).reshape(80, -1)
        errors[kind] = (error - error.mean(axis=1, keepdims=True)).ravel()
    assert errors["adjusted"].var() < errors["mean"].var() / 8
    assert abs(np.polyfit(truth, errors["adjusted"], 1)[0]) < 0.005
    margins = np.array([row.adjusted_high - row.adjusted for row in rows])
    assert 0.93 < np.mean(abs(errors["adjusted"]) < margins) < 0.98


def test_irrelevant_luck_barely_changes_mean():
    rows = standings(
        simulate_stage(np.random.default_rng(1), dict.fromkeys("abcdefgh", 0.0), 8, luck_slope=0)
    )
    assert all(abs(row.adjusted - row.mean) < 0.3 for row in rows)


def test_skill_is_not_attributed_to_luck():
    rng = np.random.default_rng(1)
    entries = [
        ScoreEntry(name, game, skill + rng.normal(), luck={"dealt": skill})
        for name, skill in {"a": 1.1, "b": 20.3, "c": 30.7}.items()
        for game in range(20)
    ]
    assert all(row.adjusted == row.mean for row in standings(entries))


def test_small_samples_and_absences_are_not_adjusted():
    rng = np.random.default_rng(1)
    assert all(row.adjusted == row.mean for row in standings(simulate_stage(rng, {"a": 1, "b": 2}, 3)))
    rows = standings([*simulate_stage(rng, {"a": 1, "b": 2}, 20), *create_absences("c", 1, 2)])
    assert rows[0].adjusted != rows[0].mean
    assert (rows[-1].adjusted, rows[-1].adjusted_low, rows[-1].adjusted_high) == (0, 0, 0)


numbers = st.one_of(st.floats(-1e12, 1e12), st.sampled_from([0.0, 1.0, math.nan, math.inf]))
measures = st.dictionaries(st.sampled_from("xy"), numbers)
entries = st.builds(
    ScoreEntry,
    st.sampled_from("abc"),
    st.integers(0, 9),
    numbers,
    numbers,
    st.booleans(),
    st.just(1),
    measures,
    measures,
)


@pytest.mark.filterwarnings("error")
@given(st.lists(entries, max_size=25, unique_by=lambda entry: (entry.entrant, entry.game)))
def test_rows_are_finite_and_independent_of_entry_order(entries):
    rows = standings(entries, ["d"])
    assert rows == standings(entries[::-1], ["d"])
    assert rows == msgspec.json.decode(msgspec.json.encode(rows), type=list[type(rows[0])])


def test_mean_interval():
    assert estimate_mean([4]) == (4, None, None)
    assert estimate_mean([1, 2, 6]) == pytest.approx(
        (3, *stats.ttest_1samp([1, 2, 6], 0).confidence_interval())
    )
    with pytest.raises(ValueError, match="at least one value"):
        estimate_mean([])


def test_each_participant_has_own_luck_slope():
    rng = np.random.default_rng(1)
    entries = [
        *simulate_stage(rng, dict.fromkeys("abcd", 50.0), 30, luck_slope=20),
        *simulate_stage(rng, dict.fromkeys("efgh", 50.0), 30, luck_slope=-5),
        *(ScoreEntry("idle", game, 0.1, luck={"draw": rng.normal()}) for game in range(30)),
    ]
    *rows, idle = standings(entries)
    assert all(row.adjusted_high - row.adjusted_low < 4 for row in rows)  # about 9 with one slope for all
    assert (idle.adjusted, idle.adjusted_high) == pytest.approx((idle.mean, idle.mean))
