"""The notes that LearningAgent stores about an opponent, and the statistics that it derives from them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from msgspec import Struct

from bidhall_theory.pareto import Floats

SECOND_PHASE_START = 0.2
SLOT_COUNT = 40
"""The number of equal time slots in the second phase."""
NEWEST_GAME_WEIGHT = 0.3
SMOOTHING_RADIUS = 3
"""The number of slots on each side in the moving average."""
DEFAULT_ALPHA = 10.7
ALPHA_POLYNOMIAL = (572.83, -1186.7, 899.29, -284.68, 32.911)
"""The calibration by LearningAgent's authors: alpha as a polynomial in the opponent's concession time."""


def get_slot_index(time: float) -> int:
    """Return the index of the slot that contains `time`, which must be in the second phase."""
    return min(int(SLOT_COUNT * (time - SECOND_PHASE_START) / (1 - SECOND_PHASE_START)), SLOT_COUNT - 1)


class OpponentNote(Struct):
    """The stored note of one game. The lists hold the opponent's estimated utilities, by slot."""

    utility: float
    """The own utility of the deal or, without a deal, of the best received offer."""
    best_received: float
    mean_offered: list[float | None]
    best_rejected: list[float | None]


@dataclass(frozen=True)
class OpponentHistory:
    """Statistics of the past games against one opponent. The defaults apply to an unknown opponent."""

    mean_utility: float = 0.95
    utility_deviation: float = 0.15
    mean_best_received: float = 0.95
    alpha: float = DEFAULT_ALPHA
    """The exponent of the own threshold curve. A higher value concedes later."""
    thresholds: Floats = field(default_factory=lambda: np.full(SLOT_COUNT, 0.6))
    """The estimated minimum utility that the opponent accepts, by slot."""

    @classmethod
    def from_notes(cls, notes: Sequence[OpponentNote]) -> "OpponentHistory":
        """Compute the statistics from `notes`, which are ordered oldest first."""
        if not notes:
            return cls()
        utilities = np.array([note.utility for note in notes])
        offered = _smooth_slots(_merge_games([note.mean_offered for note in notes]))
        rejected = _smooth_slots(_merge_games([note.best_rejected for note in notes]))
        # Offers that are uniform between a threshold and 1 have a mean of (threshold + 1) / 2.
        thresholds = np.maximum(2 * _pad_slots(offered) - 1, _pad_slots(rejected)).clip(min=0.2)
        return cls(
            mean_utility=float(utilities.mean()),
            utility_deviation=float(utilities.std()),
            mean_best_received=float(np.mean([note.best_received for note in notes])),
            alpha=_estimate_alpha(offered),
            thresholds=thresholds,
        )


def _merge_games(rows: Sequence[Sequence[float | None]]) -> Floats:
    """Return each slot's exponentially weighted mean over `rows`, up to the last slot that has data."""
    means = np.full(SLOT_COUNT, np.nan)
    for row in np.array(rows, float):
        updated_means = means + NEWEST_GAME_WEIGHT * (row - means)
        means = np.where(np.isnan(updated_means), np.fmax(means, row), updated_means)
    observed_slots = np.flatnonzero(~np.isnan(means))
    if not len(observed_slots):
        return np.zeros(0)
    # A game with few rounds skips slots, so interpolate them.
    merged: Floats = np.interp(np.arange(observed_slots[-1] + 1), observed_slots, means[observed_slots])
    return merged


def _smooth_slots(values: Floats) -> Floats:
    windows = (
        values[max(slot - SMOOTHING_RADIUS, 0) : slot + SMOOTHING_RADIUS + 1] for slot in range(len(values))
    )
    return np.array([window.mean() for window in windows])


def _pad_slots(values: Floats) -> Floats:
    return np.pad(values, (0, SLOT_COUNT - len(values)), "edge") if len(values) else np.zeros(SLOT_COUNT)


def _estimate_alpha(offered: Floats) -> float:
    """Return an alpha that delays the own concession until after the opponent's, as seen in `offered`."""
    observed_count = len(offered)
    if not observed_count:
        return DEFAULT_ALPHA
    concession = offered[0] - offered[max(observed_count - SMOOTHING_RADIUS - 1, 0)]
    if concession < 0.1:
        return DEFAULT_ALPHA
    observed_time = np.argmax(offered <= offered[0] - 0.65 * concession) / SLOT_COUNT
    # The slots that no game reached are assumed to hold a late concession.
    phase_time = (observed_count * observed_time + (SLOT_COUNT - observed_count) * 0.85) / SLOT_COUNT
    return float(np.polyval(ALPHA_POLYNOMIAL, SECOND_PHASE_START + (1 - SECOND_PHASE_START) * phase_time))
