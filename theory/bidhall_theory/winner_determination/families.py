"""The bid distributions: the legacy L1 to L7, and the five of the Combinatorial Auction Test Suite.

Each is an infinite iterator of bidders. A bidder is a list of bids, of which at most one may win.
The keyword parameters are the names that `bidhall lab generate --set` accepts.
"""

import inspect
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import minimum_spanning_tree, yen
from scipy.spatial import Delaunay

from bidhall.winner_determination import Bid
from bidhall_theory.winner_determination.packing import Floats

Bidders = Iterator[list[Bid]]
AIRPORT_COUNT = 4


def _create_bid(price: float, goods: Iterable[int]) -> Bid:
    return Bid(round(float(price), 4), tuple(sorted(goods)))


def _generate_legacy(
    rng: Generator, good_count: int, draw_size: Callable[[], float], draw_price: Callable[[int], float]
) -> Bidders:
    while True:
        if 1 <= (size := int(draw_size())) <= good_count:
            yield [_create_bid(draw_price(size), rng.permutation(good_count)[:size].tolist())]


def _make_linear_pricing(rng: Generator, floor: float) -> Callable[[int], float]:
    return lambda size: size * rng.uniform(floor, 1000)


def generate_l1(rng: Generator, good_count: int) -> Bidders:
    """Generate bundles of uniform size, with uniform prices."""
    return _generate_legacy(
        rng, good_count, lambda: 1 + good_count * rng.random(), lambda _: 1000 * rng.random()
    )


def generate_l2(rng: Generator, good_count: int, floor: float = 1.0) -> Bidders:
    """Generate bundles of uniform size, priced at `floor` to 1000 per good."""
    return _generate_legacy(
        rng, good_count, lambda: 1 + good_count * rng.random(), _make_linear_pricing(rng, floor)
    )


def generate_l3(rng: Generator, good_count: int, size: int = 3) -> Bidders:
    """Generate bundles of `size` goods, with uniform prices."""
    return _generate_legacy(rng, good_count, lambda: size, lambda _: 1000 * rng.random())


def generate_l4(rng: Generator, good_count: int, growth: float = 0.55, floor: float = 1.0) -> Bidders:
    """Generate bundles that gain each further good with probability `growth`, priced as in L2."""
    return _generate_legacy(
        rng, good_count, lambda: rng.geometric(1 - growth), _make_linear_pricing(rng, floor)
    )


def generate_l5(rng: Generator, good_count: int, size: float = 4.0) -> Bidders:
    """Generate bundles whose size is normal with mean `size`, with normal prices."""
    return _generate_legacy(rng, good_count, lambda: round(rng.normal(size, 1)), lambda _: rng.normal(16, 3))


def generate_l6(rng: Generator, good_count: int, size: float = 5.0, floor: float = 1.0) -> Bidders:
    """Generate bundles whose size is 1 plus an exponential with mean `size`, priced as in L2."""
    return _generate_legacy(
        rng, good_count, lambda: 1 + rng.exponential(size), _make_linear_pricing(rng, floor)
    )


def generate_l7(rng: Generator, good_count: int, chance: float = 0.2, floor: float = 1.0) -> Bidders:
    """Generate bundles that contain each good with probability `chance`, priced as in L2."""
    return _generate_legacy(
        rng, good_count, lambda: rng.binomial(good_count, chance), _make_linear_pricing(rng, floor)
    )


def generate_regions(
    rng: Generator, good_count: int, growth: float = 0.9, substitutes: int = 5, spread: float = 50.0
) -> Bidders:
    """Generate bids for connected plots of land on a grid."""
    width = math.ceil(math.sqrt(good_count))
    edges = np.zeros((good_count + width + 1,) * 2)  # padded past the last grid row, and trimmed below
    for good in range(good_count):
        edges[good, good + width] = rng.random() < 0.9
        if (good + 1) % width:
            edges[good, good + 1] = rng.random() < 0.9
            if rng.random() < 0.2:
                edges[(good, good + width + 1) if rng.random() < 0.5 else (good + 1, good + width)] = 1
    affinities = (edges + edges.T)[:good_count, :good_count]
    return _generate_from_affinities(rng, affinities, 0.05, growth, substitutes, spread)


def generate_arbitrary(
    rng: Generator, good_count: int, growth: float = 0.9, substitutes: int = 5, spread: float = 50.0
) -> Bidders:
    """Generate bids for goods that have a random affinity between every pair."""
    edges = np.triu(rng.random((good_count, good_count)), 1)
    return _generate_from_affinities(rng, edges + edges.T, 0.0, growth, substitutes, spread)


def _generate_from_affinities(
    rng: Generator,
    affinities: Floats,
    jump_probability: float,
    growth: float,
    substitutes: int,
    spread: float,
) -> Bidders:
    """Yield bidders with one primary bundle and up to `substitutes` alternatives of the same size."""
    good_count = len(affinities)
    common_values = rng.uniform(1, 100, good_count)
    while True:
        preferences = rng.random(good_count)
        values = common_values + spread * (2 * preferences - 1)
        size = min(int(rng.geometric(1 - growth)), good_count)
        start_goods = _sample_columns(rng, preferences[None])
        (bundle,) = _grow_bundles(rng, start_goods, size, affinities, preferences, jump_probability)
        if (price := values[bundle].sum() + size**1.2) <= 0:
            continue
        alternatives = _grow_bundles(rng, bundle, size, affinities, preferences, jump_probability)
        prices = values[alternatives].sum(axis=1) + size**1.2
        min_common_value = common_values[bundle].sum() / 2
        is_eligible = (prices <= 1.5 * price) & (common_values[alternatives].sum(axis=1) >= min_common_value)
        primary_bid = _create_bid(price, bundle.tolist())
        other_bids = set(map(_create_bid, prices[is_eligible].tolist(), alternatives[is_eligible].tolist()))
        other_bids.discard(primary_bid)
        yield [primary_bid, *sorted(other_bids, key=lambda bid: (-bid.price, bid.goods))[:substitutes]]


def _grow_bundles(
    rng: Generator,
    start_goods: NDArray[np.intp],
    size: int,
    affinities: Floats,
    preferences: Floats,
    jump_probability: float,
) -> NDArray[np.intp]:
    """Return one bundle of `size` goods for each of `start_goods`.

    Each step adds a good that is adjacent to the bundle or, with `jump_probability`, any good.
    """
    columns, rows = [start_goods], np.arange(len(start_goods))
    is_available = np.ones((len(start_goods), len(affinities)))
    # Positive, so that a bundle without an available neighbor can still grow.
    total_affinities = np.full_like(is_available, 1e-12)
    for is_adjacent_step in rng.random((size - 1, len(start_goods), 1)) >= jump_probability:
        is_available[rows, columns[-1]] = 0
        total_affinities += affinities[columns[-1]]
        weights = is_available * np.where(is_adjacent_step, total_affinities * preferences, 1)
        columns.append(_sample_columns(rng, weights))
    return np.array(columns).T


def _sample_columns(rng: Generator, weights: Floats) -> NDArray[np.intp]:
    """Return a column index for each row of `weights`, with probability proportional to its weight."""
    totals = weights.cumsum(axis=1)
    indices: NDArray[np.intp] = (totals > rng.random((len(totals), 1)) * totals[:, -1:]).argmax(axis=1)
    return indices


def generate_paths(rng: Generator, good_count: int, routes: int = 5, markup: float = 1.5) -> Bidders:
    """Generate bids for the `routes` shortest routes between two cities. Each good is a road."""
    cities = rng.random((good_count // 2 + 2, 2))  # enough for a triangulation with `good_count` edges
    triangles = Delaunay(cities).simplices
    edges = sorted({edge for triangle in triangles for edge in combinations(sorted(triangle), 2)})

    def build_graph(roads: list[tuple[int, int]]) -> coo_array:
        starts, ends = np.array(roads, np.int32).T
        lengths = np.hypot(*(cities[starts] - cities[ends]).T)
        return coo_array((lengths, (starts, ends)), (len(cities),) * 2).tocsr()

    tree_edges = set(zip(*minimum_spanning_tree(build_graph(edges)).nonzero(), strict=True))
    edges.sort(key=lambda edge: (edge not in tree_edges, math.dist(*cities[list(edge)]) * rng.random()))
    good_by_edge = {frozenset(edge): good for good, edge in enumerate(edges[:good_count])}
    directed_graph = build_graph(edges[:good_count])
    graph = directed_graph + directed_graph.T

    def list_route_goods(predecessors: NDArray[np.int32]) -> list[int]:
        return [
            good_by_edge[frozenset((city, predecessors[city]))] for city in np.flatnonzero(predecessors >= 0)
        ]

    @cache
    def find_shortest_routes(start: int, end: int) -> list[tuple[float, list[int]]]:
        lengths, predecessors = yen(graph, start, end, routes, return_predecessors=True)
        return list(zip(lengths, map(list_route_goods, predecessors), strict=True))

    while True:
        start, end = sorted(rng.permutation(len(cities))[:2].tolist())
        price = rng.uniform(1, markup) * math.dist(cities[start], cities[end])
        if bids := [
            _create_bid(price, route) for length, route in find_shortest_routes(start, end) if length < price
        ]:
            yield bids


def generate_matching(rng: Generator, good_count: int, delay: int = 2) -> Bidders:
    """Generate bids for a take-off and a landing slot. Good g is slot g // 4 at airport g % 4."""
    costs, locations = rng.uniform(0, 5, AIRPORT_COUNT), rng.random((AIRPORT_COUNT, 2))
    slot_count = good_count // AIRPORT_COUNT
    while True:
        origin, destination = rng.permutation(AIRPORT_COUNT)[:2].tolist()
        duration = 1 + int(math.dist(locations[origin], locations[destination]) * slot_count / 4)
        due_slot = int(rng.integers(duration, slot_count))
        price = rng.uniform(0.5, 1.5) * (costs[origin] + costs[destination])
        yield [
            _create_bid(
                price * 0.9 ** (arrival - departure - duration) * 0.75 ** (arrival - due_slot),
                (departure_good, arrival_good),
            )
            for arrival in range(due_slot, due_slot + delay + 1)
            for departure in range(due_slot - duration - 1, arrival - duration + 1)
            if (departure_good := AIRPORT_COUNT * departure + origin) >= 0
            and (arrival_good := AIRPORT_COUNT * arrival + destination) < good_count
        ]


def generate_scheduling(
    rng: Generator, good_count: int, longest: int = 10, extension: float = 0.7
) -> Bidders:
    """Generate bids for up to `longest` consecutive time slots on one machine that end by a deadline."""
    while True:
        length = int(rng.integers(1, min(longest, good_count) + 1))
        price = rng.uniform(0.5, 1.5) * length**1.2
        first_deadline = deadline = int(rng.integers(length, good_count + 1))
        bids, earliest_end = [], length
        while True:
            bids += [
                _create_bid(price * first_deadline / deadline, range(end - length, end))
                for end in range(earliest_end, deadline + 1)
            ]
            earliest_end = deadline + 1
            if earliest_end > good_count or rng.random() >= extension:
                break
            deadline = int(rng.integers(earliest_end, good_count + 1))
        yield bids


class BidFamily(NamedTuple):
    """A bid distribution, and the allowed range of each of its parameters."""

    generate_bidders: Callable[..., Bidders]
    ranges: Mapping[str, tuple[float, float]]

    def get_defaults(self) -> dict[str, float]:
        """Return each parameter's default. A parameter with an `int` default accepts only integers."""
        parameters = inspect.signature(self.generate_bidders).parameters
        return {name: parameters[name].default for name in self.ranges}


_FLOOR_RANGE = {"floor": (1, 900)}
_AFFINITY_RANGES = {"growth": (0.6, 0.95), "substitutes": (0, 8), "spread": (5, 60)}
FAMILIES = {
    "L1": BidFamily(generate_l1, {}),
    "L2": BidFamily(generate_l2, _FLOOR_RANGE),
    "L3": BidFamily(generate_l3, {"size": (2, 8)}),
    "L4": BidFamily(generate_l4, {"growth": (0.3, 0.9)} | _FLOOR_RANGE),
    "L5": BidFamily(generate_l5, {"size": (3, 8)}),
    "L6": BidFamily(generate_l6, {"size": (2, 10)} | _FLOOR_RANGE),
    "L7": BidFamily(generate_l7, {"chance": (0.05, 0.3)} | _FLOOR_RANGE),
    "regions": BidFamily(generate_regions, _AFFINITY_RANGES),
    "arbitrary": BidFamily(generate_arbitrary, _AFFINITY_RANGES),
    "paths": BidFamily(generate_paths, {"routes": (1, 8), "markup": (1.2, 3)}),
    "matching": BidFamily(generate_matching, {"delay": (1, 4)}),
    "scheduling": BidFamily(generate_scheduling, {"longest": (3, 20), "extension": (0.3, 0.9)}),
}
