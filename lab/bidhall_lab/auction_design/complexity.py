"""The sample-complexity study, which measures each method's representation and generalisation error."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, cast

import msgspec

from bidhall.auction_design import FAMILIES, MESSAGES, Rules
from bidhall.errors import brief
from bidhall.loader import AgentFactory, AgentSpec
from bidhall_agents.auction_design import AGENTS
from bidhall_agents.auction_design.method import Method
from bidhall_games.auction_design.settings import DesignInstance
from bidhall_lab.arena import Arena
from bidhall_lab.auction_design.complexity_report import ComplexityReport, MarketTrial
from bidhall_lab.errors import LabError
from bidhall_lab.fixtures import FailedGame, Fixture
from bidhall_lab.guarded_play import play_guarded
from bidhall_theory.auction_design import Distribution, expected_revenue
from bidhall_workers import Failure, Workers
from bidhall_workers.components import add_failure, set_running_component

DEFAULT_AGENTS = tuple(name for name in AGENTS if name != "starter")
MAX_MARKETS = 10_000
MARKETS_PER_JOB = 10
"""The number of markets in one job, which is played as one game."""
TRUE_DEMAND_GRID_SIZE = 401
"""The number of prices per mixture component in the true demand curves that a `Method` receives."""


def sample_complexity(
    agents: Sequence[AgentSpec] = DEFAULT_AGENTS,
    *,
    families: Sequence[str] | Mapping[str, Sequence[Distribution]] = FAMILIES,
    samples: Sequence[int] = Rules().samples,
    bidders: Sequence[int] = Rules().bidders,
    identical: float = Rules().identical,
    markets: int = 30,
    seed: int = 0,
    workers: Workers | None = None,
) -> ComplexityReport:
    """Score `agents` on `markets` markets of each family, with each sample count in `samples`.

    Every agent and every sample count uses the same markets, which `seed` determines. `families` either lists
    the game's families, whose markets are drawn according to `bidders` and `identical`, or maps names to
    lists of bidders' distributions, which are resampled `markets` times. The games run on `workers`. Raises
    `LabError` if an argument is invalid or every game fails.
    """
    if not 2 <= markets <= MAX_MARKETS:
        raise LabError(f"markets must be from 2 to {MAX_MARKETS:,}, not {brief(markets)}")
    if not (agents and families and len(samples)):
        raise LabError("agents, families and samples must each have at least one entry")
    workers = workers or Workers()
    factories = Arena(MESSAGES.game).load_by_name(agents, workers=workers)
    jobs = []
    family_names = [families] if isinstance(families, str) else families
    for family_index, family in enumerate(dict.fromkeys(family_names)):
        for sample_count in sorted(set(samples)):
            for first_market in range(0, markets, MARKETS_PER_JOB):
                rules: dict[str, Any] = {"rounds": min(MARKETS_PER_JOB, markets - first_market)}
                if isinstance(families, Mapping):
                    market = {"bidders": families[family], "samples": sample_count, "family": family}
                    rules["instance"] = {"markets": [market] * rules["rounds"]}
                else:
                    rules |= {
                        "families": family,
                        "samples": [sample_count],
                        "bidders": bidders,
                        "identical": identical,
                    }
                arena = Arena(MESSAGES.game, rules, seats=len(factories))
                jobs.append(
                    _ComplexityJob(
                        arena, (seed << 32) + family_index * MAX_MARKETS + first_market, first_market
                    )
                )
    with workers.track_progress("Designing", len(jobs)):
        outcomes = list(workers.map(partial(_run_job, factories), jobs))
    trials, failures = [], []
    for job, outcome in zip(jobs, outcomes, strict=True):
        fixture = Fixture(job.arena, tuple(factories.values()), job.seed, learners=tuple(factories))
        if isinstance(outcome, Failure):
            failures.append(FailedGame(fixture, outcome))
            continue
        game_trials, seat_failures = outcome
        trials += game_trials
        if seat_failures:
            failures.append(FailedGame.from_seats(fixture, seat_failures, game_trials))
    if len(failures) == len(jobs) and all(
        len(game.seat_failures) in (0, len(factories)) for game in failures
    ):
        failure = failures[0].failure
        raise LabError(f"every game failed; the first: {failure.traceback or failure.cause}".rstrip())
    return ComplexityReport(trials, failures)


class _ComplexityJob(NamedTuple):
    arena: Arena
    seed: int
    first_market: int


def _run_job(
    factories: Mapping[str, AgentFactory], job: _ComplexityJob
) -> tuple[list[MarketTrial], dict[int, Failure]]:
    """Play `job`, and return its trials and the failures by seat. A failed agent earns 0 in every market."""
    record, failures = play_guarded(job.arena, list(factories.values()), job.seed)
    refusals = {(fault.turn, fault.seat): fault.message for fault in record.faults if fault.kind != "error"}
    markets = msgspec.convert(record.instance, DesignInstance).markets
    true_demands = [
        [bidder.build_demand(TRUE_DEMAND_GRID_SIZE) for bidder in market.bidders] for market in markets
    ]
    best_revenues: dict[int, list[float]] = {}
    for seat, factory in enumerate(factories.values()):
        if seat in failures or not issubclass(factory.agent_class, Method):
            continue
        set_running_component(seat)
        try:
            method = cast(Method, factory())
            best_revenues[seat] = [
                expected_revenue(method.best(demands, market.samples), market.bidders)
                for market, demands in zip(markets, true_demands, strict=True)
            ]
        except (Exception, SystemExit) as error:
            failures[seat] = Failure.from_error(error, "best")
            add_failure(seat, failures[seat])
    set_running_component(None)
    trials = []
    for round_index, (market, round_history) in enumerate(
        zip(markets, record.history["rounds"], strict=True)
    ):
        market_fields = (
            market.family,
            market.samples,
            job.first_market + round_index,
            len(market.bidders),
            job.seed,
        )
        for seat, name in enumerate(factories):
            best_in_class = (
                round(best_revenues[seat][round_index] / round_history["optimum"], 5)
                if seat in best_revenues
                else None
            )
            share = 0.0 if seat in failures else round_history["scores"][seat]
            trials.append(
                MarketTrial(name, *market_fields, share, best_in_class, refusals.get((round_index, seat)))
            )
    return trials, failures
