"""An agent for each solver."""

from bidhall import parameter
from bidhall.winner_determination import Agent, Allocation, Setup, Turn
from bidhall_theory.winner_determination.forecast import Forecast
from bidhall_theory.winner_determination.packing import SetPacking
from bidhall_theory.winner_determination.portfolio import PORTFOLIO
from bidhall_theory.winner_determination.solvers import (
    BRANCH_AND_BOUND,
    DEFAULT_MOVE_COUNT,
    EXACT_SOLVERS,
    load_solver,
    solve_local_search,
)
from bidhall_theory.winner_determination.solving import solve


class SolverAgent(Agent):
    """Runs one solver on each auction, with the time limit `rules.seconds`."""

    _solver: str
    _forecast: Forecast | None = None

    def start(self, setup: Setup) -> None:
        self.setup = setup
        load_solver(self._solver)

    def act(self, turn: Turn) -> Allocation:
        return Allocation(solve(turn.auction, self._solver, self.setup.rules.seconds, self._forecast).winners)

    def catch_up(self, turn: Turn) -> None:
        """Ignore `turn`, because a closed round does not affect later rounds."""


class Greedy(SolverAgent):
    """Accepts bids in descending order of price / √size."""

    _solver = "greedy"


class LpRounding(SolverAgent):
    """Accepts bids in descending order of their fraction in the LP relaxation."""

    _solver = "lp-rounding"


class LocalSearch(SolverAgent):
    """Runs tabu search for `moves` moves, or until the time limit."""

    _solver = "local-search"
    moves = parameter(DEFAULT_MOVE_COUNT, 1, 10_000_000, log=True)

    def act(self, turn: Turn) -> Allocation:
        packing = SetPacking(turn.auction)
        result = solve_local_search(packing, self.setup.rules.seconds, self.moves, self.setup.seed)
        return Allocation([packing.original_indices[winner] for winner in result.winners])


class Highs(SolverAgent):
    """Runs HiGHS's branch and cut."""

    _solver = "highs"


class HighsNoPresolve(SolverAgent):
    """Runs HiGHS's branch and cut, without its presolve."""

    _solver = "highs-no-presolve"


class CpSat(SolverAgent):
    """Runs OR-Tools' CP-SAT."""

    _solver = "cp-sat"


class BranchAndBound(SolverAgent):
    """Runs depth-first branch and bound, with bounds from dual prices."""

    _solver = BRANCH_AND_BOUND


class Portfolio(SolverAgent):
    """Chooses exact solvers by their predicted times. `model` is a file from `bidhall lab hardness`."""

    _solver = PORTFOLIO
    model = parameter("")

    def start(self, setup: Setup) -> None:
        super().start(setup)
        self._forecast = Forecast.load(self.model)
        for solver in EXACT_SOLVERS:
            load_solver(solver)
