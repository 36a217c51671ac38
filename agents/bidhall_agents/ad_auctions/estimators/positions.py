"""Inferring the initial ranking and each seat's dropout time from the mean positions."""

from dataclasses import dataclass

import numpy as np

from bidhall.ad_auctions import Setup
from bidhall_agents.ad_auctions.estimators.beam_search import search_hypotheses
from bidhall_agents.ad_auctions.estimators.report_arrays import Flags, Ints, ReportArrays
from bidhall_agents.ad_auctions.value import Floats

MAX_SAMPLE = 20
"""The largest position sample for which each sampled search is a separate step."""
DROPOUT_GRID = np.concatenate([[0], np.geomspace(0.001, 0.1, 8)[:-1], np.linspace(0.1, 1, 13)])
"""The candidate dropout times otherwise. They are denser at the start of the day, where probes end."""
DROPOUT_PROBABILITY = 0.45
"""The prior probability that a rival drops out of a query's auction."""
_LOG_SEARCH_DEVIATION = 0.5
"""The standard deviation of the logarithm of a query's searches around that of an average game."""
_WHOLE_DAY_ODDS = 4.0
_IMPOSSIBLE_COST = 100.0


@dataclass(frozen=True)
class Ranking:
    """The inferences from one day's positions. Arrays are by query."""

    ranks: Floats
    """By query and seat, 0 being the top.

    It is infinite if the seat was not shown, and NaN if not sampled.
    """
    stays: Floats
    """By query and seat: the share of the day before the seat dropped out; NaN if it was not shown."""
    vacant: Flags
    """Whether a slot was empty, which implies that every seat not shown bid below the reserve."""
    searches: Floats
    """The query's searches, from this seat's impressions and share of the day; NaN if they are unknown."""
    search_variance: Floats
    """The variance of the logarithm of `searches`."""


def analyse_positions(setup: Setup, report_arrays: ReportArrays, mean_searches: Floats) -> Ranking:
    """Return the ranking that the positions in `report_arrays` imply, given the prior `mean_searches`.

    The ranks come from the best hypothesis, and the other fields are posterior means. A small sample is
    fitted exactly, with one step for each sampled search. Other means are fitted on `DROPOUT_GRID`.
    """
    rules, own_seat, sample_size = setup.rules, setup.seat, setup.rules.position_sample
    if 0 < sample_size <= MAX_SAMPLE:
        edges, blur, noise = np.linspace(0, 1, sample_size + 1), 0.0, 0.005
    else:
        edges, blur, noise = DROPOUT_GRID, 0.3, 0.01 + (0.3 / sample_size**0.5 if sample_size else 0.0)
    step_count = len(edges) - 1
    duration_costs = _build_duration_costs(report_arrays, own_seat, step_count)
    if blur:
        # Without a prior on this seat's dropout time, too many hypotheses would fit equally well.
        gaps = np.log(edges[1:] * (mean_searches[:, None] + 1) / (report_arrays.impressions[:, None] + 1))
        prior_cost = np.minimum(np.where(gaps < 0, 1, 0.3) * gaps**2, 6)
        duration_costs[:, own_seat, 1:] += report_arrays.limited[:, None] * prior_cost
    costs, ranks, durations = search_hypotheses(
        report_arrays.positions, duration_costs, np.diff(edges), rules.slots, blur, noise
    )
    finisher_counts = (durations == step_count).sum(axis=2)
    costs += _IMPOSSIBLE_COST * (finisher_counts == 0)
    weights = np.exp(costs.min(axis=1, keepdims=True) - costs)
    weights /= weights.sum(axis=1, keepdims=True)

    # This seat is first shown once fewer than `slots` higher seats remain.
    higher_durations = np.sort(durations * (ranks < ranks[:, :, own_seat, None]), axis=2)
    entry_time = edges[higher_durations[:, :, -rules.slots]] if setup.seats > rules.slots else 0.0
    log_shares = np.log(np.maximum(edges[durations[:, :, own_seat]] - entry_time, edges[1] / 2))
    share = np.exp((weights * log_shares).sum(axis=1))
    log_variance = (weights * (log_shares - np.log(share)[:, None]) ** 2).sum(axis=1)
    log_variance += np.maximum(1 - share + report_arrays.limited / step_count, 0) / (
        share * sample_size if sample_size else 25
    )
    sampled, shown = ~np.isnan(report_arrays.positions), report_arrays.shown
    searches = np.where(sampled[:, own_seat], report_arrays.impressions / share, np.nan)

    # Positions cover only the searches that showed an ad. If this seat dropped out, all seats may have.
    ratio = np.where(report_arrays.limited & sampled[:, own_seat], searches / (mean_searches + 1), 1.0)
    total_variance = log_variance + _LOG_SEARCH_DEVIATION**2
    odds = np.exp(-(np.log(ratio) ** 2) / (2 * total_variance)) * _WHOLE_DAY_ODDS / np.sqrt(total_variance)
    was_last_active = (weights * (finisher_counts == (durations[:, :, own_seat] == step_count))).sum(
        axis=1
    ) > 0.5
    whole_day = np.where(
        report_arrays.limited & sampled[:, own_seat], ~was_last_active * odds / (1 + odds), 1.0
    )
    covered = whole_day + (1 - whole_day) * ratio.clip(max=1)
    mean_stays = np.where(sampled, np.einsum("qe,qes->qs", weights, edges[durations]), edges[1] / 3)
    became_vacant = (weights * (finisher_counts < rules.slots)).sum(axis=1) > 0.95
    return Ranking(
        _complete_ranks(setup, report_arrays, ranks[np.arange(len(ranks)), costs.argmin(axis=1)]),
        np.where(shown, mean_stays * covered[:, None], np.nan),
        (shown.sum(axis=1) < rules.slots) | became_vacant,
        np.where(whole_day > 0.5, searches, np.nan),
        log_variance + (1 - whole_day) * _LOG_SEARCH_DEVIATION**2,
    )


def _complete_ranks(setup: Setup, report_arrays: ReportArrays, ranks: Ints) -> Floats:
    own_seat, sampled, shown = setup.seat, ~np.isnan(report_arrays.positions), report_arrays.shown
    order = np.where(sampled, ranks, np.where(shown, np.nan, np.inf))
    # Seats that held only the last slot cannot be distinguished, so they share a rank.
    last = report_arrays.positions == setup.rules.slots
    order = np.where(last, (ranks * last).max(axis=1, keepdims=True), order)
    # This seat's exact position is reported even if it had too few impressions to be sampled.
    is_unsampled = shown[:, own_seat] & ~sampled[:, own_seat]
    order[is_unsampled, own_seat] = np.where(
        report_arrays.limited, np.ceil(report_arrays.position) - 1.5, setup.seats
    )[is_unsampled]
    return order


def _build_duration_costs(report_arrays: ReportArrays, own_seat: int, step_count: int) -> Floats:
    """Return the prior costs by query, seat and duration. Whether `own_seat` reached a limit is known."""
    costs = np.full(
        (*report_arrays.positions.shape, step_count + 1), -np.log(DROPOUT_PROBABILITY / step_count)
    )
    costs[:, :, step_count] = -np.log(1 - DROPOUT_PROBABILITY)
    costs[:, own_seat, :step_count] = _IMPOSSIBLE_COST * ~report_arrays.limited[:, None]
    costs[:, own_seat, step_count] = 0.0
    return costs
