"""Counterfactual games: the champion takes one seat of a stored game, and the others repeat their offers."""

import math
import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from bidhall.ad_auctions import ADS
from bidhall_agents.ad_auctions.champion.features import Offers
from bidhall_agents.ad_auctions.estimators.report_arrays import NO_AD, ReportArrays
from bidhall_games import Record
from bidhall_games.ad_auctions.ground_truth import GroundTruth
from bidhall_games.ad_auctions.simulation import NO_CUTOFF, GameBatch, RecordedGame
from bidhall_lab.ad_auctions.training.capacity import Array, compute_marginal_values
from bidhall_lab.ad_auctions.training.fields import compute_stakes


@dataclass(frozen=True)
class StoredGame:
    """A played game, with the values that define each rival's part in the champion's objective."""

    recorded: RecordedGame
    marginal_values: Array
    """The result of `compute_marginal_values`, by day and seat."""
    stakes: Array
    """By seat."""

    @classmethod
    def from_record(cls, record: Record) -> Self:
        recorded, truth = RecordedGame.from_record(record), GroundTruth(record)
        rules, revenue, sales = recorded.setups[0].rules, truth.revenue, truth.accounts["sales"]
        # One sale at the game's mean revenue is added to each day, so that a day without sales has a value.
        revenue_per_sale = (revenue + revenue.sum(axis=0) / (sales.sum(axis=0) + 1e-9)) / (sales + 1)
        capacities = np.array([setup.capacity for setup in recorded.setups])
        marginal_values = compute_marginal_values(truth.accounts, revenue_per_sale, capacities, rules)
        stakes = np.array(compute_stakes([player.agent for player in record.players], rules.preset))
        return cls(recorded, marginal_values, stakes)

    def save(self, file: Path) -> None:
        """Write the game to the temporary `file`, in a format that only this training run reads."""
        file.write_bytes(pickle.dumps(self))

    @staticmethod
    def load(file: Path) -> "StoredGame":
        game: StoredGame = pickle.loads(file.read_bytes())
        return game


class CounterfactualBatch:
    """Replays `games`, which have one batch shape, with the champion in each game's entry of `seats`.

    With `rng`, the searches get new random seeds. The first axis of every array is the game.
    """

    def __init__(
        self, games: Sequence[StoredGame], seats: Sequence[int], rng: np.random.Generator | None
    ) -> None:
        self.games = games
        self.setups = [game.recorded.setups[seat] for game, seat in zip(games, seats, strict=True)]
        self._own_seats = np.arange(len(games)), np.array(seats)
        self.engine = GameBatch([game.recorded for game in games], rng)
        self.engine.accounts["limit"].swapaxes(1, 2)[self._own_seats] = math.inf
        self.stakes = np.array([game.stakes for game in games])
        self.stakes[self._own_seats] = 0

    def set_ads(self, ads: Sequence[Sequence[str]]) -> None:
        """Set the champion's `ads`, by game and query, for all days."""
        indices = [[list(map(ADS.index, game_ads))] for game_ads in ads]
        self.engine.offers["ad"].swapaxes(1, 2)[self._own_seats] = indices

    def play_day(self, day: int, offers: Offers) -> None:
        """Play `day` of every game with the champion's `offers`."""
        day_offers = self.engine.offers[:, day]
        day_offers["bid"][self._own_seats], day_offers["limit"][self._own_seats] = offers
        self.engine.play_day(day)

    def get_report_arrays(self, day: int) -> ReportArrays:
        """Return the champion's reports of `day`."""
        offers, metrics = self.engine.offers[:, day], self.engine.metrics[:, day]
        own, by_query = metrics[self._own_seats], metrics.swapaxes(1, 2)
        names = "impressions", "promoted_impressions", "clicks", "cost", "conversions"
        with np.errstate(invalid="ignore"):  # a seat that was not shown has the position 0 / 0
            return ReportArrays(
                day,
                bid=offers["bid"][self._own_seats],
                limited=own["cutoff"] != NO_CUTOFF,
                **{name: own[name].astype(float) for name in names},
                position=own["position_sum"] / own["impressions"],
                positions=by_query["sampled_position_sum"] / by_query["sampled"],
                ads=np.where(by_query["impressions"] > 0, offers["ad"].swapaxes(1, 2).astype(np.intp), NO_AD),
            )

    def get_profits(self) -> Array:
        """Return the champion's final profit in each game."""
        return np.asarray(self.engine.accounts["balance"][:, -1][self._own_seats])
