"""Distributions of a bidder's value. Each is a struct, so that a game's rules can store it as plain data."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from msgspec import Struct, structs

from bidhall.errors import RulesError, brief
from bidhall_theory.auction_design.demand import Demand, Floats

SCALE_RANGE = (1e-6, 1e9)
"""The valid range of a parameter that is an amount of money."""
MAX_PARTS = 8
_EPSILON = 1e-300


class Distribution(Struct, frozen=True, forbid_unknown_fields=True, tag_field="kind", tag=str.lower):
    """A continuous distribution on non-negative values. An invalid parameter raises `RulesError`."""

    def compute_survival(self, values: Floats) -> Floats:
        """Return the probability of exceeding each of `values`."""
        raise NotImplementedError

    def compute_density(self, values: Floats) -> Floats:
        """Return the probability density at each of `values`."""
        raise NotImplementedError

    def compute_inverse_survival(self, probabilities: Floats) -> Floats:
        """Return the value that is exceeded with each of `probabilities`."""
        raise NotImplementedError

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        """Return `count` independent values drawn with `rng`."""
        return self.compute_inverse_survival(1 - rng.random(count))

    def build_grid(self, count: int) -> Floats:
        """Return `count` values per mixture component, covering both tails and every discontinuity."""
        return self.compute_inverse_survival(_build_probability_grid(count))

    def build_demand(self, count: int) -> Demand:
        """Return the demand curve at the prices of `build_grid(count)`."""
        prices = self.build_grid(count)
        return Demand(prices, self.compute_survival(prices))

    def __str__(self) -> str:
        fields = (f"{name}={value:g}" for name, value in structs.asdict(self).items())
        return f"{type(self).__name__}({', '.join(fields)})"

    def _validate_parameter(self, name: str, low: float, high: float) -> None:
        if not low <= (value := getattr(self, name)) <= high:
            class_name = type(self).__name__
            raise RulesError(
                f"the {name} of {class_name} must be from {low:g} to {high:g}, not {brief(value)}"
            )


class Uniform(Distribution, frozen=True):
    """A uniform distribution from `low` to `high`."""

    low: float
    high: float

    def __post_init__(self) -> None:
        self._validate_parameter("high", *SCALE_RANGE)
        self._validate_parameter("low", 0, 0.9999 * self.high)

    def compute_survival(self, values: Floats) -> Floats:
        return np.clip((self.high - values) / (self.high - self.low), 0, 1)

    def compute_density(self, values: Floats) -> Floats:
        return ((self.low <= values) & (values < self.high)) / (self.high - self.low)

    def compute_inverse_survival(self, probabilities: Floats) -> Floats:
        return self.low + (1 - probabilities) * (self.high - self.low)


class Exponential(Distribution, frozen=True):
    """An exponential distribution with the given `mean`."""

    mean: float

    def __post_init__(self) -> None:
        self._validate_parameter("mean", *SCALE_RANGE)

    def compute_survival(self, values: Floats) -> Floats:
        return np.exp(-values / self.mean)

    def compute_density(self, values: Floats) -> Floats:
        return self.compute_survival(values) / self.mean

    def compute_inverse_survival(self, probabilities: Floats) -> Floats:
        return np.abs(self.mean * np.log(probabilities))


class Weibull(Distribution, frozen=True):
    """A Weibull distribution: a value exceeds v with probability exp(−(v / scale)^shape)."""

    shape: float
    scale: float

    def __post_init__(self) -> None:
        self._validate_parameter("shape", 1, 20)
        self._validate_parameter("scale", *SCALE_RANGE)

    def compute_survival(self, values: Floats) -> Floats:
        return np.exp(-(self._scale_values(values) ** self.shape))

    def compute_density(self, values: Floats) -> Floats:
        return (
            self.shape
            / self.scale
            * self._scale_values(values) ** (self.shape - 1)
            * self.compute_survival(values)
        )

    def compute_inverse_survival(self, probabilities: Floats) -> Floats:
        return self.scale * np.abs(np.log(probabilities)) ** (1 / self.shape)

    def _scale_values(self, values: Floats) -> Floats:
        # The survival probability is 0 beyond the cap, where the power could overflow.
        return np.minimum(values / self.scale, 1000)


class LogNormal(Distribution, frozen=True):
    """A log-normal distribution: the logarithm of a value has the standard deviation `sigma`."""

    median: float
    sigma: float

    def __post_init__(self) -> None:
        self._validate_parameter("median", *SCALE_RANGE)
        self._validate_parameter("sigma", 0.001, 2.5)

    def compute_survival(self, values: Floats) -> Floats:
        from scipy.special import ndtr

        probabilities: Floats = ndtr(-self._standardize_values(values))
        return probabilities

    def compute_density(self, values: Floats) -> Floats:
        normal_density = np.exp(-(self._standardize_values(values) ** 2) / 2) / np.sqrt(2 * np.pi)
        densities: Floats = normal_density / (self.sigma * (values + _EPSILON))
        return densities

    def compute_inverse_survival(self, probabilities: Floats) -> Floats:
        from scipy.special import ndtri

        prices: Floats = self.median * np.exp(-self.sigma * ndtri(probabilities))
        return prices

    def _standardize_values(self, values: Floats) -> Floats:
        return np.log(values / self.median + _EPSILON) / self.sigma


class Pareto(Distribution, frozen=True):
    """A Pareto distribution: a value exceeds `low` + x with probability (1 + x / scale)^−shape.

    The tail becomes heavier as `shape` approaches 1.
    """

    shape: float
    scale: float
    low: float = 0.0

    def __post_init__(self) -> None:
        self._validate_parameter("shape", 1.01, 100)
        self._validate_parameter("scale", *SCALE_RANGE)
        self._validate_parameter("low", 0, 1000 * self.scale)

    def compute_survival(self, values: Floats) -> Floats:
        return self._scale_values(values) ** -self.shape

    def compute_density(self, values: Floats) -> Floats:
        return (
            (values >= self.low) * self.shape / self.scale * self._scale_values(values) ** (-self.shape - 1)
        )

    def compute_inverse_survival(self, probabilities: Floats) -> Floats:
        return self.low + self.scale * (probabilities ** (-1 / self.shape) - 1)

    def _scale_values(self, values: Floats) -> Floats:
        return 1 + np.maximum(values - self.low, 0) / self.scale


SimpleDistribution = Uniform | Exponential | Weibull | LogNormal | Pareto


class Mixture(Distribution, frozen=True):
    """A mixture of the distributions `parts`, with probabilities proportional to `weights`."""

    parts: tuple[SimpleDistribution, ...]
    weights: tuple[float, ...]

    def __post_init__(self) -> None:
        if not 0 < len(self.parts) == len(self.weights) <= MAX_PARTS:
            raise RulesError(
                f"a Mixture needs 1 to {MAX_PARTS} parts and a weight for each, "
                f"not {len(self.parts)} parts and {len(self.weights)} weights"
            )
        if not all(1e-6 <= weight <= 1e6 for weight in self.weights):
            raise RulesError(f"a Mixture's weights must be from 1e-06 to 1e+06, not {brief(self.weights)}")

    def compute_survival(self, values: Floats) -> Floats:
        return self._combine_terms([part.compute_survival(values) for part in self.parts])

    def compute_density(self, values: Floats) -> Floats:
        return self._combine_terms([part.compute_density(values) for part in self.parts])

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        part_indices = rng.choice(len(self.parts), count, p=self._normalized_weights)
        return np.array([part.sample(rng, count) for part in self.parts])[part_indices, np.arange(count)]

    def build_grid(self, count: int) -> Floats:
        return np.unique([part.build_grid(count) for part in self.parts])

    def __str__(self) -> str:
        return " + ".join(
            f"{weight:.3g} {part}" for weight, part in zip(self._normalized_weights, self.parts, strict=True)
        )

    @property
    def _normalized_weights(self) -> list[float]:
        return [weight / sum(self.weights) for weight in self.weights]

    def _combine_terms(self, terms: list[Floats]) -> Floats:
        first, *rest = (weight * term for weight, term in zip(self._normalized_weights, terms, strict=True))
        return sum(rest, first)


def validate_market(bidders: Sequence[Distribution]) -> None:
    """Raise `RulesError` unless `bidders` is a non-empty sequence of distributions."""
    if not (
        isinstance(bidders, Sequence)
        and bidders
        and all(isinstance(bidder, Distribution) for bidder in bidders)
    ):
        raise RulesError(f"bidders must list the distribution of at least one bidder, not {brief(bidders)}")


@cache
def _build_probability_grid(count: int) -> Floats:
    """Return `count` probabilities from 1 to nearly 0, spaced most densely towards both ends."""
    probabilities: Floats = 1 / (1 + np.exp(np.sinh(np.linspace(-4.2, 4.2, count))))
    probabilities[0] = 1.0
    return probabilities
