"""Brown University's study of the profit that each optimiser loses as its forecasts get noisier."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

from bidhall.loader import AgentFactory, AgentSpec
from bidhall.parameters import get_parameters
from bidhall_games.plots import escape_plotly_text
from bidhall_games.standings import estimate_mean
from bidhall_games.tables import Table
from bidhall_lab.ad_auctions import GAME
from bidhall_lab.arena import Arena
from bidhall_lab.errors import LabError
from bidhall_lab.fixtures import FailedGame, Fixture, GameSummary, get_game_summary, play_games
from bidhall_lab.reports import Report, build_error_bars, build_table, create_figure
from bidhall_lab.unloadable import UnloadableAgent
from bidhall_workers import Workers

OPTIMISERS = ("tactex", "knapsack", "attac", "equate-roi", "equate-margin")
MAX_NOISE = 3.0


def run_noise_study(
    agents: Sequence[AgentSpec] = (),
    levels: Sequence[float] = (0.1, 0.2, 0.4),
    *,
    arena: Arena | None = None,
    games: int = 20,
    seed: int = 0,
    workers: Workers | None = None,
) -> "NoiseStudy":
    """Play `games` games against the house with each of `agents` at noise 0 and at each of `levels`.

    Each agent needs a parameter `noise`, with which it perturbs its own forecasts. Raise `LabError` if one
    has none, or if `games` or `levels` is out of range.
    """
    arena, workers = arena or Arena(GAME), workers or Workers()
    if games < 1 or not all(0 <= level <= MAX_NOISE for level in levels):
        raise LabError(
            f"games must be at least 1 and each noise level from 0 to {MAX_NOISE:g}, "
            f"not games={games} and levels={list(levels)}"
        )
    rivals = arena.load_by_name(agents or OPTIMISERS, workers=workers)
    for name, agent in rivals.items():
        if not isinstance(agent, UnloadableAgent) and "noise" not in get_parameters(agent.agent_class):
            raise LabError(f"{name} has no parameter `noise`; add one, and apply `forecast_errors` with it")
    trials = list(product(rivals, sorted({0.0, *map(float, levels)}), range(games)))
    solo_games = [
        Fixture.solo(arena, arena.load(_set_noise(rivals[name], level)), seed, index)
        for name, level, index in trials
    ]
    failed_trials = []
    study = NoiseStudy()
    with workers.track_progress("Playing", len(solo_games)):
        results = play_games((fixture for fixture, _ in solo_games), workers, GameSummary.from_record)
        for (name, level, _), (_, seat), (fixture, outcome) in zip(trials, solo_games, results, strict=True):
            study.record_outcome(fixture, outcome)
            if summary := get_game_summary(outcome):
                study.profits.setdefault((name, level), {})[fixture.seed] = summary.scores[seat]
            if isinstance(outcome, FailedGame) and seat in outcome.seat_failures:
                failed_trials.append((name, level, fixture.seed))
    for name, level, failed_seed in failed_trials:
        study.profits[name, level][failed_seed] = study.failure_score
    return study


def _set_noise(agent: AgentFactory, level: float) -> AgentFactory:
    return agent if isinstance(agent, UnloadableAgent) else agent.copy_with_values({"noise": level})


class NoiseStudy(Report):
    """The study's results. `profits` holds each game's profit by seed, for each agent and noise level."""

    def __init__(self) -> None:
        super().__init__()
        self.profits: dict[tuple[str, float], dict[int, float]] = {}

    def get_findings(self) -> list[dict[str, Any]]:
        """Return the mean profits, and their paired differences from noise 0 with 95% intervals."""
        rows = []
        for (name, level), profits in self.profits.items():
            noiseless_profits = self.profits.get((name, 0.0), {})
            changes = [
                profit - noiseless_profits[seed]
                for seed, profit in profits.items()
                if seed in noiseless_profits
            ]
            change, low, high = estimate_mean(changes) if level and changes else (None, None, None)
            row = {"agent": name, "noise": level, "mean profit": estimate_mean(list(profits.values()))[0]}
            rows.append(row | {"change": change, "95% low": low, "95% high": high, "games": len(profits)})
        return rows

    def tables(self) -> list[Table]:
        return [build_table("Profit under noisy forecasts", self.get_findings())]

    def rows(self) -> Iterator[dict[str, Any]]:
        for (name, level), profits in self.profits.items():
            for seed, profit in profits.items():
                yield {"agent": name, "noise": level, "seed": seed, "profit": profit}

    def data(self) -> dict[str, Any]:
        return {"findings": self.get_findings()}

    def figure(self) -> Any:
        figure = create_figure("Profit under noisy forecasts", "noise", "mean profit")
        findings = self.get_findings()
        for name in dict.fromkeys(row["agent"] for row in findings):
            columns = {key: [row[key] for row in findings if row["agent"] == name] for key in findings[0]}
            bars = build_error_bars(columns["change"], columns["95% low"], columns["95% high"])
            figure.add_scatter(
                x=columns["noise"], y=columns["mean profit"], error_y=bars, name=escape_plotly_text(name)
            )
        return figure
