"""Comparing fingerprints.

The similarity of two agents is the share of their bids that agree, after one constant factor is removed.
Bids are compared as logarithms, so that factor is an offset and a tolerance is relative.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from bidhall_workers.similarity.fingerprint import Fingerprint

K = TypeVar("K")
Floats = NDArray[np.float32]

SIMILARITY_THRESHOLD = 0.85
MIN_ANSWERED_SHARE = 0.5
"""An agent that answers a smaller share of the turns is not compared."""
MIN_DISTINCT_BIDS = 5
"""An agent with fewer distinct bids is not compared: independent authors choose the same round numbers."""
MIN_TOLERANCE, MAX_TOLERANCE = 1e-4, 0.1
TOLERANCE_PER_VARIATION = 0.3
"""The tolerance is this share of the bids' variation in a game, so steady agents must agree closely."""
MAX_STATIC_OFFSET = 0.03
"""The largest factor removed for an agent whose bids do not vary: many bid a fixed share of the value."""
OFFSET_SAMPLE_SIZE = 128


@dataclass(frozen=True)
class _Profile:
    log_bids: Floats
    """The logarithm of every bid, or NaN where it is zero or missing."""
    variation: float
    """The median distance of a logarithm from that bid's median over its game."""


def find_similar_pairs(
    fingerprints: Mapping[K, Fingerprint], threshold: float = SIMILARITY_THRESHOLD
) -> list[tuple[K, K, float]]:
    """Return the pairs of keys whose similarity, from 0 to 1, is at least `threshold`, most similar first.

    Each pair is in the order of `fingerprints`. Agents that mostly fail, bid nothing or use only a few
    distinct bids are in no pair. Raises `ValueError` if the fingerprints are of different transcripts.
    """
    if len({fingerprint.transcripts_sha256 for fingerprint in fingerprints.values()}) > 1:
        raise ValueError(
            "the fingerprints are of different transcripts; use one game, rules, seat_count and seed"
        )
    profiles = {key: profile for key, each in fingerprints.items() if (profile := _create_profile(each))}
    keys = list(profiles)
    log_bids = np.array([profile.log_bids for profile in profiles.values()])
    variations = np.array([profile.variation for profile in profiles.values()], np.float32)
    has_bid = ~np.isnan(log_bids)
    pairs = []
    for index, key in enumerate(keys[:-1]):
        others = slice(index + 1, None)
        agreeing_counts = _count_agreements(
            log_bids[others] - log_bids[index], np.minimum(variations[others], variations[index])
        )
        similarities = agreeing_counts / np.count_nonzero(has_bid[others] | has_bid[index], axis=1)
        for offset in np.flatnonzero(similarities >= threshold).tolist():
            pairs.append((key, keys[index + 1 + offset], float(similarities[offset])))
    return sorted(pairs, key=lambda pair: -pair[2])


def _create_profile(fingerprint: Fingerprint) -> _Profile | None:
    """Return None if `fingerprint` has too little information for a match to be evidence of copying."""
    bids = np.concatenate(fingerprint.bids).ravel()
    if np.mean(~np.isnan(bids)) < MIN_ANSWERED_SHARE or len(np.unique(bids[bids > 0])) < MIN_DISTINCT_BIDS:
        return None
    games = [np.log(np.where(game > 0, game, np.float32("nan"))) for game in fingerprint.bids]
    deviations = np.concatenate([np.abs(game - _compute_row_medians(game.T)) for game in games])
    return _Profile(np.concatenate(games).ravel(), float(np.nanmedian(deviations)))


def _count_agreements(differences: Floats, variations: Floats) -> NDArray[np.intp]:
    """Return, for each row of `differences`, how many entries are within the tolerance of its median."""
    cell_count = differences.shape[1]
    sample = np.random.default_rng(0).choice(cell_count, min(OFFSET_SAMPLE_SIZE, cell_count), replace=False)
    offsets = _compute_row_medians(differences[:, sample])
    offsets[(variations < MIN_TOLERANCE) & (np.abs(offsets) > MAX_STATIC_OFFSET)] = 0
    tolerances = np.clip(TOLERANCE_PER_VARIATION * variations, MIN_TOLERANCE, MAX_TOLERANCE)
    counts: NDArray[np.intp] = np.count_nonzero(
        np.abs(differences - offsets[:, None]) <= tolerances[:, None], axis=1
    )
    return counts


def _compute_row_medians(rows: Floats) -> Floats:
    """Return each row's upper median, ignoring NaN. Unlike `nanmedian`, an all-NaN row gives no warning."""
    middles = np.count_nonzero(~np.isnan(rows), axis=1) // 2
    medians: Floats = np.sort(rows, axis=1)[np.arange(len(rows)), middles]
    return medians
