"""Reserve recommendation: a reserve is fitted to part of a seller's data and evaluated on the rest."""

import math
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bidhall.auction_design.auction import MAX_NUMBER
from bidhall.errors import brief
from bidhall.formatting import format_number
from bidhall_games.tables import Table
from bidhall_lab.arena import PathName
from bidhall_lab.auction_design.bids import BidData, read_bids
from bidhall_lab.auction_design.sales import PastAuctions, ValueSample
from bidhall_lab.errors import LabError
from bidhall_lab.reports import Report, build_table, create_figure

HELD_OUT_FRACTION = 1 / 3
MIN_OBSERVATIONS = 6
DEFAULT_BIDDER_COUNT = 2
MAX_BIDDERS = 100


def recommend_reserve(
    source: PathName | ArrayLike,
    *,
    bidders: int | None = None,
    cost: float = 0.0,
    current: float | None = None,
    column: str | None = None,
    auction_column: str | None = None,
    bidder_column: str | None = None,
    where: Mapping[str, str] | None = None,
    decimal: str | None = None,
    seed: int = 0,
) -> "ReserveReport":
    """Recommend a reserve for a second-price or ascending auction from `source`, a file or a list of values.

    `cost` is the value of an unsold item to the seller. `current` is the reserve to compare with, by default
    `cost`. Both are in the currency of the values. A file with an auction column is replayed auction by
    auction. Otherwise, or if `bidders` is given, each auction draws `bidders` values at random. `seed`
    determines the held-out split. `read_bids` describes the arguments that interpret the file. Raises
    `LabError` if an argument or the file is invalid.
    """
    current = cost if current is None else current
    for name, amount in {"cost": cost, "current": current}.items():
        if not 0 <= amount <= MAX_NUMBER:
            raise LabError(f"{name} must be from 0 to {MAX_NUMBER:g}, not {brief(amount)}")
    if bidders is not None and bidders not in range(1, MAX_BIDDERS + 1):
        raise LabError(f"bidders must be from 1 to {MAX_BIDDERS}, not {brief(bidders)}")
    if isinstance(source, str | os.PathLike):
        bids = read_bids(Path(source), column, auction_column, bidder_column, where, decimal)
    else:
        bids = _convert_values(source)
    sales, notes = _build_sales(bids, bidders, cost)
    return ReserveReport(sales, current, [*bids.notes, *notes], _list_assumptions(bids, sales), seed)


class ReserveReport(Report):
    """A recommended `reserve`, its held-out `gain` per auction, and the 95% interval `low` to `high`."""

    def __init__(
        self,
        sales: ValueSample | PastAuctions,
        current: float,
        notes: list[str],
        assumptions: list[str],
        seed: int,
    ) -> None:
        super().__init__()
        self.current, self.notes, self.assumptions = current, notes, assumptions
        self.unit = "auctions" if isinstance(sales, PastAuctions) else "values"
        if (count := len(sales.highest)) < MIN_OBSERVATIONS:
            raise LabError(f"a reserve needs at least {MIN_OBSERVATIONS} {self.unit}, but there are {count}")
        rng = np.random.default_rng(seed)
        held_out, fitted = np.split(rng.permutation(count), [round(HELD_OUT_FRACTION * count)])
        self.fitted, self.held_out = sales.select_rows(fitted), sales.select_rows(held_out)
        self.reserve = _find_guarded_reserve(self.fitted)
        self.profit, self.current_profit = self.held_out.compute_profits(
            np.array([self.reserve, current])
        ).tolist()
        self.gain = self.profit - self.current_profit
        low, high = np.quantile(self.held_out.sample_gains(self.reserve, current, rng), [0.025, 0.975])
        self.low, self.high = min(float(low), self.gain), max(float(high), self.gain)

    def data(self) -> dict[str, Any]:
        names = "reserve", "current", "profit", "current_profit", "gain", "low", "high", "unit"
        return {name: getattr(self, name) for name in names} | {
            "fitted": len(self.fitted.highest),
            "held_out": len(self.held_out.highest),
            "sold": self.held_out.compute_sale_rate(self.reserve),
            "notes": self.notes,
            "assumptions": self.assumptions,
        }

    def tables(self) -> list[Table]:
        profit_label = "mean profit" if self.held_out.cost else "mean revenue"
        options = {"current": (self.current, self.current_profit), "recommended": (self.reserve, self.profit)}
        rows = [
            {
                "": name,
                "reserve": f"{price:.12g}",
                profit_label: profit,
                "sold": f"{self.held_out.compute_sale_rate(price):.0%}",
            }
            for name, (price, profit) in options.items()
        ]
        return [build_table(f"On {len(self.held_out.highest):,} held-out {self.unit}", rows)]

    def get_conclusion(self) -> str:
        if self.reserve == self.current:
            verdict = "It equals the current reserve."
        elif self.low > 0:
            verdict = "The gain is statistically significant."
        elif self.high < 0:
            verdict = "The loss is statistically significant, so keep the current reserve."
        else:
            verdict = "The gain is not statistically significant; more data would narrow the interval."
        relative_gain = f" ({self.gain / self.current_profit:+.1%})" if self.current_profit > 0 else ""
        gain, low, high = map(format_number, (self.gain, self.low, self.high))
        fitted_size = f"{len(self.fitted.highest):,} {self.unit}"
        return "\n".join(
            [
                f"Recommended reserve: {self.reserve:.12g}, chosen on the other {fitted_size}.",
                f"It gains {gain} per auction{relative_gain}, with a 95% interval from {low} to {high}.",
                verdict,
                *self.notes,
                "",
                "This assumes that:",
                *(f"- {assumption}" for assumption in self.assumptions),
            ]
        )

    def rows(self) -> Iterator[dict[str, float]]:
        """Yield the mean profit of about 200 reserves, on the fitted data and on the held-out data."""
        quantiles = np.quantile(self.fitted.highest, np.linspace(0, 0.99, 100), method="lower")
        reserves = np.unique([*quantiles, *np.linspace(0, quantiles[-1], 100), self.reserve, self.current])
        for row in np.transpose(
            [reserves, self.fitted.compute_profits(reserves), self.held_out.compute_profits(reserves)]
        ):
            yield dict(zip(("reserve", "fitted", "held_out"), row.tolist(), strict=True))

    def figure(self) -> Any:
        rows = list(self.rows())
        figure = create_figure("Profit by reserve", "reserve", "mean profit per auction")
        for key, name in {"fitted": f"fitted {self.unit}", "held_out": f"held-out {self.unit}"}.items():
            figure.add_scatter(x=[row["reserve"] for row in rows], y=[row[key] for row in rows], name=name)
        return figure.add_vline(self.reserve, line_dash="dash", annotation_text=f"{self.reserve:.12g}")


def _find_guarded_reserve(sales: ValueSample | PastAuctions) -> float:
    """Return the best reserve among those that √k of the k observations meet, so that no outlier sets it."""
    highest = np.sort(sales.highest)
    candidates = highest[: len(highest) + 1 - math.ceil(len(highest) ** 0.5)]
    reserves = np.unique(np.maximum(candidates, sales.cost))
    return float(reserves[np.argmax(sales.compute_profits(reserves))])


def _convert_values(source: ArrayLike) -> BidData:
    """Return the list of values `source` as `BidData`. Raises `LabError` if it is invalid."""
    try:
        values = np.asarray(source, float)
    except (TypeError, ValueError):
        raise LabError(f"source must be a path or a list of numbers, not {brief(source)}") from None
    if values.ndim != 1:
        raise LabError(f"source must be a flat list of values, but its shape is {values.shape}")
    if len(invalid_indices := np.flatnonzero(~((values >= 0) & (values <= MAX_NUMBER)))):
        raise LabError(
            f"value {invalid_indices[0]} is {values[invalid_indices[0]]:g}, not from 0 to {MAX_NUMBER:g}"
        )
    return BidData(values, None, None, [])


def _build_sales(
    bids: BidData, bidders: int | None, cost: float
) -> tuple[ValueSample | PastAuctions, list[str]]:
    """Return the observations in `bids`, and notes on them for the user.

    Only a bidder's highest bid in an auction is kept. The result is sorted, so it does not depend on the
    order of the file's rows.
    """
    count = len(bids.values)
    keys = zip(bids.auctions or [""] * count, bids.bidders or range(count), strict=True)
    highest: dict[tuple[str, object], float] = {}
    for key, value in zip(keys, bids.values.tolist(), strict=True):
        highest[key] = max(value, highest.get(key, 0.0))
    notes = []
    if len(highest) < count:
        notes.append(
            f"Bidders bid more than once, so only the highest bid of each counts: {len(highest):,} in all."
        )
    if bidders or not bids.auctions:
        return ValueSample(np.sort(list(highest.values())), bidders or DEFAULT_BIDDER_COUNT, cost), notes
    top_two_by_auction: dict[str, list[float]] = {}
    for (name, _), value in highest.items():
        top_two_by_auction[name] = sorted([value, *top_two_by_auction.get(name, [0.0])], reverse=True)[:2]
    auction_count = len(top_two_by_auction)
    notes.append(
        f"They come from {auction_count:,} auctions, with {len(highest) / auction_count:.1f} bidders "
        "on average."
    )
    first, second = np.array(sorted(top_two_by_auction.values())).T
    return PastAuctions(first, second, cost), notes


def _list_assumptions(bids: BidData, sales: ValueSample | PastAuctions) -> list[str]:
    if isinstance(sales, PastAuctions):
        data_assumptions = [
            "future auctions are like these, which are independent of each other",
            "a bid is the most that its bidder would pay. An ascending auction hides its winner's true "
            "maximum, so there this reserve and its gain are likely to be too low",
        ]
    else:
        noun = "bidder" if sales.bidders == 1 else "bidders"
        data_assumptions = [
            f"each auction has {sales.bidders} {noun} (set this with --bidders)",
            "the values are independent draws from future buyers' distribution",
            "a value is the most that a buyer would pay: not a price paid, nor a shaded or censored bid",
        ]
    if not bids.bidders:
        data_assumptions.append("no buyer has two rows (name a column of bidders with --bidder-column)")
    return [
        *data_assumptions,
        "no earlier reserve or opening bid kept low values out of the data",
        "the highest bidder pays the second bid or the reserve, and a reserve does not affect participation",
        f"an unsold item is worth {sales.cost:.12g} to you (set this with --cost)",
    ]
