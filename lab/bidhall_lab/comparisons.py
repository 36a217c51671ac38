"""Compare two agents by the differences between their scores on the same deals."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

import numpy as np

from bidhall.formatting import format_number
from bidhall.loader import AgentSpec
from bidhall_games.schedule import get_balanced_game_count
from bidhall_games.statistics import CONFIDENCE, Floats, compute_margin
from bidhall_games.tables import Table
from bidhall_lab.arena import Arena
from bidhall_lab.deals import Estimate, FailedScore, build_score_matrix, play_deals, to_optional_score
from bidhall_lab.errors import LabError
from bidhall_lab.fixtures import derive_game_seed
from bidhall_lab.reports import Report, add_band, build_table, create_figure
from bidhall_workers import Workers

MIN_SEQUENTIAL_PAIRS = 32
"""A smaller sample may contain no value from a long tail of the differences."""
PRIOR_PRECISION = 12.0
"""Makes the sequential interval tightest at about 100 pairs. Any value is valid."""


def compare(
    arena: Arena | str,
    a: AgentSpec,
    b: AgentSpec,
    games: int = 200,
    *,
    seed: int = 0,
    stop_early: bool = False,
    workers: Workers | None = None,
) -> "Comparison":
    """Estimate the mean score of `a` minus that of `b`, from `games` games each on the same deals.

    `seed` selects the deals. With `stop_early`, play ends as soon as the interval excludes 0; that interval
    is wider, because it is valid after every game. Raises `LabError` if `games` is below 2.
    """
    arena, workers = Arena.from_value(arena), workers or Workers()
    if games < 2:
        raise LabError(f"games must be at least 2 for a comparison, not {games}")
    block_size = get_balanced_game_count(arena.roles, arena.seats)
    with workers:
        agents = arena.load_by_name([a, b], workers=workers)
        report = Comparison(arena, list(agents), seed, sequential=stop_early and games > MIN_SEQUENTIAL_PAIRS)
        deals = play_deals([(arena, agent) for agent in agents.values()], range(games), seed, workers, report)
        with workers.track_progress("Comparing", 2 * games), closing(deals):
            for deal_count, scores in enumerate(deals, 1):
                report.add_deal(scores)
                # Test only when the roles are balanced, and less often as the test's cost grows.
                test_interval = block_size * (1 + deal_count // 500)
                if report.sequential and deal_count % test_interval == 0 and report.clear:
                    break
    return report


def compute_running_intervals(differences: Floats, sequential: bool) -> tuple[Floats, Floats]:
    """Return the mean and the interval's half-width (NaN if undefined) for each prefix of `differences`.

    With `sequential`, all the intervals hold simultaneously. They are the confidence sequence that mixes
    t-tests over a normal prior, which is exact for normal differences of unknown variance.
    """
    sizes = np.arange(1, len(differences) + 1)
    shifted = differences - differences[:1]  # so that the sums of powers lose no precision
    shifted_means, squares, cubes = ((shifted**power).cumsum() / sizes for power in (1, 2, 3))
    means, variances = differences[:1] + shifted_means, np.maximum(squares - shifted_means**2, 0)
    if not sequential:
        return means, compute_margin(variances / np.maximum(sizes - 1, 1), sizes)
    total = sizes + PRIOR_PRECISION
    ratio = ((1 - CONFIDENCE) ** 2 * PRIOR_PRECISION / total) ** (1 / sizes)
    with np.errstate(invalid="ignore", divide="ignore"):
        critical_values = np.sqrt(sizes * total * (1 - ratio) / (total * ratio - PRIOR_PRECISION))
        # Rare large differences skew t, which this far into its tail would double the false positives.
        # This is the first term of its Cornish-Fisher expansion.
        skews = np.where(
            variances, (cubes - 3 * shifted_means * variances - shifted_means**3) / variances**1.5, 0
        )
        critical_values += abs(skews) * (2 * critical_values**2 + 1) / (6 * np.sqrt(sizes))
        return means, np.where(
            sizes >= MIN_SEQUENTIAL_PAIRS, critical_values * np.sqrt(variances / sizes), np.nan
        )


class Comparison(Report):
    """Reports `difference` (A − B) with its 95% interval, `low` to `high`. `scores` has one pair per deal."""

    def __init__(self, arena: Arena, names: list[str], seed: int, sequential: bool) -> None:
        super().__init__()
        self.arena, self.names, self.seed, self.sequential = arena, names, seed, sequential
        self.failure_counts = [0, 0]
        """The number of games that A failed, and that B did."""
        self._deals: list[list[float]] = []

    def add_deal(self, scores: list[float]) -> None:
        """Add the `scores` of A and B for one deal, as `play_deals` yields them."""
        self._deals.append(scores)
        for index, score in enumerate(scores):
            self.failure_counts[index] += isinstance(score, FailedScore)

    @property
    def scores(self) -> list[list[float]]:
        if not any(self.failure_counts):
            return self._deals
        scores: list[list[float]] = build_score_matrix(self._deals, self)[0].tolist()
        return scores

    @property
    def difference(self) -> float | None:
        return self._estimate_difference().mean

    @property
    def low(self) -> float | None:
        return self._estimate_difference().low

    @property
    def high(self) -> float | None:
        return self._estimate_difference().high

    @property
    def clear(self) -> bool:
        """Whether the interval excludes 0, in favour of an agent that failed no more often than the other."""
        _, low, high = self._estimate_difference()
        if low is None or high is None:
            return False
        a_failures, b_failures = self.failure_counts
        return (low > 0 and a_failures <= b_failures) or (high < 0 and b_failures <= a_failures)

    @property
    def unpaired_factor(self) -> float | None:
        """The factor by which unpaired runs would need more games for an equally narrow interval."""
        pairs = self._get_finished_pairs()
        paired_variance = np.var(pairs[:, 0] - pairs[:, 1]) if len(pairs) > 1 else 0
        return float(pairs.var(axis=0).sum() / paired_variance) if paired_variance else None

    def tables(self) -> list[Table]:
        mean_heading, pairs = f"mean {self.arena.game_type.score_name}", self._get_finished_pairs()
        rows = [
            {"": side, "agent": name, **Estimate.from_scores(scores).to_cells(mean_heading)}
            for side, name, scores in zip("AB", self.names, pairs.T, strict=True)
        ]
        rows.append({"": "A - B", "agent": None, **self._estimate_difference().to_cells(mean_heading)})
        return [build_table(f"{self.arena.game}, {len(pairs):,} pairs of games", rows)]

    def get_conclusion(self) -> str:
        difference, low, _ = self._estimate_difference()
        if difference is None or low is None:
            return "Too few pairs of games finished for a conclusion."
        if self.clear:
            better, worse = self.names if difference > 0 else self.names[::-1]
            return f"{better} is better than {worse}, by about {format_number(abs(difference))} per game."
        if self.failure_counts[0] != self.failure_counts[1]:
            (low_count, other), (high_count, name) = sorted(zip(self.failure_counts, self.names, strict=True))
            return (
                f"{name} failed in {high_count:,} games and {other} in {low_count:,}, "
                f"so {name} cannot count as better."
            )
        if low == difference:
            return "They scored the same in every game."
        return "The difference is not significant. Four times as many games would halve the interval."

    def rows(self) -> Iterator[dict[str, Any]]:
        for index, (a, b) in enumerate(self.scores):
            a_failed, b_failed = (isinstance(score, FailedScore) for score in self._deals[index])
            yield {
                "seed": derive_game_seed(self.seed, index),
                "a": to_optional_score(a),
                "b": to_optional_score(b),
                "difference": to_optional_score(a - b),
                "a_failed": a_failed,
                "b_failed": b_failed,
            }

    def data(self) -> dict[str, Any]:
        pairs, (difference, low, high) = self._get_finished_pairs(), self._estimate_difference()
        sides = {
            side: {"agent": name, **Estimate.from_scores(scores)._asdict(), "failed": failed}
            for side, name, scores, failed in zip("ab", self.names, pairs.T, self.failure_counts, strict=True)
        }
        return {
            "game": self.arena.game,
            **sides,
            "difference": difference,
            "low": low,
            "high": high,
            "clear": self.clear,
            "pairs": len(pairs),
            "sequential": self.sequential,
            "unpaired_factor": self.unpaired_factor,
        }

    def figure(self) -> Any:
        means, margins = self._compute_intervals()
        sizes = np.arange(1, len(means) + 1)
        figure = create_figure(" minus ".join(self.names), "pairs of games", "difference in mean score")
        # The first intervals are so wide that they would dominate the axis.
        margins[: min(MIN_SEQUENTIAL_PAIRS, len(margins)) // 4] = np.nan
        add_band(figure, sizes, means - margins, means + margins, "95% interval")
        return figure.add_scatter(x=sizes, y=means, name="difference").add_hline(0)

    def _get_finished_pairs(self) -> Floats:
        """Return the scores of the deals in which both games have a result."""
        scores = np.array(self.scores).reshape(-1, 2)
        pairs: Floats = scores[~np.isnan(scores).any(axis=1)]
        return pairs

    def _compute_intervals(self) -> tuple[Floats, Floats]:
        return compute_running_intervals(self._get_finished_pairs() @ [1, -1], self.sequential)

    def _estimate_difference(self) -> Estimate:
        means, margins = self._compute_intervals()
        if not len(means):
            return Estimate(None, None, None)
        return Estimate(*map(to_optional_score, means[-1] + np.array([0, -margins[-1], margins[-1]])))
