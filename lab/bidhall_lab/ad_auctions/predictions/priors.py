"""Fitting `Priors` to the records of past games."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from scipy.ndimage import gaussian_filter1d

from bidhall.ad_auctions.rules import MAX_SLOTS
from bidhall_agents.ad_auctions.estimators import LearnedPrices, Priors
from bidhall_agents.ad_auctions.estimators.population import count_shopper_searches
from bidhall_agents.ad_auctions.estimators.priors import GRID, PRICE_DAYS, PRICE_FEATURES
from bidhall_agents.ad_auctions.value import LEVELS, Floats, compute_base_click_values
from bidhall_games import Record
from bidhall_lab.ad_auctions.predictions.truth import EstimationTruth, RecordSource, find_records
from bidhall_lab.errors import LabError
from bidhall_workers import Failure, Workers

_IN_LEVEL = (np.arange(3)[:, None] == LEVELS).astype(float)


def fit_priors(records: Sequence[RecordSource], workers: Workers | None = None) -> Priors:
    """Return priors fitted to `records`. Raise `LabError` if there are none, or if one cannot be read.

    The first pass computes averages, and the second fits the price regression.
    """
    workers, jobs = workers or Workers(), list(enumerate(find_records(records)))
    if not jobs:
        raise LabError("records is empty; fitting priors needs at least one record")

    def compute_means(measure: Callable[[tuple[int, Record | Path]], list[Floats]]) -> list[Floats]:
        totals: list[Any] = []
        for (_, source), outcome in zip(jobs, workers.map(measure, jobs), strict=True):
            if isinstance(outcome, Failure):
                raise LabError(f"{source}: {outcome.cause}")
            totals = [a + b for a, b in zip(totals, outcome, strict=True)] if totals else outcome
        return [total / len(jobs) for total in totals]

    with workers.track_progress("Learning", 2 * len(jobs)):
        bids, buying, stay, prices = compute_means(_compute_averages)
        bids = gaussian_filter1d(bids, 1.5) + 0.02 / len(GRID)
        fields = {"bids": bids / bids.max(), "buying": buying.clip(0, 1), "stay": stay, "prices": prices}
        priors = msgspec.convert({name: _to_rounded_list(value) for name, value in fields.items()}, Priors)
        squares, products = compute_means(partial(_compute_price_moments, priors))
    weights = np.linalg.solve(squares + 1e-3 * np.eye(len(squares)), products)
    return msgspec.structs.replace(priors, games=len(jobs), price_weights=tuple(_to_rounded_list(weights)))


def _to_rounded_list(values: Any) -> Any:
    return np.round(values, 4).tolist()


def _to_grid_scale(money: Floats, truth: EstimationTruth) -> Floats:
    """Convert `money`, whose second-to-last axis is the query, to the logarithmic scale of `GRID`."""
    shares = money / compute_base_click_values(truth.setups[0].rules)[:, None]
    return np.asarray(np.log(shares.clip(*np.exp(GRID[[0, -1]]))))


def _compute_averages(job: tuple[int, Record | Path]) -> list[Floats]:
    """Return one game's bid histogram, purchase rates, mean dropout time and mean prices."""
    truth = EstimationTruth(job[1])
    rules, seats = truth.setups[0].rules, range(len(truth.setups))
    rival_bids = np.array([np.delete(truth.get_bids(seat), seat, axis=2) for seat in seats])
    bins = np.rint((_to_grid_scale(rival_bids, truth) - GRID[0]) / (GRID[1] - GRID[0])).astype(int)
    counts = np.array(
        [np.bincount(bins[:, :, level > 0].ravel(), minlength=len(GRID)) for level in _IN_LEVEL]
    )

    shopper_searches = sum(count_shopper_searches(rules, users).sum(axis=1) for users in truth.users)
    potential_sales = shopper_searches * np.take(rules.conversion, LEVELS)
    sales = truth.conversions.sum(axis=(0, 2))

    days = range(rules.days)
    slot_prices = np.array(
        [_to_grid_scale(np.array([truth.get_prices(seat, day) for seat in seats]), truth) for day in days]
    )
    slot_prices = np.pad(slot_prices.mean(axis=1), [(0, 0), (0, 0), (0, MAX_SLOTS - rules.slots)], "edge")
    day_weights = np.array([np.interp(days, PRICE_DAYS, phase) for phase in np.eye(len(PRICE_DAYS))])
    day_weights[:, -1] += 1e-9  # in a short game, the last day substitutes for the missing days
    price_history = np.einsum(
        "lq,fd,dqs->lfs", _IN_LEVEL, day_weights / day_weights.sum(axis=1)[:, None], slot_prices
    )
    return [
        counts / counts.sum(axis=1, keepdims=True),
        _IN_LEVEL @ sales / (_IN_LEVEL @ potential_sales + 1e-9),
        np.array(truth.stays[truth.shown].mean() if truth.shown.any() else 1.0),
        price_history / _IN_LEVEL.sum(axis=1)[:, None, None],
    ]


def _compute_price_moments(priors: Priors, job: tuple[int, Record | Path]) -> list[Floats]:
    """Return the regression's normal equations for one seat. The seat rotates from game to game."""
    truth = EstimationTruth(job[1])
    seat = job[0] % len(truth.setups)
    setup = truth.setups[seat]
    predictor, moments = LearnedPrices(setup, priors), np.zeros((len(PRICE_FEATURES) + 1,) * 2)
    for day, observation in zip(
        range(setup.rules.report_delay, setup.days), truth.iter_observations(seat), strict=False
    ):
        predictor.observe(observation)
        deviations = _to_grid_scale(truth.get_prices(seat, day), truth) - predictor.get_historical_quotes(day)
        rows = np.dstack([predictor.compute_features(day), deviations]).reshape(deviations.size, -1)
        moments += rows.T @ rows / len(rows) / setup.days
    return [moments[:-1, :-1], moments[:-1, -1]]
