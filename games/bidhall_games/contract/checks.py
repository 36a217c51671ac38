"""The ten checks of the contract. Each raises `AssertionError` if the game violates it."""

import importlib
from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from bidhall.errors import ActionError, RulesError
from bidhall.loader import load_agent
from bidhall_games.charts import Chart
from bidhall_games.contract.harness import SEED, GameUnderTest, assert_raises, assert_true
from bidhall_games.contract.traversal import find_distinctive_floats, iter_mutable_containers
from bidhall_games.record import Record
from bidhall_games.referee import Referee
from bidhall_games.runner import verify
from bidhall_games.tables import Table, filter_visible_tables

INVALID_ACTIONS: tuple[object, ...] = (None, 7, "accept", float("nan"), {"no such field": 1}, [[]], object())


def agents_can_play(game: GameUnderTest) -> None:
    """Check that no action is refused, each seat receives its index and the scores, and the starter loads."""
    record = game.baseline.record
    assert_true(not record.faults, f"actions were refused: {record.faults[:1]}")
    assert_true(np.isfinite(record.scores).all(), f"the scores are {record.scores}, which are not all finite")
    for seat, (setup, *_, result) in enumerate(game.baseline.messages_by_seat):
        assert_true(
            setup.seat == seat and type(setup.seed) is int,
            f"the setup of seat {seat} must have seat={seat} and a seed of type int",
        )
        assert_true(
            list(result.scores) == record.scores,
            f"the result of seat {seat} has the scores {result.scores}, and the record has {record.scores}",
        )
    starter = importlib.import_module(game.game_type.messages.starter)
    load_agent(game.game_type.name, str(starter.__file__))


def a_seed_repeats_a_game(game: GameUnderTest) -> None:
    """Check that the same seed gives the same record, and that replaying the record's actions does too."""
    game.assert_matches_baseline(game.play_game().record, "with the same seed")
    differences = verify(game.baseline.record)
    assert_true(not differences, f"verify finds differences in {', '.join(differences)}")


def a_record_survives_its_file(game: GameUnderTest) -> None:
    """Check that a record that was saved and loaded passes `verify` and gives the same tables."""
    record = game.baseline.record
    loaded = Record.from_bytes(record.to_bytes())
    game.assert_matches_baseline(loaded, "after saving and loading")
    assert_true(not verify(loaded), "after saving and loading, the record does not verify")
    assert_true(
        _to_lists(game.game_type.tables(loaded)) == _to_lists(game.game_type.tables(record)),
        "after saving and loading, the record gives different tables",
    )
    record.to_json()


def messages_survive_json(game: GameUnderTest) -> None:
    """Check that every message and action is unchanged by JSON encoding and decoding."""
    messages = game.game_type.messages
    for setup, *turns, result in game.baseline.messages_by_seat:
        _assert_json_round_trip(setup, messages.setup)
        _assert_json_round_trip(result, messages.result)
        for turn in turns:
            _assert_json_round_trip(turn, messages.turn)

    def submit_as_json(referee: Referee, seat: int, action: object) -> None:
        checked_action = messages.check(action, referee.setups[seat], referee.turns[seat])
        referee.submit_action(seat, messages.decode_action(msgspec.json.encode(checked_action)))

    record = game.play_game(submit_action=submit_as_json).record
    game.assert_matches_baseline(record, "with actions sent as JSON")


def secrets_stay_hidden(game: GameUnderTest) -> None:
    """Check that no seat receives the seed, or a random number that is absent from the tables it may see.

    A random number is a float with many digits, in the instance or the tables, that changes with the seed.
    """
    record, other_record = game.baseline.record, game.play_game(SEED - 1).record
    tables, other_tables = game.game_type.tables(record), game.game_type.tables(other_record)
    constants = find_distinctive_floats([other_record.instance, _to_lists(other_tables)])
    in_tables = find_distinctive_floats(_to_lists(tables)) - constants
    only_in_instance = find_distinctive_floats(record.instance) - constants - in_tables
    messages_by_seat = game.baseline.messages_by_seat
    received = [find_distinctive_floats(msgspec.to_builtins(messages)) for messages in messages_by_seat]
    for seat, messages in enumerate(messages_by_seat):
        assert_true(str(SEED).encode() not in msgspec.json.encode(messages), f"seat {seat} is sent the seed")
        assert_true(
            messages[0].seed not in (SEED % 2**32, SEED % 2**64),
            f"the setup of seat {seat} has the low bits of the game's seed; use seating.agent_seed(seat)",
        )
        # A number that is in no table may be private to one seat, but not to two.
        received_by_others = only_in_instance & set().union(*received[:seat])
        allowed = find_distinctive_floats([record.scores, _to_lists(filter_visible_tables(tables, seat))])
        if leaked := (in_tables | received_by_others) & (received[seat] - allowed):
            raise AssertionError(
                f"seat {seat} is sent the hidden value {min(leaked)}; if the seat may know it, add it to a "
                'table whose known_to is "seat" or "all"'
            )


def messages_are_not_shared(game: GameUnderTest) -> None:
    """Check that an agent that mutates its messages affects neither the game nor another seat."""
    seats_by_container_id: dict[int, int] = {}
    for seat, messages in enumerate(game.baseline.messages_by_seat):
        for container in iter_mutable_containers(tuple(messages)):
            owner = seats_by_container_id.setdefault(id(container), seat)
            assert_true(owner == seat, f"two seats share a {type(container).__name__}")
    record = game.baseline.record
    referee = Referee(game.game_type, record.players, SEED, game.rules)
    for actions in record.actions():
        for seat, action in actions.items():
            referee.submit_action(seat, action)
        for container in list(iter_mutable_containers(tuple(referee.turns.values()))):
            container.clear()
        referee.close_turn()
    game.assert_matches_baseline(referee.record(), "when agents clear the lists and dicts of their turns")


def faults_are_survivable(game: GameUnderTest) -> None:
    """Check that a game with missed turns and invalid actions ends with finite scores and passes `verify`."""

    def submit_invalid_action(referee: Referee, seat: int, action: object) -> None:
        for invalid_action in INVALID_ACTIONS:
            with assert_raises(ActionError, f"check accepts {invalid_action!r} as an action"):
                game.game_type.messages.check(invalid_action, referee.setups[seat], referee.turns[seat])
        referee.submit_action(seat, None)

    def forfeit_every_turn(referee: Referee, seat: int, action: object) -> None:
        referee.forfeit_turn(seat, "late", "no answer came")

    def forfeit_every_third_turn(referee: Referee, seat: int, action: object) -> None:
        if (referee.turn + seat) % 3 == 1:
            forfeit_every_turn(referee, seat, action)
        else:
            referee.submit_action(seat, action)

    for submit_action in (submit_invalid_action, forfeit_every_turn, forfeit_every_third_turn):
        record = game.play_game(submit_action=submit_action).record
        assert_true(np.isfinite(record.scores).all(), f"after faults the scores are {record.scores}")
        assert_true(not verify(Record.from_bytes(record.to_bytes())), "a game with faults does not verify")
        _assert_valid_tables(game.game_type.tables(record))


def tables_are_tidy(game: GameUnderTest) -> None:
    """Check that tables are rectangular and hold scalars, and that the replay's tables and columns exist."""
    tables = game.game_type.tables(game.baseline.record)
    _assert_valid_tables(tables)
    for section in game.game_type.replay():
        references: list[tuple[str, tuple[str | None, ...]]] = []
        for item in section.items:
            if isinstance(item, Chart):
                references += [(series.table, (series.x, series.y, series.by)) for series in item.series]
            else:
                references.append((item.table, ()))
        for name, columns in references:
            assert_true(name in tables, f"{section.title} uses a table {name!r}, which does not exist")
            for column in filter(None, columns):
                assert_true(column in tables[name].columns, f"the table {name!r} has no column {column!r}")
        if section.choose:
            has_column = any(section.choose in tables[name].columns for name, _ in references)
            assert_true(has_column, f"no table of {section.title} has a column {section.choose!r}")


def roles_are_honoured(game: GameUnderTest) -> None:
    """Check that the game assigns the roles that it declares, in the order of `seating.roles` if given."""
    seat_count = len(game.agents)
    roles = list(game.game_type.roles(game.game_type.parse_rules(game.rules, seat_count), seat_count))
    if not roles:
        return
    assigned_roles = game.baseline.record.roles
    assert_true(
        sorted(assigned_roles) == sorted(roles),
        f"the game declares the roles {roles}, and assigned {assigned_roles}",
    )
    for pinned_roles in (roles, roles[1:] + roles[:1]):
        record = game.play_game(roles=pinned_roles).record
        assert_true(
            record.roles == pinned_roles,
            f"the roles {pinned_roles} were pinned, and the game assigned {record.roles}",
        )
    assert_true(not verify(record), "a game with pinned roles does not verify")


def unknown_rules_are_refused(game: GameUnderTest) -> None:
    """Check that an unknown key in the rules raises a `RulesError` that names it."""
    message = "parse_rules must raise a RulesError that names the unknown key 'no_such_rule'"
    with assert_raises(RulesError, message, containing="no_such_rule"):
        game.game_type.parse_rules(game.rules | {"no_such_rule": 1}, len(game.agents))


def _assert_json_round_trip(message: object, message_type: type) -> None:
    name = message_type.__name__
    try:
        decoded: object = msgspec.json.decode(msgspec.json.encode(message), type=message_type)
    except (TypeError, msgspec.ValidationError) as error:
        raise AssertionError(f"a {name} cannot be encoded as JSON and decoded: {error}") from None
    assert_true(decoded == message, f"JSON changes a {name}; look for NaN, or a list in a tuple's field")


def _assert_valid_tables(tables: Mapping[str, Table]) -> None:
    assert_true(tables, "the game has no tables")
    for name, table in tables.items():
        assert_true(
            table.known_to != "seat" or "seat" in table.columns, f"the table {name!r} needs a seat column"
        )
        for column, values in table.to_lists().items():
            assert_true(
                len(values) == len(table), f"{name}.{column} has {len(values)} rows, not {len(table)}"
            )
            invalid_types = set(map(type, values)) - {bool, int, float, str, type(None)}
            assert_true(
                not invalid_types, f"{name}.{column} holds {invalid_types}, not numbers, booleans and text"
            )


def _to_lists(tables: Mapping[str, Table]) -> dict[str, dict[str, list[Any]]]:
    return {name: table.to_lists() for name, table in tables.items()}
