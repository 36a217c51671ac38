"""A fitted model of the exact solvers' running times. The field names are the keys of its JSON file."""

import math
import os
from collections.abc import Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
from scipy.spatial.distance import cdist

from bidhall.errors import RulesError
from bidhall.files import read_limited
from bidhall.winner_determination import Auction
from bidhall_theory.winner_determination.features import compute_features
from bidhall_theory.winner_determination.packing import Floats, SetPacking
from bidhall_theory.winner_determination.solvers import EXACT_SOLVERS

MAX_BYTES = 16 * 2**20
OUT_OF_RANGE_MARGIN = 0.5
"""The standard deviations by which a feature may lie outside the training range without a warning."""
PositiveFloat = Annotated[float, msgspec.Meta(gt=0)]


def compute_matern_kernel(left: Floats, right: Floats, length_scale: float) -> Floats:
    """Return the Matérn 3/2 kernel matrix between the rows of `left` and the rows of `right`."""
    distances: Floats = cdist(left, right) * math.sqrt(3) / length_scale
    return (1 + distances) * np.exp(-distances)


class KernelRegression(msgspec.Struct, frozen=True):
    """Predicts one solver's log10 seconds as `level` plus `weights` times the kernel to each example."""

    level: float
    """The intercept."""
    length: PositiveFloat
    """The kernel's length scale."""
    weights: list[float]
    error: float
    """The leave-one-out root mean square error, in log10 seconds."""


class Forecast(msgspec.Struct, frozen=True, dict=True):
    """A Gaussian process from an auction's features to each solver's CPU time to prove optimality."""

    scales: dict[str, tuple[float, PositiveFloat]]
    """Each feature's mean and standard deviation."""
    examples: Annotated[list[list[float]], msgspec.Meta(min_length=1)]
    """The standardized features of the training auctions."""
    curves: dict[str, KernelRegression]
    """The regression of each exact solver."""
    cap: float
    """The time limit of the training runs, in seconds. A forecast above it is an extrapolation."""

    def __post_init__(self) -> None:
        if set(map(len, self.examples)) != {len(self.scales)}:
            raise ValueError(f"each row of examples must have {len(self.scales)} values, one per scale")
        if self.curves.keys() != EXACT_SOLVERS.keys():
            raise ValueError(f"the keys of curves must be {', '.join(EXACT_SOLVERS)}")
        if any(len(curve.weights) != len(self.examples) for curve in self.curves.values()):
            raise ValueError(f"each entry of curves must have {len(self.examples)} weights, one per example")

    @classmethod
    def load(cls, path: str | os.PathLike[str] | None = None) -> "Forecast":
        """Return the model that `bidhall lab hardness --model` wrote to `path`, or the built-in model.

        Raise `RulesError` if the file cannot be read or is not such a model.
        """
        if not path:
            return _load_builtin_forecast()
        try:
            return msgspec.json.decode(read_limited(Path(path), MAX_BYTES), type=cls)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise RulesError(f"{path} is not a model from `bidhall lab hardness --model`: {error}") from None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to `path` as JSON."""
        Path(path).write_bytes(msgspec.json.encode(self) + b"\n")

    def seconds(self, instance: Auction | Mapping[str, float]) -> dict[str, float]:
        """Predict each solver's median CPU seconds on `instance`, which is an auction or its features.

        Raise `RulesError` if the auction has no positive price, or if a feature of the model is missing.
        """
        point = self._standardize_features(instance)[None]
        predictions = {}
        for solver, curve in self.curves.items():
            similarities = compute_matern_kernel(point, self._example_array, curve.length)[0]
            predictions[solver] = 10 ** (curve.level + float(similarities @ curve.weights))
        return predictions

    def find_out_of_range_features(self, instance: Auction | Mapping[str, float]) -> list[str]:
        """Return the features of `instance` outside the training range, which make a forecast unreliable."""
        point = self._standardize_features(instance)
        is_low = point < self._example_array.min(axis=0) - OUT_OF_RANGE_MARGIN
        is_high = point > self._example_array.max(axis=0) + OUT_OF_RANGE_MARGIN
        return [name for name, is_outside in zip(self.scales, is_low | is_high, strict=True) if is_outside]

    @cached_property
    def _example_array(self) -> Floats:
        return np.array(self.examples)

    def _standardize_features(self, instance: Auction | Mapping[str, float]) -> Floats:
        features = compute_features(SetPacking(instance)) if isinstance(instance, Auction) else instance
        if missing_names := self.scales.keys() - features.keys():
            raise RulesError(
                f"the model needs the feature {min(missing_names)!r}, which this version does not compute; "
                "fit it again with `bidhall lab hardness --model`"
            )
        return np.array([(features[name] - mean) / sd for name, (mean, sd) in self.scales.items()])


@cache
def _load_builtin_forecast() -> Forecast:
    return Forecast.load(Path(__file__).with_name("forecast.json"))
