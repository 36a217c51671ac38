"""The SOAP optimiser (Vyas and others, 2024): Adam in the eigenbasis of each layer's gradient covariance.

A step's games take about a second, so a few milliseconds for the update are negligible.
"""

import numpy as np

from bidhall_agents.ad_auctions.champion.network import LAYERS
from bidhall_agents.ad_auctions.trained import Arrays
from bidhall_lab.ad_auctions.training.capacity import Array

MOMENTUM, VARIANCE_DECAY, WEIGHT_DECAY = 0.93, 0.99, 0.02
BASIS_UPDATE_INTERVAL = 10
MAX_GRADIENT_NORM = 250.0
"""A gradient with a larger norm is clipped to this norm."""


class SoapOptimizer:
    """Holds the champion's weights, which are initialised from `rng`."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._layers = {}
        for name, (inputs, outputs) in LAYERS.items():
            deviation = (0.1 if name.endswith("_out") else 1) / inputs**0.5
            self._layers[name] = _LayerState(
                np.pad(rng.normal(0, deviation, (outputs, inputs)), ((0, 0), (0, 1)))
            )

    def get_weights(self) -> Arrays:
        weights = {name: layer.values[:, :-1].copy() for name, layer in self._layers.items()}
        return weights | {f"{name}.bias": layer.values[:, -1].copy() for name, layer in self._layers.items()}

    def apply_gradients(self, gradients: list[Arrays], learning_rate: float) -> None:
        """Update the weights with the mean of the clipped `gradients`."""
        scales = [
            1 / max(MAX_GRADIENT_NORM, sum(np.square(g).sum() for g in gradient.values()) ** 0.5)
            for gradient in gradients
        ]
        for name, layer in self._layers.items():
            stacked = np.array(
                [np.column_stack([gradient[name], gradient[f"{name}.bias"]]) for gradient in gradients]
            )
            layer.apply_gradient(np.tensordot(scales, stacked, 1).astype(np.float32), learning_rate)


class _LayerState:
    """A layer's weights, with the bias as the last column, and its optimiser state."""

    def __init__(self, values: Array) -> None:
        self.values, self._step_count = values.astype(np.float32), 0
        self._first_moment, self._second_moment = np.zeros((2, *values.shape), np.float32)
        self._covariances = [np.zeros((size, size), np.float32) for size in values.shape]
        self._bases = [np.eye(size, dtype=np.float32) for size in values.shape]

    def apply_gradient(self, gradient: Array, learning_rate: float) -> None:
        self._step_count += 1
        self._covariances = [
            covariance + (1 - VARIANCE_DECAY) * (side @ side.T - covariance)
            for covariance, side in zip(self._covariances, (gradient, gradient.T), strict=True)
        ]
        if self._step_count < BASIS_UPDATE_INTERVAL or self._step_count % BASIS_UPDATE_INTERVAL == 0:
            self._update_bases()
        left, right = self._bases
        self._first_moment += (1 - MOMENTUM) * (gradient - self._first_moment)
        self._second_moment += (1 - VARIANCE_DECAY) * (
            np.square(left.T @ gradient @ right) - self._second_moment
        )
        mean = left.T @ self._first_moment @ right / (1 - MOMENTUM**self._step_count)
        size = np.sqrt(self._second_moment / (1 - VARIANCE_DECAY**self._step_count)) + 1e-9
        self.values -= learning_rate * (left @ (mean / size) @ right.T + WEIGHT_DECAY * self.values)

    def _update_bases(self) -> None:
        bases = [np.linalg.eigh(covariance)[1] for covariance in self._covariances]
        left, right = (np.square(new.T @ old) for new, old in zip(bases, self._bases, strict=True))
        self._second_moment, self._bases = left @ self._second_moment @ right.T, bases
