"""Features of an auction that take milliseconds to compute and predict how hard it is to solve.

The feature names are stored in model files and CSV reports.
"""

import math
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import block_array
from scipy.sparse.csgraph import shortest_path

from bidhall.errors import RulesError
from bidhall_theory.winner_determination.packing import Floats, Relaxation, SetPacking
from bidhall_theory.winner_determination.solvers import round_relaxation, run_probe

if TYPE_CHECKING:
    from bidhall_theory.winner_determination.branch_and_bound import BranchAndBoundSearch

GRAPH_SAMPLE_SIZE = 200
"""The number of sampled bids among which the bid graph's degrees and clustering are computed."""
PATH_SOURCE_COUNT = 6
"""The number of sampled bids from which the bid graph's shortest paths are computed."""


def compute_features(packing: SetPacking, probe: "BranchAndBoundSearch | None" = None) -> dict[str, float]:
    """Return the features of `packing` by name. None of them depends on the unit of the prices.

    `probe` is the result of `run_probe`, if the caller has one. Raise `RulesError` if `packing` is empty.
    """
    if not packing:
        raise RulesError("the auction has no bid with a price above 0, so it has no features")
    probe = probe or run_probe(packing, packing.relaxation)
    good_count, bid_count = packing.matrix.shape
    auction = packing.auction
    features = {
        "log bids": math.log10(bid_count),
        "log goods": math.log10(good_count),
        "log entries": math.log10(packing.matrix.nnz),
        "dummy share": float(np.mean([bid.goods[-1] >= auction.goods for bid in auction.bids])),
        **_compute_log_statistics("goods per bid", packing.bundle_sizes.astype(float)),
        **_compute_log_statistics("bids per good", np.bincount(packing.matrix.indices).astype(float)),
        **_compute_graph_features(packing),
        **_compute_price_features(packing),
        **_compute_lp_features(packing, probe.relaxation),
        **_compute_probe_features(packing, probe),
    }
    return {name: float(value) for name, value in features.items()}


def _compute_log_statistics(name: str, values: Floats) -> dict[str, float]:
    statistics = {"mean": values.mean(), "sd": values.std(), "min": values.min(), "max": values.max()}
    return {f"log {name} {statistic}": math.log10(1 + value) for statistic, value in statistics.items()}


def _sample_indices(population_size: int, sample_size: int) -> list[int]:
    return sorted(np.random.default_rng(0).permutation(population_size)[:sample_size].tolist())


def _compute_graph_features(packing: SetPacking) -> dict[str, float]:
    """Return the features of the bid graph, in which two bids are adjacent if they share a good."""
    matrix = packing.matrix
    sample = matrix[:, _sample_indices(len(packing), GRAPH_SAMPLE_SIZE)]
    adjacency = ((sample.T @ sample).toarray() > 0).astype(np.float32)
    np.fill_diagonal(adjacency, 0)
    degrees = adjacency.sum(axis=1, dtype=float)
    clustering = ((adjacency @ adjacency) * adjacency).sum(axis=1) / np.maximum(degrees * (degrees - 1), 1)
    relative_degrees = degrees / max(len(adjacency) - 1, 1)
    # Two edges of the bipartite bid-good graph equal one of the bid graph, which can have far more edges.
    bipartite_graph = block_array([[None, matrix.T], [matrix, None]], format="csr")
    sources = _sample_indices(len(packing), PATH_SOURCE_COUNT)
    bipartite_distances = shortest_path(bipartite_graph, "D", unweighted=True, indices=sources)
    distances = np.nan_to_num(bipartite_distances[:, : len(packing)] / 2, posinf=0)
    mean_path_length = max(distances.sum() / max(np.count_nonzero(distances), 1), 1)
    return {
        "edge density": relative_degrees.mean(),
        "degree sd": relative_degrees.std(),
        "degree min": relative_degrees.min(),
        "degree median": float(np.median(relative_degrees)),
        "degree max": relative_degrees.max(),
        "clustering": clustering.mean(),
        "clustering sd": clustering.std(),
        "log path length": math.log10(mean_path_length),
        "clustering / path length": clustering.mean() / mean_path_length,
        **_compute_log_statistics("eccentricity", distances.max(axis=1)),
    }


def _compute_price_features(packing: SetPacking) -> dict[str, float]:
    prices = packing.prices * packing.price_scale
    variants = {
        "price": prices,
        "price per good": prices / packing.bundle_sizes,
        "price per root good": prices / np.sqrt(packing.bundle_sizes),
    }
    return {f"{name} sd": values.std() / values.mean() for name, values in variants.items()}


def _compute_lp_features(packing: SetPacking, relaxation: Relaxation) -> dict[str, float]:
    fractions, bound = relaxation.fractions, relaxation.bound
    slack = np.minimum(fractions, 1 - fractions).clip(0)
    rounded_revenue = packing.auction.revenue(round_relaxation(packing, relaxation).winners)
    return {
        "log slack L1": math.log10(1 + slack.sum()),
        "slack L2": math.sqrt(slack @ slack),
        "slack max": slack.max(),
        "log fractional bids": math.log10(1 + np.count_nonzero(slack > 1e-6)),
        "log LP iterations": math.log10(1 + relaxation.iteration_count),
        "log LP winners": math.log10(1 + fractions.sum()),
        "largest share": fractions.max(),
        "share concentration": fractions**2 @ packing.prices / bound,
        "rounding gap": 1 - rounded_revenue / bound,
        "greedy gap": 1 - packing.auction.revenue(packing.allocate_greedily()) / bound,
        "top price / bound": packing.prices.max() / bound,
        "log shortfall": math.log10(1e-3 + relaxation.reduced_costs.clip(0).mean() / bound),
    }


def _compute_probe_features(packing: SetPacking, probe: "BranchAndBoundSearch") -> dict[str, float]:
    """Return the progress of `probe`, and the gap between its incumbent and the LP bound."""
    relaxation = probe.relaxation
    gap = max(1 - packing.auction.revenue(probe.get_result().winners) / relaxation.bound, 0)
    # A bid whose reduced cost exceeds the gap is in no better allocation, so solvers fix it to 0.
    is_candidate = relaxation.reduced_costs / relaxation.bound < gap - 1e-9
    return {
        "probe finished": probe.is_finished,
        "log probe nodes": math.log10(probe.node_count),
        "log undecided bids": math.log10(1 + probe.undecided_count),
        "log gap": math.log10(1e-3 + gap),
        "log gap in bids": math.log10(1e-2 + gap * relaxation.fractions.sum()),
        "log contenders": math.log10(1 + np.count_nonzero(is_candidate)),
        "log contenders' entries": math.log10(1 + packing.bundle_sizes[is_candidate].sum()),
    }
