"""Optimize an agent's parameters, and evaluate the result on games that the search did not use."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bidhall.errors import suggest_name
from bidhall.loader import AgentFactory, AgentSpec
from bidhall_games.statistics import Floats
from bidhall_games.tables import Table
from bidhall_lab.arena import Arena
from bidhall_lab.deals import Estimate, build_score_matrix, play_deals
from bidhall_lab.errors import LabError
from bidhall_lab.fixtures import SEEDS_PER_RUN, derive_game_seed
from bidhall_lab.optimizers import OPTIMIZERS
from bidhall_lab.reports import Report, build_table, create_figure
from bidhall_lab.search_space import SearchSpace
from bidhall_lab.unloadable import check_agent_imports
from bidhall_workers import Workers

MAX_FINALISTS = 8
PLAYOFF_DEAL_FACTOR = 6
"""The play-off between the finalists has this many times as many deals as a generation."""
FIRST_PLAYOFF_DEAL = SEEDS_PER_RUN // 4
FIRST_FRESH_DEAL = SEEDS_PER_RUN // 2
"""This index is fixed, so all searches with one seed are evaluated on the same fresh deals."""


def tune(
    arena: Arena | str,
    agent: AgentSpec,
    *,
    method: str = "cma",
    generations: int = 30,
    population: int = 16,
    games: int = 8,
    fresh_games: int = 200,
    ranges: Mapping[str, tuple[float, float]] | None = None,
    versus: Sequence[AgentSpec] = (),
    seed: int = 0,
    workers: Workers | None = None,
) -> "Tuning":
    """Search the parameters that `agent` declares for the highest mean score against the house agents.

    `method` is `cma` or `genetic`, and `ranges` overrides parameter ranges by name. In each of `generations`
    generations, all `population` candidates play the same `games` new deals. The best candidates of the last
    generations then meet in a play-off. The winner is scored on `fresh_games` unseen deals, together with the
    best of generation 0, the untuned agent and the agents in `versus`. Raises `LabError` if an argument is
    invalid or every game of a generation fails.
    """
    arena, workers = Arena.from_value(arena), workers or Workers()
    if method not in OPTIMIZERS:
        raise LabError(f"unknown method {method!r}; {suggest_name(method, OPTIMIZERS)}")
    for name, value, minimum in (
        ("generations", generations, 1),
        ("population", population, 4),
        ("games", games, 1),
        ("fresh_games", fresh_games, 2),
    ):
        if value < minimum:
            raise LabError(f"{name} must be at least {minimum}, not {value}")
    derive_game_seed(seed, 0)  # validates `seed` before the optimizer receives it
    with workers:
        (agent,) = check_agent_imports([agent], workers)
        space = SearchSpace(arena.load(agent), ranges or {})
        baselines = arena.load_by_name(versus, require_loadable=False, workers=workers)
        optimizer = OPTIMIZERS[method](len(space), population, seed)
        report = Tuning(arena, method, space)
        evaluator = _Evaluator(report, seed, workers)
        playoff_deal_count = PLAYOFF_DEAL_FACTOR * games
        game_count = (
            generations * population * games
            + min(MAX_FINALISTS, generations + 1) * playoff_deal_count
            + (3 + len(baselines)) * fresh_games
        )
        with workers.track_progress("Tuning", game_count):
            for generation in range(generations):
                candidates = [space.create_agent(point) for point in optimizer.sample_population()]
                fitness = evaluator.compute_fitness(candidates, generation * games, games)
                report.generations.append((candidates, fitness))
                optimizer.update_population(fitness)
            best_agents = [candidates[fitness.argmax()] for candidates, fitness in report.generations]
            finalists = [space.create_agent(optimizer.get_center()), *best_agents[1 - MAX_FINALISTS :]]
            fitness = evaluator.compute_fitness(finalists, FIRST_PLAYOFF_DEAL, playoff_deal_count)
            report.winner = finalists[fitness.argmax()]
            names = ["winner", "generation 0", "untuned", *baselines]
            agents = [report.winner, best_agents[0], space.agent, *baselines.values()]
            scores, _ = evaluator.score_agents(agents, FIRST_FRESH_DEAL, fresh_games)
    report.fresh = list(zip(names, agents, scores.T, strict=True))
    return report


@dataclass(frozen=True)
class _Evaluator:
    """Plays agents against the house agents on the deals of the run with `seed`."""

    report: "Tuning"
    seed: int
    workers: Workers

    def score_agents(
        self, agents: Sequence[AgentFactory], first_deal: int, deal_count: int
    ) -> tuple[Floats, NDArray[np.int64]]:
        """Return the scores by deal and agent, and each agent's number of failures."""
        arena = self.report.arena
        contenders = [(arena, arena.load(agent)) for agent in agents]
        deal_indices = range(first_deal, first_deal + deal_count)
        deals = play_deals(contenders, deal_indices, self.seed, self.workers, self.report)
        return build_score_matrix(deals, self.report)

    def compute_fitness(self, agents: Sequence[AgentFactory], first_deal: int, deal_count: int) -> Floats:
        """Return each agent's mean score, minus a penalty for each failure."""
        scores, failure_counts = self.score_agents(agents, first_deal, deal_count)
        failure_counts += np.isnan(scores).sum(axis=0)
        if (failure_counts == deal_count).all():
            raise LabError("\n".join(["every game of a generation failed", *self.report.list_warnings()]))
        means = np.nan_to_num(scores, nan=self.report.failure_score).mean(axis=0)
        # The penalty exceeds the range of the means, so a failure is never rewarded.
        penalty = 2 * np.ptp(means) or 1
        return np.asarray(means - failure_counts * penalty)


class Tuning(Report):
    """Reports the tuned agent as `winner`, which any tool accepts, and its mean on fresh seeds as `score`."""

    def __init__(self, arena: Arena, method: str, search_space: SearchSpace) -> None:
        super().__init__()
        self.arena, self.method, self.search_space = arena, method, search_space
        self.winner = search_space.agent
        self.generations: list[tuple[list[AgentFactory], Floats]] = []
        self.fresh: list[tuple[str, AgentFactory, Floats]] = []

    @property
    def score(self) -> Estimate:
        return Estimate.from_scores(self.fresh[0][2])

    def tables(self) -> list[Table]:
        values = [
            {"parameter": name, "untuned": str(self.search_space.agent.values.get(name, parameter.default))}
            | {"winner": str(self.winner.values[name])}
            for name, parameter in self.search_space.parameters.items()
        ]
        mean_heading, deal_count = f"mean {self.arena.game_type.score_name}", len(self.fresh[0][2])
        means = [
            {"agent": name, **Estimate.from_scores(scores).to_cells(mean_heading)}
            for name, _, scores in self.fresh
        ]
        leads = [
            {"over": name, **self._estimate_lead(scores).to_cells("lead")}
            for name, _, scores in self.fresh[1:]
        ]
        return [
            build_table(f"{self.method}, {len(self.generations)} generations", values),
            build_table(f"On {deal_count:,} fresh seeds", means),
            build_table("The winner's lead, on the same seeds", leads),
        ]

    def get_conclusion(self) -> str:
        return f"The winner: {self.winner.name}"

    def rows(self) -> Iterator[dict[str, Any]]:
        for generation, (candidates, fitness) in enumerate(self.generations):
            for agent, agent_fitness in zip(candidates, fitness.tolist(), strict=True):
                values = {f"parameter.{name}": agent.values[name] for name in self.search_space.parameters}
                yield {"generation": generation, "fitness": agent_fitness, **values}

    def data(self) -> dict[str, Any]:
        fresh = [
            {"name": name, "agent": agent.name, **Estimate.from_scores(scores)._asdict()}
            | {"lead": self._estimate_lead(scores)._asdict()}
            for name, agent, scores in self.fresh
        ]
        return {
            "game": self.arena.game,
            "method": self.method,
            "winner": self.winner.name,
            "parameters": self.winner.values,
            "score": self.score._asdict(),
            "fresh": fresh,
            "generations": [
                {"best": fitness.max(), "median": np.median(fitness)} for _, fitness in self.generations
            ],
        }

    def figure(self) -> Any:
        title = f"Tuning {self.search_space.agent.label} ({self.method}); each generation has new deals"
        figure = create_figure(title, "generation", f"mean {self.arena.game_type.score_name}")
        fitness = np.array([values for _, values in self.generations])
        figure.add_scatter(y=fitness.max(axis=1), name="best")
        figure.add_scatter(y=np.median(fitness, axis=1), name="median")
        return figure.add_scatter(
            x=[0, len(fitness) - 1], y=[self.score.mean] * 2, name="winner, on fresh seeds", line_dash="dash"
        )

    def _estimate_lead(self, scores: Floats) -> Estimate:
        return Estimate.from_scores(self.fresh[0][2] - scores)
