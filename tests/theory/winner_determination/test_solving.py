import csv
import math
import threading
from types import SimpleNamespace

import pytest
from hypothesis import assume, given, settings
from msgspec.structs import replace

from bidhall.errors import RulesError
from bidhall.winner_determination import FAMILIES, Auction, Bid, read_cats
from bidhall_theory.winner_determination import dominance, solvers, solving
from bidhall_theory.winner_determination.branch_and_bound import BranchAndBoundSearch
from bidhall_theory.winner_determination.dominance import find_undominated_bids
from bidhall_theory.winner_determination.generation import generate
from bidhall_theory.winner_determination.packing import SetPacking
from bidhall_theory.winner_determination.portfolio import PORTFOLIO
from bidhall_theory.winner_determination.solvers import (
    BRANCH_AND_BOUND,
    EXACT_SOLVERS,
    HEURISTIC_SOLVERS,
    solve_local_search,
)
from bidhall_theory.winner_determination.solving import SOLVERS, solve
from tests.sdk.winner_determination.support import compute_optimal_revenue, generate_auctions, is_feasible

TRIANGLE = Auction(3, (Bid(4.0, (0, 1)), Bid(5.0, (1, 2)), Bid(3.0, (0, 2))))


def test_public_files_solve_to_known_optima(shared):
    with (shared / "data/cats/optima.csv").open() as file:
        optima = {row["file"]: float(row["optimum_highs_gap0"]) for row in csv.DictReader(file)}
    assert len(optima) == 10
    for name, optimum in optima.items():
        auction = read_cats(shared / "data/cats" / name)
        solution = solve(auction)
        assert solution.optimal and is_feasible(auction, solution.winners)
        assert solution.revenue == pytest.approx(optimum, rel=1e-9), name


@pytest.mark.parametrize("solver", [PORTFOLIO, *EXACT_SOLVERS])
@given(auction=generate_auctions())
def test_exact_solvers_match_brute_force(solver, auction):
    solution = solve(auction, solver)
    assert solution.optimal and is_feasible(auction, solution.winners)
    assert (
        solution.revenue
        == auction.revenue(solution.winners)
        == pytest.approx(compute_optimal_revenue(auction.bids))
    )


@given(generate_auctions(16))
def test_single_step_search_from_empty_incumbent_matches_brute_force(auction):
    assume(packing := SetPacking(auction, prune=False))
    search = BranchAndBoundSearch(packing, packing.relaxation, [])
    while not search.is_finished:
        search.run_steps(1)
        assert is_feasible(packing.auction, search.get_result().winners)
    assert packing.auction.revenue(search.get_result().winners) == pytest.approx(
        compute_optimal_revenue(auction.bids)
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_branch_and_bound_matches_cp_sat_on_larger_auctions(family):
    for seed in range(3):
        auction = generate(family, 40, 80, seed)
        assert solve(auction, BRANCH_AND_BOUND).revenue == pytest.approx(
            solve(auction, "cp-sat").revenue, rel=1e-9
        )


@pytest.mark.parametrize(
    ("predicted_seconds", "expected_solver"),
    [
        ({BRANCH_AND_BOUND: 1e3}, BRANCH_AND_BOUND),
        ({"cp-sat": 1e-3}, "cp-sat"),
        ({BRANCH_AND_BOUND: 1e-30, "highs": 1e-20}, "highs"),  # branch and bound exceeds its timeout
    ],
)
def test_portfolio_follows_forecast(monkeypatch, predicted_seconds, expected_solver):
    monkeypatch.setattr(solvers, "PROBE_STEPS", 1)
    forecast = SimpleNamespace(seconds=lambda _: dict.fromkeys(EXACT_SOLVERS, 1e4) | predicted_seconds)
    solution = solve(auction := generate("L5", 16, 40), forecast=forecast)
    assert (solution.solver, solution.optimal) == (expected_solver, True)
    assert solution.revenue == pytest.approx(solve(auction, "cp-sat").revenue)


@pytest.mark.parametrize("solver", HEURISTIC_SOLVERS)
@settings(max_examples=30)
@given(auction=generate_auctions())
def test_heuristics_are_feasible_and_report_valid_bounds(solver, auction):
    solution, optimum = solve(auction, solver), compute_optimal_revenue(auction.bids)
    assert is_feasible(auction, solution.winners)
    assert solution.revenue >= optimum / math.sqrt(auction.goods + auction.dummies) - 1e-9
    assert solution.bound is None or solution.bound >= optimum - 1e-9
    assert not solution.optimal or solution.revenue == pytest.approx(optimum)


@pytest.mark.parametrize("unit", [1e-99, 1e11])
@pytest.mark.parametrize("solver", EXACT_SOLVERS)
def test_winners_do_not_depend_on_price_unit(solver, unit):
    auction = generate("L5", 16, 40)
    scaled = replace(auction, bids=tuple(Bid(bid.price * unit, bid.goods) for bid in auction.bids))
    assert solve(scaled, solver).winners == solve(auction).winners != solve(auction, "greedy").winners


def test_lp_bound_can_exceed_optimal_revenue():
    solution = solve(TRIANGLE, "lp-rounding")
    assert (solution.revenue, solution.optimal, solution.bound) == (5, False, pytest.approx(6))


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("seconds", [1e-6, 0.1])
def test_timed_out_solver_returns_feasible_unproved_solution(solver, seconds):
    auction = generate("L3", 256, 1000)  # minutes of work for an exact solver
    solution = solve(auction, solver, seconds)
    assert not solution.optimal and is_feasible(auction, solution.winners)
    assert solution.revenue >= solve(auction, "greedy").revenue
    assert solution.bound is None or solution.bound > solution.revenue


def test_solve_returns_when_solver_exceeds_time_limit(monkeypatch):
    release = threading.Event()
    monkeypatch.setitem(EXACT_SOLVERS, "highs", lambda *_: release.wait())
    monkeypatch.setattr(solving, "GRACE_SECONDS", 0)
    try:
        assert solve(TRIANGLE, "highs", 0.01).winners == [1]
    finally:
        release.set()


def test_local_search_is_deterministic_and_improves_on_greedy():
    packing = SetPacking(generate("arbitrary", 40, 150))
    result = solve_local_search(packing, math.inf, 500)
    assert result == solve_local_search(packing, math.inf, 500)
    assert packing.auction.revenue(result.winners) > 1.03 * packing.auction.revenue(
        packing.allocate_greedily()
    )


@pytest.mark.parametrize("block_size", [3, 100])
@given(auction=generate_auctions(20))
def test_exactly_dominated_bids_are_removed(block_size, auction):
    def is_dominated(index, bid):
        return any(
            set(other.goods) <= set(bid.goods)
            and other.price >= bid.price
            and (other != bid or other_index < index)
            for other_index, other in enumerate(auction.bids)
        )

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dominance, "_BLOCK_SIZE", block_size)
        undominated = find_undominated_bids(auction.bids)
    assert undominated == [
        index for index, bid in enumerate(auction.bids) if bid.price and not is_dominated(index, bid)
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["cpsat"], "did you mean 'cp-sat'"), (["highs", math.nan], "above 0, not nan")],
)
def test_invalid_solver_or_time_limit_is_rejected(arguments, message):
    with pytest.raises(RulesError, match=message):
        solve(TRIANGLE, *arguments)
