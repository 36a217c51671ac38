"""Conversion of a pacing record to tidy tables."""

import numpy as np

from bidhall.pacing import Rules
from bidhall_games.pacing.days import Floats, compute_typical_traffic
from bidhall_games.pacing.history import PacingHistory
from bidhall_games.record import Record
from bidhall_games.tables import Column, Table


def build_tables(record: Record, rules: Rules) -> dict[str, Table]:
    """Return the tables of `record`, a game that was played under `rules`."""
    history = PacingHistory(**record.history)
    seats = np.arange(len(record.players))
    totals = history.compute_totals()
    share_of_bound, straying = totals.pop("share_of_bound"), totals.pop("straying")
    campaign_columns: dict[str, Column] = {
        "seat": seats,
        "score": record.scores,
        **totals,
        "cost_per_click": _compute_ratio(totals["spend"], totals["clicks"]),
    }
    optimum_columns: dict[str, Column] = {
        "seat": seats,
        "bound": history.hindsight[:, 0],
        "share_of_bound": share_of_bound,
        "best_bid": history.hindsight[:, 1],
        "straying": straying,
    }
    return {
        "slots": Table("Each campaign's slots", _build_slot_columns(history), "seat"),
        "campaigns": Table("Each campaign's day", campaign_columns, "seat"),
        "hindsight": Table("Offline optimum", optimum_columns, "nobody"),
        "usual": Table(
            "A typical day",
            _build_traffic_columns(rules.auctions * compute_typical_traffic(rules), rules),
            "all",
        ),
        "market": Table("The day's market", _build_market_columns(history, rules), "nobody"),
        "instance": Table(
            "Hidden values", {name: [value] for name, value in record.instance.items()}, "nobody"
        ),
    }


def _build_slot_columns(history: PacingHistory) -> dict[str, Column]:
    slot, seat = np.indices(history.bids.shape)
    impressions, clicks, expected_clicks = history.bought.transpose(2, 0, 1)
    spend = history.left[:-1] - history.left[1:]
    columns = {
        "slot": slot,
        "seat": seat,
        "answered": history.answered,
        "bid": history.bids,
        "rate": history.rates,
        "jump": history.jumps,
        "impressions": impressions.astype(int),
        "clicks": clicks.astype(int),
        "expected_clicks": expected_clicks,
        "spend": spend,
        "cost_per_expected_click": _compute_ratio(spend, expected_clicks),
        "budget_left": history.left[1:],
        "total_clicks": clicks.cumsum(axis=0).astype(int),
        "total_expected_clicks": expected_clicks.cumsum(axis=0),
        "total_spend": history.left[0] - history.left[1:],
    }
    return {name: values.ravel() for name, values in columns.items()}


def _build_traffic_columns(auctions: Floats, rules: Rules) -> dict[str, Column]:
    """Return the columns for `auctions` per slot, and for a budget that is spent in proportion to them."""
    budget_left = rules.budget * (1 - _compute_ratio(auctions.cumsum(), auctions.sum())).clip(min=0)
    return {"slot": np.arange(rules.slots), "auctions": auctions, "budget_left": budget_left}


def _build_market_columns(history: PacingHistory, rules: Rules) -> dict[str, Column]:
    auctions = history.auctions.astype(float)
    return _build_traffic_columns(auctions, rules) | {
        "auctions": history.auctions,
        "mean_price": _compute_ratio(history.market_cost, auctions),
        "best_bid": np.full(rules.slots, history.hindsight[:, 1].mean()),
    }


def _compute_ratio(numerator: Floats, denominator: Floats | float) -> Floats:
    """Return `numerator` / `denominator`, with NaN where `denominator` is not positive."""
    return np.asarray(
        np.divide(numerator, denominator, out=np.full(numerator.shape, np.nan), where=denominator > 0)
    )
