"""The recent values and moving averages of daily features."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

CYCLE_DAYS = 5
"""The period with which many agents repeat their bids: the default capacity window."""


def pack_features(*features: Any) -> NDArray[Any]:
    """Stack `features`, which have equal shapes, along a new last axis."""
    return np.moveaxis(np.array(features, np.float32), 0, -1)


class FeatureHistory:
    SUMMARY_COUNT = 4

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._zeros = np.zeros(shape, np.float32)
        self._days: dict[int, NDArray[np.float32]] = {}
        self._average = self._zeros.copy()
        self._phase_averages = np.zeros((CYCLE_DAYS, *shape), np.float32)

    def add_day(self, day: int, values: NDArray[np.float32]) -> None:
        self._days[day] = values = np.ascontiguousarray(values)
        self._days.pop(day - CYCLE_DAYS, None)
        self._average += max(0.15, 1 / (1 + day)) * (values - self._average)
        phase = self._phase_averages[day % CYCLE_DAYS]
        phase += max(0.35, 1 / (1 + day // CYCLE_DAYS)) * (values - phase)

    def get_summaries(self, day: int, delay: int) -> tuple[NDArray[np.float32], ...]:
        """Return four summaries of the features, as they are known on `day`.

        They are the values `delay` days ago, the values one cycle ago, the moving average for this phase of
        the cycle, and the overall moving average.
        """
        newest, previous_cycle = (self._days.get(day - age, self._zeros) for age in (delay, CYCLE_DAYS))
        return newest, previous_cycle, self._phase_averages[day % CYCLE_DAYS], self._average
