"""ATTac's five price predictors. A slot's price is this seat's minimum bid that wins the slot."""

from abc import abstractmethod

import numpy as np

from bidhall.ad_auctions import Setup
from bidhall_agents.ad_auctions.estimators.base import PricePredictor
from bidhall_agents.ad_auctions.estimators.bids import GridBids
from bidhall_agents.ad_auctions.estimators.observer import Observation
from bidhall_agents.ad_auctions.estimators.priors import GRID, PRICE_DAYS
from bidhall_agents.ad_auctions.estimators.reserves import Reserves
from bidhall_agents.ad_auctions.value import LEVELS, Floats, compute_base_click_values

_MAX_RESERVE_GAP = np.log(2)


def compute_slot_prices(setup: Setup, bids: Floats, reserves: Floats) -> Floats:
    """Return the prices by query and slot, given `bids` by query and seat and `reserves` by query."""
    rival_bids = np.hstack([np.delete(bids, setup.seat, axis=1), np.zeros((len(bids), setup.rules.slots))])
    return np.asarray(np.maximum(-np.sort(-rival_bids, axis=1)[:, : setup.rules.slots], reserves[:, None]))


class QuotedPrices(PricePredictor):
    """The predictors' base class. Only this seat's price is reported, so quotes come from `GridBids`.

    `quotes` holds each observed day's estimated slot prices, on the logarithmic scale of `GRID`.
    """

    def start(self) -> None:
        self.quotes: list[Floats] = []
        self._bids = GridBids(self.setup, self.priors)
        self._click_value = compute_base_click_values(self.setup.rules)[:, None]
        self._historical_quotes = np.array(self.priors.prices)[LEVELS, :, : self.setup.rules.slots]

    def observe(self, observation: Observation) -> None:
        self._bids.observe(observation)
        prices = compute_slot_prices(
            self.setup, self._bids.bids(observation.report.day), observation.reserves
        )
        self.quotes.append(np.log(np.maximum(prices / self._click_value, np.exp(GRID[0]))))

    def prices(self, day: int) -> Floats:
        log_prices = self.predict_quotes(day) if self.quotes else self.get_historical_quotes(day)
        return np.asarray(self._click_value * np.exp(-np.sort(-log_prices, axis=1)))

    def get_historical_quotes(self, day: int) -> Floats:
        """Return the mean quotes of `day` in past games."""
        shares = [np.interp(day, PRICE_DAYS, phase) for phase in np.eye(len(PRICE_DAYS))]
        return np.asarray(shares @ self._historical_quotes)

    @abstractmethod
    def predict_quotes(self, day: int) -> Floats:
        """Return the predicted quotes of `day`. At least one earlier day has been observed."""


class CurrentPrices(QuotedPrices):
    """Predicts that the newest quotes do not change."""

    def predict_quotes(self, day: int) -> Floats:
        return self.quotes[-1]


class AdjustedPrices(QuotedPrices):
    """Adds to the newest quotes the mean change between the same days of past games."""

    def predict_quotes(self, day: int) -> Floats:
        return (
            self.quotes[-1]
            + self.get_historical_quotes(day)
            - self.get_historical_quotes(len(self.quotes) - 1)
        )


class FittedPrices(QuotedPrices):
    """Fits the curve a + b / (day + 3) to the last 15 days' quotes by weighted least squares."""

    def predict_quotes(self, day: int) -> Floats:
        days = np.arange(len(self.quotes))[-15:]
        weights = 0.8 ** (days[-1] - days)
        weights /= weights.sum()
        regressors = 1 / (np.append(days, day) + 3)
        regressors -= weights @ regressors[:-1]
        # The ridge term keeps a few noisy days from producing a steep curve.
        shares = weights * (1 + regressors[:-1] * regressors[-1] / (weights @ regressors[:-1] ** 2 + 1e-3))
        return np.tensordot(shares, self.quotes[-15:], 1)


class HistoricalPrices(QuotedPrices):
    """Shifts the prices of past games, so that the last slot's price equals this game's reserve.

    It uses no quotes, so it ignores this game's rivals.
    """

    def start(self) -> None:
        super().start()
        self._reserves = Reserves(self.setup).estimate_bids()[0]

    def observe(self, observation: Observation) -> None:
        self._reserves = observation.reserves

    def get_historical_quotes(self, day: int) -> Floats:
        past = super().get_historical_quotes(day)
        log_reserves = np.log(self._reserves[:, None] / self._click_value + 1e-9)
        # A reserve that is too low to set the last slot's price gives no information about the prices.
        shift = log_reserves - past[:, -1:]
        return np.asarray(past + np.where(shift > -_MAX_RESERVE_GAP, shift, 0))

    def predict_quotes(self, day: int) -> Floats:
        return self.get_historical_quotes(day)


class LearnedPrices(QuotedPrices):
    """Predicts a price's deviation from past games by regression on this game's deviations so far."""

    def start(self) -> None:
        super().start()
        self._deviations: list[Floats] = []
        self._smoothed = np.zeros(())

    def observe(self, observation: Observation) -> None:
        super().observe(observation)
        deviation = self.quotes[-1] - self.get_historical_quotes(observation.report.day)
        self._smoothed = self._smoothed + (deviation - self._smoothed) * max(0.2, 1 / len(self.quotes))
        self._deviations.append(deviation)

    def compute_features(self, day: int) -> Floats:
        """Return the values of `PRICE_FEATURES` for `day`, by query, slot and feature."""
        deviation, smoothed = self._deviations[-1], self._smoothed
        earlier_day = day - self.setup.rules.capacity_window
        previous_cycle = (
            self._deviations[earlier_day] if 0 <= earlier_day < len(self._deviations) else smoothed
        )
        columns = (
            1.0,
            deviation,
            smoothed,
            previous_cycle,
            deviation.mean(axis=1, keepdims=True),
            deviation.mean(axis=0),
        )
        return np.stack(np.broadcast_arrays(*columns), axis=2)

    def predict_quotes(self, day: int) -> Floats:
        return np.asarray(
            self.get_historical_quotes(day) + self.compute_features(day) @ np.array(self.priors.price_weights)
        )


PREDICTORS: dict[str, type[QuotedPrices]] = {
    "current": CurrentPrices,
    "adjusted": AdjustedPrices,
    "fitted": FittedPrices,
    "historical": HistoricalPrices,
    "learned": LearnedPrices,
}
