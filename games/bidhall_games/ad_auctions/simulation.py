"""The engine's public interface for training: replaying recorded games in batches, with changed offers.

It bypasses the referee, so nothing validates the offers and no messages are built. The structured arrays
have the fields of a record's `offers.*`, `tallies.*` and `accounts.*` arrays, with money in ordinary units
and infinity for no limit.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bidhall.ad_auctions import Setup
from bidhall_games.ad_auctions import kernel
from bidhall_games.ad_auctions.game import make_setup
from bidhall_games.ad_auctions.history import History
from bidhall_games.ad_auctions.kernel.fluid_model import COST, DEMAND, OUTCOME, REVENUE, RIVAL_LOSS
from bidhall_games.ad_auctions.market import (
    ACCOUNT,
    IS_INFORMATIONAL,
    METRICS,
    NO_CUTOFF,
    OFFER,
    SEARCHER_TO_QUERY,
    Market,
    StructuredArray,
    build_market,
    count_searches,
)
from bidhall_games.ad_auctions.settings import parse_settings
from bidhall_games.base import Seating
from bidhall_games.record import Record

__all__ = [
    "COST",
    "DEMAND",
    "NO_CUTOFF",
    "REVENUE",
    "RIVAL_LOSS",
    "SHOPPER_GROUP_COUNTS",
    "GameBatch",
    "RecordedGame",
]

_SHOPPER_TO_QUERY = (SEARCHER_TO_QUERY & ~IS_INFORMATIONAL[:, None]).astype(float)
SHOPPER_GROUP_COUNTS = _SHOPPER_TO_QUERY.sum(axis=0)
"""By query, the number of products whose shoppers search it."""


@dataclass(frozen=True)
class RecordedGame:
    """A game's initial state and every seat's offers. It unpickles much faster than a record is decoded."""

    setups: list[Setup]
    offers: StructuredArray
    """By day, seat and query."""
    total_limits: NDArray[np.float64]
    """By day and seat."""
    _market: Market

    @classmethod
    def from_record(cls, record: Record) -> Self:
        """Extract the game from `record`."""
        rules = parse_settings(record.rules, len(record.players)).rules
        seating, history = Seating(record.seed, record.names), History.from_arrays(record.history)
        setups = [make_setup(rules, record.instance, seating, seat) for seat in range(len(seating))]
        # The search buffers would dominate the pickle's size, so `GameBatch` provides them.
        market = build_market(rules, record.instance, seating)._replace(**_allocate_search_buffers(0))
        return cls(setups, history.offers, history.accounts["limit"].copy(), market)


class GameBatch:
    """Replays `games`, which must have equal numbers of days and of seats. The first axis is the game.

    With `rng`, the searches get new random seeds. The instance and the bursts never change, because the
    recorded offers were responses to them.
    """

    def __init__(self, games: Sequence[RecordedGame], rng: np.random.Generator | None) -> None:
        # Copying a structured array is faster as bytes.
        self.offers = np.array([game.offers.view(np.uint8) for game in games]).view(OFFER)
        """By game, day, seat and query. Change a day's offers before playing it."""
        self.metrics = np.zeros(self.offers.shape, METRICS)
        """By game, day, seat and query. `cutoff` is `NO_CUTOFF` unless a limit removed the seat."""
        self.accounts = np.zeros(self.offers.shape[:3], ACCOUNT)
        """By game, day and seat. `limit` is an input, and the other fields are results."""
        self.accounts["limit"] = [game.total_limits for game in games]

        markets = [game._market for game in games]
        # The buffers are used only within a day, so all games share them.
        buffers = _allocate_search_buffers(max(market.users.sum() for market in markets))
        seeds = np.array([market.search_seeds for market in markets])
        if rng:
            seeds = rng.integers(2**64, size=seeds.shape, dtype=np.uint64)
        self._markets = [
            market._replace(users=market.users.copy(), search_seeds=search_seeds, **buffers)
            for market, search_seeds in zip(markets, seeds, strict=True)
        ]
        self._users = np.zeros((*self.offers.shape[:2], *markets[0].users.shape), np.int64)

    def play_day(self, day: int) -> None:
        """Play `day` of every game. Call it once for each day, in order."""
        for arrays in zip(self._markets, self.offers, self.metrics, self.accounts, self._users, strict=True):
            kernel.play_day(*arrays, day)

    def count_shopper_searches(self) -> NDArray[np.float64]:
        """Return the searches by users in F0, F1 and F2, by game, day and query."""
        return count_searches(self._users, _SHOPPER_TO_QUERY)

    def compute_sensitivities(
        self,
        game_index: int,
        seat: int,
        marginal_values: NDArray[np.float64],
        rival_weights: NDArray[np.float64],
        bandwidth: float,
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return the expected outcome of `seat` in the finished game `game_index`, and its derivatives.

        The outcome is by day, query and component: `DEMAND`, `REVENUE`, `COST` and `RIVAL_LOSS`. The
        derivatives have another axis before the component: by the logarithm of the bid, smoothed over
        `bandwidth`, and by the logarithm of the budget.

        `RIVAL_LOSS` weights each seat's profit by `rival_weights`. A click's value to a seat is its demand
        and its revenue, multiplied by that seat's two `marginal_values`, which are by day and seat.
        """
        arrays = (array[game_index] for array in (self.offers, self.metrics, self.accounts, self._users))
        sensitivities, _ = kernel.compute_sensitivities(
            self._markets[game_index], *arrays, marginal_values, rival_weights, seat, bandwidth
        )
        return sensitivities[:, :, OUTCOME], sensitivities[:, :, OUTCOME + 1 :]


def _allocate_search_buffers(user_count: int) -> dict[str, Any]:
    return {"search_queue": np.zeros(user_count, np.uint8), "click_draws": np.empty(user_count)}
