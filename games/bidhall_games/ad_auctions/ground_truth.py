"""A public view of a record's hidden state, for scoring estimators and for training."""

import numpy as np

from bidhall.ad_auctions import QUERIES
from bidhall.ad_auctions.formulas import weight
from bidhall_games.ad_auctions.history import History
from bidhall_games.ad_auctions.instance import LEVELS
from bidhall_games.ad_auctions.market import NO_CUTOFF, count_searches
from bidhall_games.ad_auctions.users import GROUP_TO_STATE
from bidhall_games.record import Record


class GroundTruth:
    """The true values in the game of `record`. Arrays are by day, query and seat unless stated otherwise."""

    def __init__(self, record: Record) -> None:
        history, instance = History.from_arrays(record.history), record.instance
        offers, metrics = history.offers.transpose(0, 2, 1), history.metrics.transpose(0, 2, 1)
        advertisers = instance["advertisers"]

        self.effects = np.array([[seat["effect"][query] for seat in advertisers] for query in QUERIES])
        """By query and seat."""
        self.weights = weight(self.effects, instance["squashing"])
        """By query and seat: the factor that converts a bid to a score."""
        self.continuations = np.array([instance["continuation"][query] for query in QUERIES])
        """By query."""
        self.regular_reserves = np.take(instance["regular_reserve"], LEVELS)
        """By query, as scores."""

        self.users = history.users @ GROUP_TO_STATE
        """By day, product and state, at the start of the day."""
        self.bursts = history.bursts
        """By day and product. A burst changes the next day's users."""

        self.ads = offers["ad"]
        """Indices into `ADS`."""
        self.scores = offers["bid"] * self.weights * (metrics["cutoff"] != 0)
        """The ranking scores; 0 where a limit excluded the seat from the start of the day."""
        self.shown = metrics["impressions"] > 0
        self.sampled = metrics["sampled"] > 0
        """Whether the seat was shown in the sample behind the reported positions."""
        searches = count_searches(history.users).clip(min=1)[..., None]
        self.stays = np.where(metrics["cutoff"] == NO_CUTOFF, 1.0, metrics["cutoff"] / searches)
        """The share of the day's searches before a limit removed the seat."""
        self.conversions = metrics["conversions"]

        self.revenue = history.metrics["revenue"].sum(axis=2)
        """By day and seat."""
        self.accounts = history.accounts
        """By day and seat, with the fields of a record's `accounts.*` arrays."""
