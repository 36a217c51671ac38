"""The commands `bidhall lab sample-complexity` and `bidhall lab reserve`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bidhall.auction_design import FAMILIES
from bidhall_lab.commands.experiment import experiment
from bidhall_lab.commands.options import json_option

if TYPE_CHECKING:
    from bidhall_lab.reports import Report

_FILE_PATH = click.Path(dir_okay=False, path_type=Path)


@click.command("sample-complexity")
@click.argument("agents", nargs=-1)
@click.option(
    "--family",
    "families",
    multiple=True,
    type=click.Choice(FAMILIES, case_sensitive=False),
    help="Distribution family. Repeatable.  [default: all]",
)
@click.option(
    "--samples",
    multiple=True,
    type=int,
    metavar="M",
    help="Samples per bidder. Repeatable.  [default: 3 to 3,000]",
)
@click.option(
    "--bidders",
    multiple=True,
    type=int,
    metavar="N",
    help="Bidders per market. Repeatable.  [default: 1 to 5]",
)
@click.option(
    "--identical", default=0.5, show_default=True, help="Probability that the bidders are identical."
)
@click.option("--markets", default=30, show_default=True, help="Markets per family.")
@experiment
def sample_complexity(**options: Any) -> "Report":
    """Measure how much revenue auction-design AGENTS lose with each number of samples.

    The default agents are the published methods and the champion.
    """
    from bidhall_lab.auction_design import complexity

    return complexity.sample_complexity(**{name: value for name, value in options.items() if value != ()})


@click.command()
@click.argument("file", type=_FILE_PATH)
@click.option(
    "--bidders",
    type=int,
    metavar="N",
    help="Bidders per auction.  [default: as in the file's auctions, or 2]",
)
@click.option("--cost", default=0.0, help="Value of an unsold item to the seller.  [default: 0]")
@click.option("--current", type=float, help="Reserve to compare with.  [default: the cost]")
@click.option("--column", metavar="NAME", help="Column of values.  [default: value, bid or price]")
@click.option(
    "--auction-column", metavar="NAME", help="Column of auction ids.  [default: auction, listing or lot]"
)
@click.option(
    "--bidder-column",
    metavar="NAME",
    help="Column of bidder ids.  [default: bidder, buyer, user or customer]",
)
@click.option(
    "--where", multiple=True, metavar="NAME=TEXT", help="Use only rows with TEXT in column NAME. Repeatable."
)
@click.option("--decimal", type=click.Choice([".", ","]), help="Decimal separator, if the file is ambiguous.")
@click.option(
    "--seed", type=click.IntRange(0), default=0, metavar="S", help="Seed of the held-out split.  [default: 0]"
)
@click.option("--csv", type=_FILE_PATH, help="Write the profit at each reserve as CSV.")
@click.option("--plot", type=_FILE_PATH, help="Write a plot of the profit at each reserve as HTML.")
@json_option
def reserve(
    file: Path, where: tuple[str, ...], csv: Path | None, plot: Path | None, as_json: bool, **options: Any
) -> None:
    """Recommend a reserve price from a CSV or xlsx FILE of buyers' values."""
    if plot and plot.suffix.lower() not in (".html", ".htm"):
        raise click.BadParameter(f"{plot} must end in .html", param_hint="--plot")
    if any(path and path.exists() and file.exists() and path.samefile(file) for path in (csv, plot)):
        raise click.UsageError(f"the output would overwrite {file}; choose another path for --csv or --plot")
    filters = dict(condition.partition("=")[::2] for condition in where)
    if len(filters) < len(where) or not all("=" in condition for condition in where):
        raise click.BadParameter("use the form NAME=TEXT, with each NAME at most once", param_hint="--where")

    from bidhall_lab.auction_design.reserve import recommend_reserve

    report = recommend_reserve(file, where=filters, **options)
    if as_json:
        click.echo(report.to_json())
    else:
        report.show()
    if csv:
        report.save_csv(csv)
    if plot:
        report.save_plot(plot)
