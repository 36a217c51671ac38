"""Empirical game analysis: find the best response when all other seats play one strategy."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import product
from typing import Any

import numpy as np

from bidhall.loader import AgentSpec
from bidhall_games.plots import escape_plotly_text
from bidhall_games.statistics import Floats, compute_margin
from bidhall_games.tables import Table
from bidhall_lab.arena import Arena
from bidhall_lab.deals import Estimate, build_score_matrix, play_deals, to_optional_score
from bidhall_lab.errors import LabError
from bidhall_lab.fixtures import derive_game_seed
from bidhall_lab.reports import Report, build_table, create_figure
from bidhall_workers import Workers

MAX_STRATEGIES = 100


def equilibrium(
    arena: Arena | str,
    strategies: Sequence[AgentSpec],
    games: int = 100,
    *,
    seed: int = 0,
    workers: Workers | None = None,
) -> "Equilibria":
    """Play each of `strategies` in one seat against each in all other seats, on the same `games` deals.

    `seed` selects the deals. Raises `LabError` unless there are 2 to 100 strategies and at least 2 games.
    """
    arena, workers = Arena.from_value(arena), workers or Workers()
    if games < 2:
        raise LabError(f"games must be at least 2 for an equilibrium analysis, not {games}")
    with workers:
        agents = arena.load_by_name(strategies, workers=workers)
        if not 2 <= len(agents) <= MAX_STRATEGIES:
            raise LabError(f"the number of strategies must be from 2 to {MAX_STRATEGIES}, not {len(agents)}")
        report = Equilibria(arena, list(agents), seed)
        arenas = [arena.against(opponent) for opponent in agents.values()]
        contenders = list(product(arenas, agents.values()))
        with workers.track_progress("Playing", len(contenders) * games):
            deals = play_deals(contenders, range(games), seed, workers, report)
            scores, failure_counts = build_score_matrix(deals, report)
    report.scores = scores.reshape(games, len(agents), -1)
    report.failure_counts = failure_counts.reshape(len(agents), -1)
    return report


@dataclass(frozen=True)
class SymmetricProfile:
    """Describes all seats playing `strategy`. `regret` is the most that one seat gains by deviating.

    The interval from `low` to `high` is corrected for selecting the best of several deviations. The values
    are `None` if too few games finished.
    """

    strategy: str
    payoff: float | None
    best_response: str | None = None
    regret: float | None = None
    low: float | None = None
    high: float | None = None


class Equilibria(Report):
    """Reports the regrets in `profiles`. `scores` is indexed by deal, others' strategy and own strategy."""

    def __init__(self, arena: Arena, names: list[str], seed: int) -> None:
        super().__init__()
        self.arena, self.names, self.seed = arena, names, seed
        self.scores: Floats = np.empty((0, len(names), len(names)))
        self.failure_counts = np.zeros((len(names), len(names)), np.int64)
        """The deviating seat's number of failed games, by the other seats' strategy and its own."""

    @property
    def payoffs(self) -> list[list[float | None]]:
        """`payoffs[others][own]` is the mean score of strategy `own` when all other seats play `others`."""
        return [
            [Estimate.from_scores(scores).mean for scores in row] for row in self.scores.transpose(1, 2, 0)
        ]

    @property
    def profiles(self) -> list[SymmetricProfile]:
        return [self._compute_profile(others) for others in range(len(self.names))]

    @property
    def equilibria(self) -> list[str]:
        """The strategies that were their own best response."""
        return [profile.strategy for profile in self.profiles if profile.best_response == profile.strategy]

    def find_best_response_paths(self) -> dict[str, list[str]]:
        """Return the path of iterated best responses from each strategy, up to a fixed point or a cycle."""
        responses = {profile.strategy: profile.best_response for profile in self.profiles}
        paths = {name: [name] for name in self.names}
        for path in paths.values():
            while (step := responses[path[-1]]) not in (None, path[-1]) and path[-1] not in path[:-1]:
                path.append(str(step))
        return paths

    def tables(self) -> list[Table]:
        short_names = dict(zip(self.names, _strip_common_prefix(self.names), strict=True))
        payoffs = [
            {"other seats": short_names[others]} | dict(zip(short_names.values(), row, strict=True))
            for others, row in zip(self.names, self.payoffs, strict=True)
        ]
        regrets = [
            {
                "strategy": short_names[profile.strategy],
                "payoff": profile.payoff,
                "best response": short_names.get(profile.best_response or ""),
            }
            | Estimate(profile.regret, profile.low, profile.high).to_cells("regret")
            for profile in self.profiles
        ]
        title = (
            f"Mean {self.arena.game_type.score_name} of one seat's strategy, over {len(self.scores):,} deals"
        )
        return [build_table(title, payoffs), build_table("Symmetric profiles", regrets)]

    def get_conclusion(self) -> str:
        measured = [profile for profile in self.profiles if profile.regret is not None]
        if not measured:
            return "Too few games finished for a conclusion."
        path = max(self.find_best_response_paths().values(), key=len)
        lines = [f"Longest best-response path: {' -> '.join(path)}"]
        if equilibria := self.equilibria:
            lines.append(f"In equilibrium: {'; '.join(equilibria)}")
        else:
            nearest = min(measured, key=lambda profile: profile.regret or 0)
            lines.append(f"No strategy was its own best response. Lowest regret: {nearest.strategy}")
        if undecided := [profile.strategy for profile in measured if profile.regret and not profile.low]:
            lines.append(f"Regret not significantly above 0: {'; '.join(undecided)}")
        return "\n".join(lines)

    def rows(self) -> Iterator[dict[str, Any]]:
        for (deal, others, own), score in np.ndenumerate(self.scores):
            names = {"others": self.names[others], "strategy": self.names[own]}
            yield {"seed": derive_game_seed(self.seed, deal), **names, "score": to_optional_score(score)}

    def data(self) -> dict[str, Any]:
        return {
            "game": self.arena.game,
            "strategies": self.names,
            "payoffs": self.payoffs,
            "profiles": list(map(asdict, self.profiles)),
            "paths": self.find_best_response_paths(),
            "equilibria": self.equilibria,
        }

    def figure(self) -> Any:
        names = list(map(escape_plotly_text, _strip_common_prefix(self.names)))
        figure = create_figure(
            "One seat's payoff; crosses are best responses", "its strategy", "the other seats' strategy"
        )
        figure.add_heatmap(z=self.payoffs, x=names, y=names, colorscale="RdBu", zmid=0)
        best_responses = [
            profile.best_response and names[self.names.index(profile.best_response)]
            for profile in self.profiles
        ]
        figure.add_scatter(
            x=best_responses, y=names, mode="markers", marker={"symbol": "x", "color": "black"}
        )
        return figure.update_xaxes(type="category").update_yaxes(type="category")

    def _compute_profile(self, others: int) -> SymmetricProfile:
        name, baseline_scores = self.names[others], self.scores[:, others, others]
        gains = np.ma.masked_invalid(self.scores[:, others] - baseline_scores[:, None])
        gains[:, gains.count(axis=0) < 2] = np.ma.masked
        failure_counts = self.failure_counts[others]
        sizes = gains.count(axis=0)
        if np.count_nonzero(sizes) < 2 or failure_counts[others] == len(baseline_scores):
            return SymmetricProfile(name, Estimate.from_scores(baseline_scores).mean)
        means = gains.mean(axis=0)
        # Bonferroni: all deviations' intervals hold simultaneously, including that of the largest gain.
        variances = (gains.var(axis=0, ddof=1) / sizes.clip(1)).filled(np.nan)
        margins = compute_margin(variances, sizes, len(self.names) - 1)
        # Only the strategies that failed least often can be a best response, so a failure is never rewarded.
        means[failure_counts > failure_counts[sizes > 0].min()] = np.ma.masked
        is_equilibrium = means[others] is not np.ma.masked and means.max() <= 0
        best_response = name if is_equilibrium else self.names[means.argmax()]
        regret, low, high = (
            max(0.0, float(values.max())) for values in (means, means - margins, means + margins)
        )
        return SymmetricProfile(
            name, Estimate.from_scores(baseline_scores).mean, best_response, regret, low, high
        )


def _strip_common_prefix(names: Sequence[str]) -> list[str]:
    """Shorten `names` such as `shade,alpha=0.1` and `shade,alpha=0.2` to `0.1` and `0.2`, for tables."""
    prefixes = {name.rpartition("=")[0] for name in names}
    return [name.rpartition("=")[2] for name in names] if len(prefixes) == 1 else list(names)
