"""The expected revenue of any truthful auction, by numerical integration.

As a score increases from 0, the values at which the bidders reach it form a piecewise linear path. If a
bidder's best rival is at some point of the path, the bidder's own coordinate there is the price that it
faces. The revenue is therefore the sum over bidders of the path integral of price × sale probability, with
respect to the probability that all rivals are lower.
"""

from collections.abc import Sequence

import numpy as np

from bidhall.auction_design import Auction, Curve
from bidhall.auction_design.validation import validate_auction
from bidhall_theory.auction_design.demand import Floats
from bidhall_theory.auction_design.distributions import Distribution, validate_market

MAX_VALUE = 1e40
"""A value above every distribution's effective support. Every curve is extended to it."""
SPLIT_COUNT = 97
"""The number of values per mixture component at which segments are split, for a relative error below 1e-8."""
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(5)


def expected_revenue(auction: Auction, bidders: Sequence[Distribution]) -> float:
    """Return the expected revenue of `auction` from independent bidders with the distributions `bidders`.

    Raises `ActionError` if `auction` is not truthful, and `RulesError` if `bidders` is invalid.
    """
    validate_market(bidders)
    return integrate_revenue(validate_auction(auction, len(bidders)), bidders)


def integrate_revenue(auction: Auction, bidders: Sequence[Distribution]) -> float:
    """Return `expected_revenue(auction, bidders)` without validating the arguments."""
    path = _split_path(build_price_path(auction, len(bidders)), bidders)
    lengths = np.diff(path)
    nodes = (path[:, None, :-1] + lengths[:, None, :] * (_NODES[:, None] + 1) / 2).reshape(len(bidders), -1)
    spans = (lengths[:, None, :] * _WEIGHTS[:, None] / 2).reshape(len(bidders), -1)
    # The first column is the path's start: the reserves, which a bidder faces if no rival meets its own.
    prices, spans = np.hstack([path[:, :1], nodes]), np.hstack([np.zeros((len(bidders), 1)), spans])
    # Accumulate four terms over the bidders. In each, all bidders but those named are below the node: none
    # named; one pays; one is at the node; one pays and another is at the node.
    all_below, one_pays, one_at_node, pays_and_at_node = np.ones(1), np.zeros(1), np.zeros(1), np.zeros(1)
    for bidder, price, span in zip(bidders, prices, spans, strict=True):
        survival, node_mass = bidder.compute_survival(price), bidder.compute_density(price) * span
        cdf, payment = 1 - survival, price * survival
        pays_and_at_node = pays_and_at_node * cdf + one_pays * node_mass + one_at_node * payment
        one_pays = one_pays * cdf + all_below * payment
        one_at_node = one_at_node * cdf + all_below * node_mass
        all_below = all_below * cdf
    return float(one_pays[0] + pays_and_at_node.sum())


def compute_win_probabilities(
    auction: Auction, bidders: Sequence[Distribution], values: Sequence[Floats]
) -> list[Floats]:
    """Return, for each of `bidders`, its probability of winning `auction` at each of its `values`."""
    path = build_price_path(auction, len(bidders))
    probabilities = []
    for bidder_index, own_values in enumerate(values):
        rivals = _interpolate_path(
            path, *_find_path_positions(path[bidder_index], np.maximum(own_values, path[bidder_index, 0]))
        )
        rival_cdfs = [
            1 - bidder.compute_survival(rivals[rival])
            for rival, bidder in enumerate(bidders)
            if rival != bidder_index
        ]
        probabilities.append(np.prod([own_values >= path[bidder_index, 0], *rival_cdfs], axis=0, dtype=float))
    return probabilities


def build_price_path(auction: Auction, bidder_count: int) -> Floats:
    """Return the path's vertices, one row per bidder, from the reserves to `MAX_VALUE`."""
    lines = [_extend_curve(curve) for curve in auction.expand_curves(bidder_count)]
    levels = np.unique(np.concatenate([[0.0], *(scores[scores > 0] for _, scores in lines)]))
    min_values = np.array([_find_min_values(levels, *line, strict=False) for line in lines])
    strict_min_values = np.array([_find_min_values(levels, *line, strict=True) for line in lines])
    # Where curves are flat at one score, bidders cross one at a time, starting with the last, which loses
    # ties.
    crossed = np.arange(bidder_count)[:, None, None] + np.arange(bidder_count + 1) >= bidder_count
    path = np.where(crossed, strict_min_values[:, :, None], min_values[:, :, None]).reshape(bidder_count, -1)
    path = np.maximum.accumulate(path, axis=1)
    return path[:, np.append(True, np.diff(path).any(axis=0))]


def _extend_curve(curve: Curve) -> tuple[Floats, Floats]:
    """Return the values and the scores of `curve`'s points, extended to `MAX_VALUE`."""
    value, score = curve.points[-1]
    values, scores = np.array([*curve.points, (MAX_VALUE, score + curve.slope * (MAX_VALUE - value))]).T
    return values, scores


def _find_min_values(levels: Floats, values: Floats, scores: Floats, strict: bool) -> Floats:
    """Return `Curve.find_min_value` for each of `levels`, on the curve through `values` and `scores`."""
    next_indices = np.searchsorted(scores, levels, "right" if strict else "left")
    start, end = np.maximum(next_indices - 1, 0), np.minimum(next_indices, len(scores) - 1)
    rise = scores[end] - scores[start]
    fraction = np.divide(levels - scores[start], rise, out=np.zeros(len(levels)), where=rise > 0)
    min_values: Floats = np.where(
        fraction == 1, values[end], values[start] + fraction * (values[end] - values[start])
    )
    return min_values


def _find_path_positions(row: Floats, values: Floats) -> tuple[np.typing.NDArray[np.intp], Floats]:
    """Return where a bidder's `row` of the path leaves each of `values`: the segment, and its fraction."""
    segments = np.searchsorted(row, values, "right") - 1
    ends = np.append(row[1:], np.inf)
    return segments, (values - row[segments]) / (ends[segments] - row[segments])


def _interpolate_path(path: Floats, segments: np.typing.NDArray[np.intp], fractions: Floats) -> Floats:
    return path[:, segments] + fractions * np.diff(path, append=path[:, -1:])[:, segments]


def _split_path(path: Floats, bidders: Sequence[Distribution]) -> Floats:
    """Return `path` with a vertex wherever one of `bidders` crosses a value of its distribution's grid."""
    locations = [(np.arange(path.shape[1]), np.zeros(path.shape[1]))]
    for row, bidder in zip(path, bidders, strict=True):
        grid = bidder.build_grid(SPLIT_COUNT)
        locations.append(_find_path_positions(row, grid[grid > row[0]]))
    segments, fractions = map(np.concatenate, zip(*locations, strict=True))
    order = np.lexsort((fractions, segments))
    path = _interpolate_path(path, segments[order], fractions[order])
    return path[:, np.append(True, np.diff(path).any(axis=0))]
