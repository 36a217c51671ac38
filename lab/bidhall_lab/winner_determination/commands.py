"""`bidhall lab solve`, `generate`, `predict` and `hardness`."""

import json
import math
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bidhall.files import read_limited
from bidhall.winner_determination import FAMILIES, Auction, cats, format_cats, parse_cats
from bidhall_lab.commands.experiment import experiment
from bidhall_lab.commands.options import json_option, print_warnings, report_agent_errors
from bidhall_lab.output import prepare_output_path

if TYPE_CHECKING:
    from bidhall_lab.reports import Report

_FILE_PATH = click.Path(dir_okay=False, path_type=Path)
_Z_SCORE_90 = 1.645
"""The half-width of a normal distribution's central 90% interval, in standard deviations."""
_model_option = click.option(
    "--model",
    type=_FILE_PATH,
    help="A model of running times from `bidhall lab hardness`.  [default: built-in]",
)


@click.command()
@click.argument("file", type=_FILE_PATH)
@click.option(
    "--solver",
    default="portfolio",
    show_default=True,
    metavar="NAME",
    help="Exact: portfolio, branch-and-bound, highs, highs-no-presolve, cp-sat. "
    "Heuristic: greedy, lp-rounding, local-search.",
)
@click.option("--seconds", type=float, default=math.inf, help="Time limit in seconds.  [default: no limit]")
@_model_option
@json_option
def solve(file: Path, solver: str, seconds: float, model: Path | None, as_json: bool) -> None:
    """Find the winners of the combinatorial auction in a CATS file."""
    auction = _read_auction(file)

    from bidhall.terminal import print_table
    from bidhall_theory import winner_determination as theory

    with report_agent_errors(as_json), _allow_interrupt():  # HiGHS can write to stdout
        solution = theory.solve(auction, solver, seconds, theory.Forecast.load(model))
    bids = {auction.get_bid_id(index): auction.bids[index] for index in solution.winners}
    if as_json:
        fields = {name: getattr(solution, name) for name in ("revenue", "optimal", "bound", "solver")}
        click.echo(json.dumps(fields | {"winners": list(bids)}))
        return
    rows = [
        (bid_id, f"{bid.price:.15g}", " ".join(str(good) for good in bid.goods if good < auction.goods))
        for bid_id, bid in bids.items()
    ]
    print_table(("bid", "price", "goods"), rows)
    status = "proved optimal" if solution.optimal else "not proved optimal"
    if not solution.optimal and solution.bound is not None:
        status += f"; the upper bound is {solution.bound:.12g}"
    click.echo(f"Revenue {solution.revenue:.12g} from {len(bids):,} of {len(auction.bids):,} bids.")
    click.echo(f"Found by {solution.solver}, and {status}.")


@click.command(epilog=f"The families are {', '.join(FAMILIES)}.")
@click.argument("family")
@click.option("--goods", type=int, default=64, show_default=True, help="Number of goods, excluding dummies.")
@click.option("--bids", type=int, default=150, show_default=True, help="Number of non-dominated bids.")
@click.option("--seed", type=click.IntRange(0), default=0, metavar="S", help="Random seed.  [default: 0]")
@click.option("--set", "settings", multiple=True, metavar="NAME=VALUE", help="A parameter of the family.")
@click.option("--hard", is_flag=True, help="Tune the parameters for hardness. FAMILY may then be `any`.")
@_model_option
@click.option("--out", type=_FILE_PATH, help="Output file.  [default: standard output]")
def generate(
    family: str,
    goods: int,
    bids: int,
    seed: int,
    settings: tuple[str, ...],
    hard: bool,
    model: Path | None,
    out: Path | None,
) -> None:
    """Generate a combinatorial auction of one FAMILY, as a CATS file."""
    from bidhall_lab.winner_determination.tuning import HardnessTuner
    from bidhall_theory import winner_determination as theory
    from bidhall_theory.winner_determination.generation import AuctionSpec

    if hard and settings:
        raise click.UsageError("--hard chooses the parameters, so it cannot be used with --set")
    if hard:
        families = FAMILIES if family.lower() == "any" else [family]
        spec = (
            HardnessTuner(goods, bids, theory.Forecast.load(model))
            .find_hardest_spec(families, seed)
            .resolve_parameters()
        )
    else:
        parameters: dict[str, Any] = dict(setting.partition("=")[::2] for setting in settings)
        spec = AuctionSpec(family, goods, bids, seed, parameters).resolve_parameters()
    options = "".join(f" --set {name}={value}" for name, value in spec.parameters.items())
    command = f"bidhall lab generate {spec.family} --goods {goods} --bids {bids} --seed {spec.seed}{options}"
    text = format_cats(theory.generate(spec.family, goods, bids, spec.seed, **spec.parameters), command)
    if out is None:
        click.echo(text, nl=False)
        return
    with prepare_output_path(out):
        out.write_text(text, encoding="utf-8", newline="\n")


@click.command()
@click.argument("file", type=_FILE_PATH)
@_model_option
@json_option
def predict(file: Path, model: Path | None, as_json: bool) -> None:
    """Forecast how long each exact solver needs for a CATS file."""
    auction = _read_auction(file)

    from bidhall.terminal import print_table
    from bidhall_theory.winner_determination.features import compute_features
    from bidhall_theory.winner_determination.forecast import Forecast
    from bidhall_theory.winner_determination.packing import SetPacking

    forecast = Forecast.load(model)
    with _allow_interrupt():
        features = compute_features(SetPacking(auction))
    rows = []
    for solver, seconds in sorted(forecast.seconds(features).items(), key=lambda pair: pair[1]):
        factor = 10 ** (_Z_SCORE_90 * forecast.curves[solver].error)
        rows.append({"solver": solver, "seconds": seconds, "low": seconds / factor, "high": seconds * factor})
    out_of_range_names = forecast.find_out_of_range_features(features)
    if as_json:
        click.echo(json.dumps({"forecasts": rows, "unfamiliar": out_of_range_names, "features": features}))
    else:
        print_table(
            list(rows[0]),
            (list(row.values()) for row in rows),
            "CPU seconds to prove optimality, with a 90% interval",
        )
    if out_of_range_names:
        print_warnings([f"Warning: features outside the training range: {', '.join(out_of_range_names)}."])
    if max(forecast.seconds(features).values()) > forecast.cap:
        print_warnings(
            [f"Warning: training runs were capped at {forecast.cap:g} s, so longer times may be far too low."]
        )


@click.command()
@click.option("--instances", type=int, default=1000, show_default=True, help="Number of auctions.")
@click.option("--family", "families", multiple=True, metavar="NAME", help="Can be repeated.  [default: all]")
@click.option("--goods", type=click.IntRange(1), metavar="N", help="Goods per auction.  [default: random]")
@click.option("--bids", type=click.IntRange(1), metavar="N", help="Bids per auction.  [default: random]")
@click.option(
    "--cap", type=float, default=2.5, metavar="SECONDS", show_default=True, help="CPU time limit per run."
)
@click.option(
    "--solver", default="highs", metavar="NAME", show_default=True, help="Solver to explain and plot."
)
@click.option(
    "--tuned", type=click.IntRange(0, 1000), default=24, metavar="N", help="Auctions to tune.  [default: 24]"
)
@click.option(
    "--model", type=_FILE_PATH, help="Write the fitted model, for `predict`, `solve` and `generate`."
)
@experiment
def hardness(model: Path | None, **options: Any) -> "Report":
    """Measure and model what makes a combinatorial auction hard to solve."""
    from bidhall_lab.winner_determination import study

    report = study.hardness(**options)
    if model:
        with prepare_output_path(model):
            report.forecast.save(model)
    return report


@contextmanager
def _allow_interrupt() -> Iterator[None]:
    """Let Ctrl-C terminate the process. Python's own handler would wait for the solver to return."""
    previous_handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous_handler)


def _read_auction(path: Path) -> Auction:
    """Parse the CATS file at `path`. Unlike the SDK's `read_cats`, this also accepts UTF-16."""
    from bidhall_games.decoding import decode_text

    return parse_cats(decode_text(read_limited(path, cats.MAX_BYTES), str(path)), str(path))
