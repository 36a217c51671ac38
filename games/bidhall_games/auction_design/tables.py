"""Conversion of an auction-design record to tidy tables."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from statistics import fmean
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np

from bidhall.auction_design import Auction
from bidhall_games.auction_design.markets import RoundMarket
from bidhall_games.auction_design.settings import DesignInstance
from bidhall_games.record import Record
from bidhall_games.tables import Table
from bidhall_theory.auction_design import Demand, iron_demand, myerson
from bidhall_theory.auction_design.demand import Floats
from bidhall_theory.auction_design.revenue import compute_win_probabilities

PLOT_POINT_COUNT = 40
"""The number of points on a plotted curve."""
GRID_SIZE = 801
Row = tuple[object, ...]


class RecordedRound(NamedTuple):
    round_index: int
    market: RoundMarket
    history: Mapping[str, Any]
    auctions: Mapping[int, Auction]

    def get_key_cells(self, bidder: int) -> tuple[int, int, str]:
        """Return the first cells of a row about `bidder`. The last is the label in the replay's selector."""
        return self.round_index, bidder, f"round {self.round_index}, bidder {bidder}"


def build_tables(record: Record) -> dict[str, Table]:
    """Return the tables of `record`: the scores, the markets, and each auction's effect on each bidder."""
    markets = msgspec.convert(record.instance, DesignInstance).markets
    round_data = zip(markets, record.history["rounds"], record.actions(), strict=True)
    rounds = [RecordedRound(index, *parts) for index, parts in enumerate(round_data)]
    rows: dict[str, list[Row]] = {name: [] for name in _LAYOUT}
    for name, row in chain(_iter_score_rows(rounds), *map(_iter_bidder_rows, rounds)):
        rows[name].append(row)
    tables = {}
    for name, (title, column_names, visibility) in _LAYOUT.items():
        columns = {
            column: [row[index] for row in rows[name]] for index, column in enumerate(column_names.split())
        }
        tables[name] = Table(title, columns, visibility)
    return tables


_LAYOUT: dict[str, tuple[str, str, Literal["all", "seat"]]] = {
    "answers": ("Results by round", "round seat family samples revenue score mean_score", "all"),
    "sizes": ("Scores by samples", "seat samples score", "all"),
    "markets": ("Markets", "round family bidders identical samples optimum second_price best_score", "all"),
    "bidders": ("Bidders", "round bidder case distribution best_reserve", "all"),
    "truth": ("True curves", "round bidder case value chance revenue ironed best_winning", "all"),
    "samples": ("Recorded samples", "round bidder case value chance revenue", "all"),
    "reserves": ("Reserves", "round bidder case seat reserve chance revenue", "seat"),
    "winning": ("Win probabilities", "round bidder case seat value winning", "seat"),
}


def _iter_score_rows(rounds: Sequence[RecordedRound]) -> Iterator[tuple[str, Row]]:
    """Yield (table name, row) pairs for the scores and the markets of `rounds`."""
    totals = np.cumsum([played_round.history["scores"] for played_round in rounds], axis=0).tolist()
    scores_by_sample_count = defaultdict(list)
    for round_index, market, history, _ in rounds:
        for seat, (revenue, score) in enumerate(zip(history["revenues"], history["scores"], strict=True)):
            mean = totals[round_index][seat] / (round_index + 1)
            yield "answers", (round_index, seat, market.family, market.samples, revenue, score, mean)
            scores_by_sample_count[seat, market.samples].append(score)
        are_identical = len(set(market.bidders)) == 1
        market_cells = round_index, market.family, len(market.bidders), are_identical, market.samples
        yield "markets", (*market_cells, history["optimum"], history["second_price"], max(history["scores"]))
    for (seat, samples), scores in sorted(scores_by_sample_count.items()):
        yield "sizes", (seat, f"{samples:,}", fmean(scores))


def _iter_bidder_rows(played_round: RecordedRound) -> Iterator[tuple[str, Row]]:
    """Yield (table name, row) pairs for each bidder in `played_round`."""
    bidders = played_round.market.bidders
    demands = [bidder.build_demand(GRID_SIZE) for bidder in bidders]
    hulls = [iron_demand(demand).demand for demand in demands]
    values = list(map(_select_plot_values, demands, hulls))
    optimal_win_probabilities = compute_win_probabilities(myerson(demands), bidders, values)
    for index, bidder in enumerate(bidders):
        key_cells = played_round.get_key_cells(index)
        hull = hulls[index]
        probabilities = bidder.compute_survival(values[index])
        yield "bidders", (*key_cells, str(bidder), float(f"{hull.prices[0]:.3g}"))
        ironed = np.interp(probabilities, hull.probabilities[::-1], hull.revenues[::-1], right=np.nan)
        revenues = values[index] * probabilities
        columns = [values[index], probabilities, revenues, ironed, optimal_win_probabilities[index]]
        for row in np.transpose(columns).tolist():
            yield "truth", (*key_cells, *row)
        recorded_samples = played_round.history["samples"][index]
        for value, rank in zip(recorded_samples["values"], recorded_samples["ranks"], strict=True):
            probability = rank / played_round.market.samples
            yield "samples", (*key_cells, value, probability, value * probability)
    for seat, auction in played_round.auctions.items():
        win_probabilities = compute_win_probabilities(auction, bidders, values)
        for index, curve in enumerate(auction.expand_curves(len(bidders))):
            key_cells = played_round.get_key_cells(index)
            if np.isfinite(reserve := curve.reserve):
                probability = float(bidders[index].compute_survival(np.array(reserve)))
                yield "reserves", (*key_cells, seat, reserve, probability, reserve * probability)
            for row in zip(values[index].tolist(), win_probabilities[index].tolist(), strict=True):
                yield "winning", (*key_cells, seat, *row)


def _select_plot_values(demand: Demand, hull: Demand) -> Floats:
    """Return the values to plot for `demand`, up to its 99th percentile.

    They are a uniform grid, a grid of quantiles, and the ends of the intervals that `hull` irons.
    """
    prices, probabilities = demand
    quantiles = np.interp(np.linspace(0.01, 1, PLOT_POINT_COUNT // 2), probabilities[::-1], prices[::-1])
    is_ironed = np.diff(np.searchsorted(prices, hull.prices)) > GRID_SIZE // 10
    interval_ends = hull.prices[np.append(True, is_ironed) | np.append(is_ironed, False)]
    uniform_grid = np.linspace(quantiles[-1], quantiles[0], PLOT_POINT_COUNT // 2)
    return np.unique([*quantiles, *uniform_grid, *interval_ends[interval_ends < quantiles[0]]])
