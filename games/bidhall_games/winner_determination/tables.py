"""The tables of a winner-determination record."""

from collections.abc import Iterator, Mapping, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from bidhall_games.record import Record
from bidhall_games.tables import Table

Rounds = Sequence[Mapping[str, Any]]
Rows = Iterator[tuple[object, ...]]

ANSWER_COLUMNS = ("round", "seat", "source", "revenue", "score", "mean_score", "winners")
WINNER_COLUMNS = ("round", "seat", "bid", "price", "size", "goods")
AUCTION_COLUMNS = ("round", "source", "goods", "bids", "bound", "best_score", "greedy_score")


def build_tables(record: Record) -> dict[str, Table]:
    """Return the tables of `record`: each seat's allocations, the accepted bids, and the auctions."""
    rounds = record.history["rounds"]
    return {
        "answers": _build_table("Answers", ANSWER_COLUMNS, _iter_answer_rows(rounds)),
        "winners": _build_table("Winning bids", WINNER_COLUMNS, _iter_winner_rows(rounds)),
        "auctions": _build_table("Auctions", AUCTION_COLUMNS, _iter_auction_rows(rounds)),
    }


def _build_table(title: str, column_names: Sequence[str], rows: Rows) -> Table:
    row_list = list(rows)
    return Table(
        title, {name: [row[index] for row in row_list] for index, name in enumerate(column_names)}, "all"
    )


def _iter_answer_rows(rounds: Rounds) -> Rows:
    totals = np.cumsum([entry["scores"] for entry in rounds], axis=0).tolist()
    for round_index, entry in enumerate(rounds):
        by_seat = zip(entry["revenues"], entry["scores"], totals[round_index], entry["winners"], strict=True)
        for seat, (revenue, score, total, winners) in enumerate(by_seat):
            yield round_index, seat, entry["source"], revenue, score, total / (round_index + 1), len(winners)


def _iter_winner_rows(rounds: Rounds) -> Rows:
    for round_index, entry in enumerate(rounds):
        bids = {index: (price, goods) for index, price, goods in entry["accepted"]}
        for seat, winners in enumerate(entry["winners"]):
            for index in winners:
                price, goods = bids[index]
                real_goods = [good for good in goods if good < entry["goods"]]
                yield round_index, seat, index, price, len(real_goods), " ".join(map(str, real_goods))


def _iter_auction_rows(rounds: Rounds) -> Rows:
    get_fields = itemgetter("round", "source", "goods", "bids", "bound")
    return ((*get_fields(entry), max(entry["scores"]), entry["greedy"]) for entry in rounds)
