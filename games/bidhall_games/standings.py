"""Standings: mean scores with confidence intervals, and the means adjusted for luck."""

import math
from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter

import numpy as np
from msgspec import Struct

from bidhall_games.luck import adjust_for_luck
from bidhall_games.statistics import Floats, Groups, Ints, compute_margin


class ScoreEntry(Struct):
    """The result of one participant, named by `entrant`, in one game."""

    entrant: str
    game: int
    score: float
    """The score that counts, after any floor is applied. An absence has one too."""
    raw: float | None = None
    """The score that the game reported, or None for an absence."""
    absent: bool = False
    missed_turns: int = 0
    luck: Mapping[str, float] = {}
    figures: Mapping[str, float] = {}


class Standing(Struct, frozen=True):
    """One row of the standings. Intervals are at 95% confidence, and None with fewer than two scores."""

    rank: int
    """The rank, from 1. Participants with the same mean and number of games share a rank."""
    entrant: str
    mean: float | None
    low: float | None
    high: float | None
    adjusted: float | None
    """The estimated mean if the participant had had the average luck of all the games."""
    adjusted_low: float | None
    adjusted_high: float | None
    raw: float | None
    """The mean raw score of the games played."""
    games: int
    """The number of games played, excluding absences."""
    absences: int
    missed_turns: int
    figures: dict[str, float]
    """The mean of each additional measure over the games played."""
    clear_of_next: bool
    """Whether the mean is significantly above the next row's mean."""


def standings(entries: Iterable[ScoreEntry], entrants: Iterable[str] = ()) -> list[Standing]:
    """Rank by mean score every participant that is in `entries` or named in `entrants`.

    A tie goes to the participant with more games, and one that never played ranks below all that did. A value
    that is not finite is treated as missing, and an entry whose score is not finite is ignored.
    """
    entries = list(entries)
    names = sorted({*entrants, *(entry.entrant for entry in entries)})
    # A fixed summation order makes the result independent of the input order, and equal scores tie exactly.
    entries = sorted(
        (entry for entry in entries if math.isfinite(entry.score)), key=attrgetter("score", "game", "entrant")
    )
    indices = {name: index for index, name in enumerate(names)}
    groups = Groups(np.array([indices[entry.entrant] for entry in entries], np.int64), len(names))
    scores = np.array([entry.score for entry in entries], float)
    played = np.array([not entry.absent for entry in entries], bool)
    played_entries = [entry for entry in entries if not entry.absent]
    played_groups = groups.select_values(played)
    game_counts = played_groups.sizes

    means = groups.compute_means(scores)
    intervals = _compute_intervals(means, groups.compute_variance_of_means(scores), groups.sizes)
    _, luck = _to_matrix([entry.luck for entry in played_entries])
    adjusted_intervals = _compute_intervals(*adjust_for_luck(scores, groups, played, luck), groups.sizes)
    raw_scores = np.array([entry.raw for entry in played_entries], float)
    raw_means = _to_optional_floats(played_groups.compute_means(raw_scores))
    missed_turns = groups.sum_values(np.array([entry.missed_turns for entry in entries], float))
    figure_names, figures = _to_matrix([entry.figures for entry in played_entries])
    figure_means = {
        name: _to_optional_floats(played_groups.compute_means(column))
        for name, column in zip(figure_names, figures.T, strict=True)
    }

    sort_keys = list(zip(game_counts == 0, -np.nan_to_num(means, nan=-np.inf), -game_counts, strict=True))
    order = sorted(range(len(names)), key=sort_keys.__getitem__)
    game_ids = np.array([entry.game for entry in entries], np.int64)
    is_significant = _compare_adjacent_means(np.array(order, np.int64), groups, scores, game_ids)
    ranks: dict[object, int] = {}
    return [
        Standing(
            ranks.setdefault(sort_keys[index], position + 1),
            names[index],
            *intervals[index],
            *adjusted_intervals[index],
            raw=raw_means[index],
            games=int(game_counts[index]),
            absences=int(groups.sizes[index] - game_counts[index]),
            missed_turns=int(missed_turns[index]),
            figures={
                name: mean for name, column in figure_means.items() if (mean := column[index]) is not None
            },
            clear_of_next=is_significant[position],
        )
        for position, index in enumerate(order)
    ]


def estimate_mean(values: Iterable[float]) -> tuple[float, float | None, float | None]:
    """Return the mean of `values` and the ends of its 95% t-interval, which are None for a single value.

    Raises `ValueError` if `values` is empty or holds a value that is not finite.
    """
    sample = np.fromiter(values, float)
    if not len(sample) or not np.isfinite(sample).all():
        raise ValueError("a mean needs at least one value, and every value must be finite")
    group = Groups(np.zeros(len(sample), np.int64), 1)
    means = group.compute_means(sample)
    _, low, high = _compute_intervals(means, group.compute_variance_of_means(sample), group.sizes)[0]
    return float(means[0]), low, high


def _compare_adjacent_means(order: Ints, groups: Groups, scores: Floats, game_ids: Ints) -> list[bool]:
    """Return whether the mean of each group in `order` is significantly above the next group's.

    This is Welch's test with a covariance term for shared games, in which scores are correlated: a large
    market raises both, and one seat may gain what the other loses.
    """
    means, variances = groups.compute_means(scores)[order], groups.compute_variance_of_means(scores)[order]
    sizes = groups.sizes[order]
    scales = np.sqrt(np.maximum(groups.sizes * (groups.sizes - 1), 1))
    residuals = groups.remove_means(scores) / scales[groups.index]
    # Each (game, position) has a key, so that adjacent groups in the same game have consecutive keys.
    stride = len(order) + 1
    keys = np.unique(game_ids, return_inverse=True)[1] * stride + order.argsort()[groups.index]
    keys, key_indices = np.unique(keys, return_inverse=True)
    residuals = np.bincount(key_indices, residuals)
    shared = np.flatnonzero(np.diff(keys) == 1)
    covariances = np.bincount(keys[shared] % stride, residuals[shared] * residuals[shared + 1], len(order))
    difference_variances = np.maximum(variances[:-1] + variances[1:] - 2 * covariances[:-1], 0)
    # The smaller sample's degrees of freedom are conservative for separate games, and exact for shared ones.
    margins = compute_margin(difference_variances, np.minimum(sizes[:-1], sizes[1:]))
    return [*(-np.diff(means) > margins).tolist(), False]


def _to_matrix(rows: Sequence[Mapping[str, float]]) -> tuple[list[str], Floats]:
    """Return the sorted keys of `rows`, and a matrix of their values with NaN where a key is missing."""
    names = sorted(set[str]().union(*rows))
    values = np.array([list(map(row.get, names)) for row in rows], float)  # None becomes NaN
    return names, values.reshape(len(rows), len(names))


def _compute_intervals(
    means: Floats, variances: Floats, sizes: Ints
) -> list[tuple[float | None, float | None, float | None]]:
    margins = compute_margin(variances, sizes)
    lows, highs = _to_optional_floats(means - margins), _to_optional_floats(means + margins)
    return list(zip(_to_optional_floats(means), lows, highs, strict=True))


def _to_optional_floats(values: Floats) -> list[float | None]:
    return [value if math.isfinite(value) else None for value in values.tolist()]
