"""Measure winner determination's speed in CPU time, excluding imports and compilation.

python benchmarks/winner_determination.py solve [FILE...]
python benchmarks/winner_determination.py scaling [--bids N]
"""

import gc
import math
import tempfile
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from time import process_time
from timeit import Timer

import click
import numpy as np
from scipy.optimize import milp
from scipy.sparse import csc_array

from bidhall.terminal import print_table
from bidhall.winner_determination import (
    FAMILIES,
    MESSAGES,
    Allocation,
    Rules,
    Setup,
    Turn,
    format_cats,
    parse_cats,
    read_cats,
    write_cats,
)
from bidhall_theory.winner_determination import generate, solve
from bidhall_theory.winner_determination.features import compute_features
from bidhall_theory.winner_determination.packing import SetPacking
from bidhall_theory.winner_determination.solvers import EXACT_SOLVERS, load_solver, run_probe

main = click.Group(help=__doc__)


def solve_with_portfolio(path: Path, seconds: float) -> float | None:
    result = solve(read_cats(path), seconds=seconds)
    return result.revenue if result.optimal else None


def solve_with_milp(path: Path, seconds: float) -> float | None:
    bids = read_cats(path).bids
    goods, indices = zip(
        *((good, index) for index, bid in enumerate(bids) for good in bid.goods), strict=True
    )
    constraints = (csc_array((np.ones(len(goods)), (goods, indices))), 0, 1)
    options = {"mip_rel_gap": 0, "time_limit": seconds}
    result = milp([-bid.price for bid in bids], integrality=1, constraints=constraints, options=options)
    return float(-result.fun) if result.success else None


@main.command("solve")
@click.argument("files", nargs=-1, type=Path)
@click.option("--goods", default=100, help="Goods per generated auction. Ignored if FILES are given.")
@click.option("--bids", default=200)
@click.option("--seconds", default=30.0, help="Time limit per run.")
def compare_solvers(files: tuple[Path, ...], goods: int, bids: int, seconds: float) -> None:
    """Time the portfolio and scipy.optimize.milp, from a CATS file to a proved optimum."""
    for solver in EXACT_SOLVERS:
        load_solver(solver)
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        for path in files or [Path(directory, family) for family in FAMILIES]:
            if not files:
                write_cats(generate(path.name, goods, bids, seed=1), path)
            revenues, times = {}, []
            for name, solver_function in (("portfolio", solve_with_portfolio), ("milp", solve_with_milp)):
                start_time = process_time()
                revenues[name] = solver_function(path, seconds)
                times.append(process_time() - start_time)
            timed_out = [name for name, revenue in revenues.items() if revenue is None]
            if not timed_out and not math.isclose(*revenues.values(), rel_tol=1e-9):
                raise click.ClickException(f"{path.name}: the revenues differ: {revenues}")
            rows.append((path.name, *times, times[1] / times[0], " and ".join(timed_out)))
    _, totals, milp_totals, ratios, _ = zip(*rows, strict=True)
    rows.append(("all", sum(totals), sum(milp_totals), sum(milp_totals) / sum(totals), ""))
    print_table(("file", "portfolio", "milp", "ratio", "timed out"), rows)
    print(f"The geometric mean of the ratios is {geometric_mean(ratios):.1f}.")


def create_steps(family: str, goods: int, bids: int) -> dict[str, Callable[[], object]]:
    auction = generate(family, goods, bids)
    packing, allocation = SetPacking(auction), Allocation(solve(auction, "greedy").winners)
    return {
        "generate": partial(generate, family, goods, bids),
        "read": partial(parse_cats, format_cats(auction).encode()),
        "check": partial(MESSAGES.check, allocation, Setup(0, 0, 1, Rules()), Turn(0, auction, None)),
        "greedy": partial(solve, auction, "greedy"),
        "drop dominated": partial(SetPacking, auction),
        "LP": partial(packing.solve_relaxation, math.inf),
        "features, after the LP": lambda: compute_features(packing, run_probe(packing, packing.relaxation)),
    }


def measure_cost(step: Callable[[], object]) -> tuple[float, int]:
    """Return the minimum seconds over several runs of `step`, and its peak traced memory in bytes."""
    timer = Timer(step, timer=process_time)
    seconds = min(timer.repeat(min(max(int(0.1 / timer.timeit(1)), 2), 20), 1))
    gc.collect()  # empties the free lists, because tracemalloc does not see their reuse
    tracemalloc.start()
    step()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return seconds, peak


@main.command("scaling")
@click.argument("families", nargs=-1)
@click.option("--goods", default=128)
@click.option("--bids", default=400)
def measure_scaling(families: tuple[str, ...], goods: int, bids: int) -> None:
    """Print each step's cost ratio for ten times the bids, as the mean and maximum over the families."""
    load_solver("branch-and-bound")
    ratios: dict[str, list[np.ndarray]] = {}
    for family in families or ("L3", "L6", "L7", "regions", "arbitrary", "matching", "scheduling"):
        small, large = create_steps(family, goods, bids), create_steps(family, goods, 10 * bids)
        for name in small:
            ratios.setdefault(name, []).append(
                np.divide(measure_cost(large[name]), measure_cost(small[name]))
            )
    print_table(
        ("step", "time", "memory", "worst time", "worst memory"),
        [
            (name, *np.mean(family_ratios, axis=0).tolist(), *np.max(family_ratios, axis=0).tolist())
            for name, family_ratios in ratios.items()
        ],
    )


if __name__ == "__main__":
    main()
