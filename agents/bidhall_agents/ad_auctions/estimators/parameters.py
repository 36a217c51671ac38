"""An estimator of this seat's effect and the continuation probability, from its clicks at each position."""

from functools import lru_cache

import numpy as np

from bidhall.ad_auctions import QUERIES, Rules
from bidhall.ad_auctions.formulas import click_probability
from bidhall_agents.ad_auctions.estimators.base import ParameterEstimator
from bidhall_agents.ad_auctions.estimators.observer import Observation
from bidhall_agents.ad_auctions.estimators.population import MATCHES, TARGETING_EXPONENTS
from bidhall_agents.ad_auctions.estimators.report_arrays import Ints
from bidhall_agents.ad_auctions.value import LEVELS, Floats

_EFFECT_GRID_SIZE, _CONTINUATION_GRID_SIZE = 10, 20
_PRODUCT_SHARES = MATCHES / MATCHES.sum(axis=1, keepdims=True)
_RIVAL_CONVERSION_FACTOR = 0.75
"""A rival's conversion rate relative to the rules' rate, allowing for users in IS and for the discount."""


def get_no_sale_probabilities(rules: Rules, ads: Ints) -> Floats:
    """Return the probability that a user who reads each of `ads` does not buy, by query and seat."""
    pass_probability: Floats = _build_no_sale_table(rules)[np.arange(len(QUERIES))[:, None], ads.clip(min=0)]
    return pass_probability


@lru_cache(maxsize=16)
def _build_no_sale_table(rules: Rules) -> Floats:
    effects = np.mean(rules.effect_ranges, axis=1)[LEVELS, None, None]
    clicks = (
        click_probability(effects, rules.targeting_bonus**TARGETING_EXPONENTS) * _PRODUCT_SHARES[:, None]
    ).sum(axis=2)
    return np.asarray(1 - clicks * _RIVAL_CONVERSION_FACTOR * np.take(rules.conversion, LEVELS)[:, None])


class GridParameters(ParameterEstimator):
    """Keeps a joint posterior for each query, on a grid over the two ranges in the rules.

    Clicks in the top slot identify the effect, and their decline by slot identifies the continuation.
    """

    def start(self) -> None:
        rules = self.setup.rules
        self._effects = _compute_midpoints(np.array(rules.effect_ranges)[LEVELS], _EFFECT_GRID_SIZE)
        self._continuations = _compute_midpoints(
            np.array(rules.continuation_ranges)[LEVELS], _CONTINUATION_GRID_SIZE
        )
        self._log_likelihood = np.zeros((len(QUERIES), _EFFECT_GRID_SIZE, _CONTINUATION_GRID_SIZE))

    def observe(self, observation: Observation) -> None:
        report_arrays, rules = observation.report, self.setup.rules
        targeting = (
            rules.targeting_bonus ** TARGETING_EXPONENTS[report_arrays.ads[:, self.setup.seat].clip(min=0)]
        )
        promotion = rules.promotion_bonus ** (
            report_arrays.promoted_impressions / report_arrays.impressions.clip(min=1)
        )
        odds_factor = targeting[:, None] * promotion[:, None, None]
        click_rates = (click_probability(self._effects[..., None], odds_factor) @ _PRODUCT_SHARES[..., None])[
            ..., 0
        ]

        # A user reaches the next ad by not buying and then continuing.
        above = observation.ranking.ranks < observation.ranking.ranks[:, self.setup.seat, None]
        sale_probability = ((1 - get_no_sale_probabilities(rules, report_arrays.ads)) * above).sum(
            axis=1
        ) / above.sum(axis=1).clip(min=1)
        pass_probability = self._continuations * (1 - sale_probability[:, None])
        fraction, whole = np.modf(np.fmax(report_arrays.position - 1, 0)[:, None])
        read_probability = pass_probability**whole * (1 - fraction + fraction * pass_probability)

        # The likelihood is tempered, because a fractional mean position can come from any mix of slots, and
        # the mix of products is only estimated.
        expected = (
            report_arrays.impressions[:, None, None] * click_rates[..., None] * read_probability[:, None]
            + 1e-9
        )
        error = 0.03 + np.where(fraction[:, 0] > 0, 0.1 + 0.1 * whole[:, 0], 0.02 * whole[:, 0])
        weight = 1 / (1 + report_arrays.clicks * error**2)
        self._log_likelihood += weight[:, None, None] * (
            report_arrays.clicks[:, None, None] * np.log(expected) - expected
        )

    def parameters(self) -> tuple[Floats, Floats]:
        probabilities = np.exp(self._log_likelihood - self._log_likelihood.max(axis=(1, 2), keepdims=True))
        probabilities /= probabilities.sum(axis=(1, 2), keepdims=True)
        effects = (probabilities.sum(axis=2) * self._effects).sum(axis=1)
        return effects, (probabilities.sum(axis=1) * self._continuations).sum(axis=1)


def _compute_midpoints(ranges: Floats, count: int) -> Floats:
    return np.asarray(ranges[:, :1] + np.diff(ranges) * (np.arange(count) + 0.5) / count)
