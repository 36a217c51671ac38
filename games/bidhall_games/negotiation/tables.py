"""The tables of a negotiation record. Utilities are undiscounted; only scores include the discount."""

from collections.abc import Sequence

import numpy as np

from bidhall_games.negotiation.history import SIDES, NegotiationHistory
from bidhall_games.negotiation.scenario import Scenario
from bidhall_games.record import Record
from bidhall_games.tables import Column, Table
from bidhall_theory.pareto import Floats, ParetoFront

MAX_FRONT_POINTS = 1000
"""The maximum number of rows in the table of the Pareto front."""
_LAST_ACTION_BY_ENDING = {"deal": "accept", "walked away": "walk away", "missed turn": "none"}


def build_tables(record: Record, scenario: Scenario, history: NegotiationHistory) -> dict[str, Table]:
    """Return the tables of `record`: first those that seats may see, and then the hidden ones."""
    front, utilities = scenario.compute_front(), scenario.compute_utilities(history.offers)
    offer_labels = _format_outcomes(scenario.decode_outcomes(history.offers))
    offer_turns = np.arange(len(offer_labels))
    offer_columns = {"turn": offer_turns, "seat": history.get_turn_seats()[: len(offer_labels)]}
    deal_rows = slice(-1, None) if history.ending == "deal" else slice(0)
    deal_columns = {"turn": offer_turns[deal_rows] + 1} | _split_by_side(utilities[deal_rows])
    points = _build_points_table(scenario, front)
    return {
        "turns": _build_turns_table(history, offer_labels, utilities),
        "ending": _build_ending_table(history, "".join(offer_labels[deal_rows])),
        "sides": _build_sides_table(record, scenario),
        "preferences": _build_preferences_table(scenario, history.opener),
        "offers": Table("Utilities of the offers", offer_columns | _split_by_side(utilities), "nobody"),
        "deal": Table("The deal", deal_columns, "nobody"),
        "points": points,
        "nash": points.where("point", "Nash"),
        "front": _build_front_table(scenario, front),
    }


def _build_turns_table(history: NegotiationHistory, offer_labels: list[str], utilities: Floats) -> Table:
    turn_count = history.turn_count
    turns = np.arange(turn_count)
    # Turn t receives offer t - 1 and makes offer t. The padding at both ends represents no offer.
    padded_utilities = np.pad(utilities, ((1, 1), (0, 0)), constant_values=np.nan)
    padded_labels = [None, *offer_labels, None]
    columns: dict[str, Column] = {
        "turn": turns,
        "round": turns // 2,
        "time": turns / (2 * history.rounds - 1),
        "seat": history.get_turn_seats(),
        "received": padded_labels[:turn_count],
        "received_utility": padded_utilities[turns, turns % 2],
        "action": [*["offer"] * len(offer_labels), _LAST_ACTION_BY_ENDING.get(history.ending)][:turn_count],
        "offered": padded_labels[1 : turn_count + 1],
        "offered_utility": padded_utilities[turns + 1, turns % 2],
    }
    return Table("Turns", columns, "seat")


def _build_ending_table(history: NegotiationHistory, deal_label: str) -> Table:
    row = {
        "ending": history.ending,
        "time": (history.turn_count - 1) / (2 * history.rounds - 1),
        "seat": int(history.get_turn_seats()[-1]),
        "deal": deal_label or None,
    }
    return Table("Ending", {name: [value] for name, value in row.items()}, "all")


def _build_sides_table(record: Record, scenario: Scenario) -> Table:
    profiles = [scenario.profiles[0 if role == SIDES[0] else 1] for role in record.roles]
    columns: dict[str, Column] = {
        "seat": [0, 1],
        "side": record.roles,
        "profile": [profile.name or None for profile in profiles],
        "reservation": [profile.reservation for profile in profiles],
        "discount": [profile.discount for profile in profiles],
    }
    return Table("Sides", columns, "seat")


def _build_preferences_table(scenario: Scenario, opening_seat: int) -> Table:
    profile_by_seat = scenario.profiles if opening_seat == 0 else scenario.profiles[::-1]
    rows = [
        (seat, issue.name, weight, value, utility, weight * utility)
        for seat, profile in enumerate(profile_by_seat)
        for issue, weight, utilities in zip(scenario.issues, profile.weights, profile.utilities, strict=True)
        for value, utility in zip(issue.values, utilities, strict=True)
    ]
    column_names = ("seat", "issue", "weight", "value", "utility", "worth")
    return Table("Preferences", dict(zip(column_names, zip(*rows, strict=True), strict=True)), "seat")


def _build_points_table(scenario: Scenario, front: ParetoFront) -> Table:
    reservations = [profile.reservation for profile in scenario.profiles]
    rows = [front.find_nash_index(reservations), front.find_kalai_index(), front.find_max_welfare_index()]
    columns: dict[str, Column] = {
        "point": ["Nash", "Kalai", "largest sum"],
        **_split_by_side(front.utilities[rows]),
        "outcome": _format_outcomes(scenario.decode_outcomes(front.value_indices[rows])),
    }
    return Table("Bargaining solutions", columns, "nobody")


def _build_front_table(scenario: Scenario, front: ParetoFront) -> Table:
    point_count = len(front.utilities)
    rows = np.linspace(0, point_count - 1, min(point_count, MAX_FRONT_POINTS)).round().astype(int)
    labels = _format_outcomes(scenario.decode_outcomes(front.value_indices[rows]))
    return Table("Pareto front", _split_by_side(front.utilities[rows]) | {"outcome": labels}, "nobody")


def _split_by_side(utilities: Floats) -> dict[str, Column]:
    return {f"to_{side}": column for side, column in zip(SIDES, utilities.T, strict=True)}


def _format_outcomes(outcomes: Sequence[Sequence[str]]) -> list[str]:
    return [" · ".join(outcome) for outcome in outcomes]
