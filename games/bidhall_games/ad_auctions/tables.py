"""Converting a record to tidy tables."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bidhall.ad_auctions import ADS, PRODUCTS, QUERIES, STATES, Rules
from bidhall.ad_auctions.formulas import capacity_discount, weight
from bidhall_games.ad_auctions.history import History
from bidhall_games.ad_auctions.instance import LEVELS
from bidhall_games.ad_auctions.market import NO_CUTOFF, count_searches
from bidhall_games.ad_auctions.users import GROUP_TO_STATE
from bidhall_games.record import Record
from bidhall_games.tables import Table

Array = NDArray[Any]


def make_tables(record: Record, rules: Rules) -> dict[str, Table]:
    """Return the tables of `record`: first those that seats can see, and then the hidden ones."""
    history = History.from_arrays(record.history)
    capacities = np.array([seat["capacity"] for seat in record.instance["advertisers"]])
    return {
        "days": _build_days_table(history),
        "accounts": _build_accounts_table(history, rules, capacities),
        "queries": _build_queries_table(history),
        "rivals": _build_rivals_table(history),
        "advertisers": _build_advertisers_table(record),
        "announced": _build_announced_table(record),
        "auctions": _build_auctions_table(history, record),
        "reserves": _build_reserves_table(history, record),
        "losses": _build_losses_table(history, rules, capacities),
        "users": _build_users_table(history),
        "markets": _build_markets_table(record),
        "effects": _build_effects_table(record),
    }


def _build_days_table(history: History) -> Table:
    offers, metrics = history.offers, history.metrics
    columns = {
        "bid": offers["bid"],
        "ad": np.take(ADS, offers["ad"]),
        "limit": _replace_infinity_with_nan(offers["limit"]),
        **{name: metrics[name] for name in ("impressions", "promoted_impressions", "clicks", "cost")},
        **{name: metrics[name] for name in ("conversions", "revenue")},
        "profit": metrics["revenue"] - metrics["cost"],
        "position": _compute_ratio(metrics["position_sum"], metrics["impressions"]),
        "price_per_click": _compute_ratio(metrics["cost"], metrics["clicks"]),
    }
    return Table(
        "Each seat's bids and reports", _flatten_columns(columns, day=None, seat=None, query=QUERIES), "seat"
    )


def _build_accounts_table(history: History, rules: Rules, capacities: Array) -> Table:
    accounts = history.accounts
    revenue, cost = history.metrics["revenue"].sum(axis=2), history.metrics["cost"].sum(axis=2)
    columns = {
        "total_limit": _replace_infinity_with_nan(accounts["limit"]),
        "revenue": revenue,
        "cost": cost,
        "profit": revenue - cost,
        "balance": accounts["balance"],
        "sales": accounts["sales"],
        "window_sales": accounts["window_sales"],
        "capacity": capacities,
        "discount": capacity_discount(accounts["window_sales"], capacities, rules.discount_rate),
    }
    return Table(
        "Each seat's profit and sales by day", _flatten_columns(columns, day=None, seat=None), "seat"
    )


def _build_queries_table(history: History) -> Table:
    totals = {
        name: history.metrics[name].sum(axis=0) for name in ("clicks", "cost", "conversions", "revenue")
    }
    totals["profit"] = totals["revenue"] - totals["cost"]
    totals["profit_per_sale"] = _compute_ratio(totals["profit"], totals["conversions"])
    return Table("Each seat's profit by query", _flatten_columns(totals, seat=None, query=QUERIES), "seat")


def _build_rivals_table(history: History) -> Table:
    metrics = history.metrics
    columns = {
        "ad": np.take(ADS, history.offers["ad"]),
        "sampled_position": _compute_ratio(metrics["sampled_position_sum"], metrics["sampled"]),
    }
    shown = metrics["impressions"].ravel() > 0
    grid = _flatten_columns(columns, day=None, seat=None, query=QUERIES)
    return Table(
        "Public ads and sampled positions", {name: values[shown] for name, values in grid.items()}, "all"
    )


def _build_advertisers_table(record: Record) -> Table:
    seats = record.instance["advertisers"]
    columns = {
        name: np.array([seat[name] for seat in seats]) for name in ("capacity", "manufacturer", "component")
    }
    return Table("Capacities and specialties", _flatten_columns(columns, seat=None), "seat")


def _build_announced_table(record: Record) -> Table:
    columns = {name: [record.instance[name]] for name in ("squashing", "promoted_slots")}
    return Table("Public parameters", columns, "all")


def _build_auctions_table(history: History, record: Record) -> Table:
    searches = count_searches(history.users)[:, None, :]
    cutoff = history.metrics["cutoff"]
    columns = {
        "score": history.offers["bid"] * weight(_get_effects(record), record.instance["squashing"]),
        "searches": searches,
        "cut_off_at": np.where(cutoff == NO_CUTOFF, np.nan, _compute_ratio(cutoff, searches)),
    }
    return Table(
        "Scores and spend limit cutoffs",
        _flatten_columns(columns, day=None, seat=None, query=QUERIES),
        "nobody",
    )


def _build_reserves_table(history: History, record: Record) -> Table:
    shape = len(history.accounts), len(QUERIES)
    columns = {name: np.broadcast_to(values, shape) for name, values in _get_reserves(record).items()}
    return Table(
        "The reserves in force each day", _flatten_columns(columns, day=None, query=QUERIES), "nobody"
    )


def _build_losses_table(history: History, rules: Rules, capacities: Array) -> Table:
    accounts, revenue, cost = history.accounts, history.metrics["revenue"], history.metrics["cost"]
    # Without the discount, the same revenue would have needed fewer clicks, in proportion to the missed
    # share.
    missed_share = _compute_ratio(
        accounts["missed_revenue"], accounts["missed_revenue"] + revenue.sum(axis=2)
    )
    # A sale uses capacity on every day of the window. If a seat made no profit, its unused capacity is
    # valued at the other seats' profit per sale.
    unused_capacity = np.maximum(capacities - accounts["window_sales"], 0).sum(axis=0) / rules.capacity_window
    profit, sales = np.maximum(accounts["balance"][-1], 0), accounts["sales"].sum(axis=0)
    margin = np.where(
        profit > 0, _compute_ratio(profit, sales), profit.sum() / max(sales[profit > 0].sum(), 1)
    )
    losses = {
        "overselling": np.nansum(missed_share * cost.sum(axis=2), axis=0),
        "unused capacity": unused_capacity * margin,
        "clicks that cost more than they earned": np.maximum(cost - revenue, 0).sum(axis=(0, 2)),
    }
    columns = {"lost": np.column_stack(list(losses.values()))}
    return Table(
        "Each seat's losses by cause", _flatten_columns(columns, seat=None, cause=tuple(losses)), "nobody"
    )


def _build_users_table(history: History) -> Table:
    by_state = history.users @ GROUP_TO_STATE
    columns = {state: by_state[:, :, index] for index, state in enumerate(STATES)}
    columns["burst"] = history.bursts
    columns["IS_at_burst"] = np.where(history.bursts, columns["IS"], np.nan)
    return Table(
        "Users by state at the start of each day",
        _flatten_columns(columns, day=None, product=PRODUCTS),
        "nobody",
    )


def _build_markets_table(record: Record) -> Table:
    columns = _get_reserves(record)
    columns["continuation"] = np.array([record.instance["continuation"][query] for query in QUERIES])
    return Table("Each query's hidden parameters", _flatten_columns(columns, query=QUERIES), "nobody")


def _build_effects_table(record: Record) -> Table:
    columns = {"effect": _get_effects(record)}
    return Table("Each seat's hidden effects", _flatten_columns(columns, seat=None, query=QUERIES), "nobody")


def _get_reserves(record: Record) -> dict[str, Array]:
    return {name: np.take(record.instance[name], LEVELS) for name in ("regular_reserve", "promoted_reserve")}


def _get_effects(record: Record) -> Array:
    return np.array([[seat["effect"][query] for query in QUERIES] for seat in record.instance["advertisers"]])


def _flatten_columns(columns: dict[str, Array], **axes: tuple[str, ...] | None) -> dict[str, Array]:
    """Flatten `columns` to one row per cell, with a key column of labels or indices for each of `axes`."""
    arrays = np.broadcast_arrays(*columns.values())
    keys = {
        name: index if labels is None else np.take(labels, index)
        for (name, labels), index in zip(axes.items(), np.indices(arrays[0].shape), strict=True)
    }
    return {name: values.ravel() for name, values in (keys | dict(zip(columns, arrays, strict=True))).items()}


def _compute_ratio(amounts: Array, counts: Array) -> Array:
    """Return `amounts / counts`, with NaN where the count is 0."""
    ratios: Array = amounts / np.where(counts > 0, counts, np.nan)
    return ratios


def _replace_infinity_with_nan(limits: Array) -> Array:
    return np.where(np.isinf(limits), np.nan, limits)
