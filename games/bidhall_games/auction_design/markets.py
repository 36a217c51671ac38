"""The hidden market of a round, and the distribution families that markets are drawn from."""

from collections.abc import Callable, Sequence
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from bidhall.auction_design import Rules
from bidhall.auction_design.messages import MAX_BIDDERS, SampleCount
from bidhall_theory.auction_design import Exponential, LogNormal, Mixture, Pareto, Uniform, Weibull
from bidhall_theory.auction_design.distributions import SimpleDistribution

MARKET_SCALE_RANGE = (1.0, 1000.0)
MAX_SCALE_RATIO = 2.0
"""The maximum factor by which a non-identical bidder's scale is above or below the market's scale."""
Rng = np.random.Generator


class RoundMarket(Struct, frozen=True, forbid_unknown_fields=True):
    """The bidders' distributions, and the number of samples per bidder that the sellers receive."""

    bidders: Annotated[tuple[SimpleDistribution | Mixture, ...], Meta(min_length=1, max_length=MAX_BIDDERS)]
    samples: SampleCount
    family: Annotated[str, Meta(max_length=40)] = "pinned"

    def draw_samples(self, rng: Rng) -> tuple[tuple[float, ...], ...]:
        """Return each bidder's samples, drawn with `rng` and rounded to six significant digits.

        Further digits differ between machines and lengthen the messages.
        """
        values = np.array([bidder.sample(rng, self.samples) for bidder in self.bidders])
        multipliers = 10.0 ** np.clip(5 - np.floor(np.log10(values + 1e-20)), 0, 20)
        return tuple(map(tuple, (np.round(values * multipliers) / multipliers).tolist()))


def draw_markets(rules: Rules, rng: Rng) -> list[RoundMarket]:
    """Return a game's markets.

    Every (family, sample count) pair in `rules` occurs before any pair repeats.
    """
    pair_indices = _draw_balanced_indices(len(rules.families) * len(rules.samples), rules.rounds, rng)
    count_indices = _draw_balanced_indices(len(rules.bidders), rules.rounds, rng)
    markets = []
    for pair_index, count_index in zip(pair_indices, count_indices, strict=True):
        samples_index, family_index = divmod(pair_index, len(rules.families))
        bidders = draw_bidders(rules.families[family_index], rules.bidders[count_index], rules.identical, rng)
        markets.append(RoundMarket(bidders, rules.samples[samples_index], rules.families[family_index]))
    return markets


def draw_bidders(
    family: str, count: int, identical: float, rng: Rng
) -> tuple[SimpleDistribution | Mixture, ...]:
    """Return `count` distributions from `family`, which are all equal with the probability `identical`."""
    draw_distribution, scale = _DRAW_BY_FAMILY[family], _draw_log_uniform(rng, *MARKET_SCALE_RANGE)
    if rng.random() < identical:
        return (draw_distribution(rng, scale),) * count
    return tuple(
        draw_distribution(rng, _draw_log_uniform(rng, scale / MAX_SCALE_RATIO, scale * MAX_SCALE_RATIO))
        for _ in range(count)
    )


def _draw_regular(rng: Rng, scale: float) -> SimpleDistribution:
    match rng.integers(4):
        case 0:
            return Uniform(
                _round_parameter(2 * scale * max(0.0, rng.uniform(-0.5, 0.7))), _round_parameter(2 * scale)
            )
        case 1:
            return Exponential(scale)
        case 2:
            return Weibull(_draw_log_uniform(rng, 1.2, 5), scale)
        case _:
            return LogNormal(scale, _draw_log_uniform(rng, 0.2, 0.9))


def _draw_irregular(rng: Rng, scale: float) -> Mixture:
    """Return a mixture of two or three parts, each with higher values and less weight than the last.

    The weights are chosen so that the parts' prices give similar revenues.
    """
    parts: list[SimpleDistribution] = []
    tail_probabilities, centre = [1.0], scale / 2
    for _ in range(rng.integers(2, 4)):
        width = rng.uniform(0.1, 0.5)
        if rng.random() < 0.5:
            parts.append(
                Uniform(_round_parameter(centre * (1 - width)), _round_parameter(centre * (1 + width)))
            )
        else:
            parts.append(LogNormal(_round_parameter(centre), _round_parameter(width / 2)))
        scale_ratio = _draw_log_uniform(rng, 2.5, 6)
        centre *= scale_ratio
        tail_probabilities.append(tail_probabilities[-1] * _draw_log_uniform(rng, 0.5, 2) / scale_ratio)
    return Mixture(tuple(parts), tuple(map(_round_parameter, -np.diff([*tail_probabilities[:-1], 0]))))


def _draw_heavy_tailed(rng: Rng, scale: float) -> SimpleDistribution:
    shape = _round_parameter(1 + _draw_log_uniform(rng, 0.1, 1))
    match rng.integers(3):
        case 0:
            return Pareto(shape, scale)
        case 1:
            return Pareto(shape, scale, scale)
        case _:
            return LogNormal(scale, _draw_log_uniform(rng, 1, 1.5))


_DRAW_BY_FAMILY: dict[str, Callable[[Rng, float], SimpleDistribution | Mixture]] = {
    "regular": _draw_regular,
    "irregular": _draw_irregular,
    "heavy-tailed": _draw_heavy_tailed,
}


def _draw_balanced_indices(choice_count: int, round_count: int, rng: Rng) -> Sequence[int]:
    """Return `round_count` indices below `choice_count`, using every index once before repeating any."""
    permutations = (
        rng.choice(choice_count, min(choice_count, round_count), replace=False)
        for _ in range(0, round_count, choice_count)
    )
    return [int(choice) for permutation in permutations for choice in permutation][:round_count]


def _draw_log_uniform(rng: Rng, low: float, high: float) -> float:
    return _round_parameter(low * (high / low) ** rng.random())


def _round_parameter(number: float) -> float:
    """Return `number` rounded to four significant digits."""
    return float(f"{number:.4g}")
