"""Local play and verification: synchronous loops around the referee."""

import secrets
from collections.abc import Callable, Mapping, Sequence
from time import perf_counter
from typing import Any, NoReturn

from bidhall.agent import Agent
from bidhall.errors import AgentError, RecordError, RulesError, describe_failure
from bidhall.loader import AgentSpec, AnyAgent, check_plays, disambiguate_labels, load_agent
from bidhall.process.adapter import close_agent
from bidhall_games.base import get_game_type
from bidhall_games.record import Player, Record, translate_record_errors
from bidhall_games.referee import Referee


def play(
    game: str,
    agents: Sequence[AnyAgent | AgentSpec],
    seed: int | None = None,
    rules: Mapping[str, Any] | None = None,
    *,
    seats: int | None = None,
    roles: Sequence[str] | None = None,
) -> Record:
    """Play one `game` under `rules`, with `agents` seated in order, and return its record.

    An agent is an instance, or anything that `load_agent` accepts. With `seats`, the game's filler takes the
    remaining seats. `roles` fixes each seat's role. The same agents, `seed` and rules give the same game.
    Without a `seed`, a random one is used and stored in the record. The time of an agent's constructor and
    `start` counts towards its first turn, as on a server.

    Raises `RulesError` or `AgentError` for invalid arguments. An agent's exception propagates with a note of
    the seat and seed, and `sys.exit()` in an agent raises `AgentError`.
    """
    game_type = get_game_type(game)
    if isinstance(agents, str | type | Agent):
        raise AgentError("give a list of agents, one for each seat")
    if seats is not None:
        game_type.check_seats(seats)
        if seats < len(agents):
            raise RulesError(f"{len(agents)} agents do not fit in {seats} seats")
        agents = [*agents, *[game_type.filler] * (seats - len(agents))]
    elif len(agents) < game_type.seat_range.start:
        raise RulesError(
            f"{game} takes at least {game_type.seat_range.start} seats; "
            f"pass seats={game_type.usual_seats} to fill the rest with built-in agents"
        )
    instances = [agent for agent in agents if isinstance(agent, Agent)]
    if len(set(map(id, instances))) < len(instances):
        raise AgentError("one instance cannot hold two seats; make one for each, or pass its class")
    specs = {seat: agent for seat, agent in enumerate(agents) if not isinstance(agent, Agent)}
    labelled_factories = disambiguate_labels([load_agent(game, spec) for spec in specs.values()])
    factories = dict(zip(specs, labelled_factories, strict=True))
    prepared_seats = [_prepare_seat(game, factories.get(seat, agent)) for seat, agent in enumerate(agents)]
    seed = secrets.randbits(32) if seed is None else seed
    referee = Referee(game_type, [player for _, player in prepared_seats], seed, rules or {}, roles)
    _run_game(referee, [create_agent for create_agent, _ in prepared_seats], seed)
    return referee.record()


def create_player(game: str, agent: AnyAgent | AgentSpec) -> tuple[AnyAgent, Player]:
    """Return an instance of `agent` for `game`, and the `Player` that identifies it in a record."""
    create_agent, player = _prepare_seat(game, agent)
    return create_agent(), player


def raise_agent_failure(error: BaseException, method_name: str, context: str) -> NoReturn:
    """Raise `error` from an agent's `method_name` again, with `context` as a note.

    `SystemExit` becomes an `AgentError`, since it would end the program silently and with status 0.
    """
    cause = describe_failure(method_name, error)
    if not isinstance(error, SystemExit):
        error.add_note(f"{cause}. {context}")
        raise error
    failure = AgentError(cause)
    failure.add_note(context)
    raise failure.with_traceback(error.__traceback__) from None


def _prepare_seat(game: str, agent: AnyAgent | AgentSpec) -> tuple[Callable[[], AnyAgent], Player]:
    if isinstance(agent, Agent):
        check_plays(type(agent), game)
        return lambda: agent, Player(type(agent).__name__, type(agent).__name__)
    factory = load_agent(game, agent)
    return factory, Player(factory.name, factory.name, factory.sha256)


def _run_game(referee: Referee, factories: Sequence[Callable[[], AnyAgent]], seed: int) -> None:
    agents: list[AnyAgent] = []
    startup_seconds: dict[int, float] = {}
    seat = 0
    method_name: str | None = None  # None while the engine runs
    try:
        for seat, factory in enumerate(factories):
            method_name, start_time = "__init__", perf_counter()
            agents.append(factory())
            method_name = "start"
            agents[seat].start(referee.setups[seat])
            startup_seconds[seat] = perf_counter() - start_time
        while referee.turns:
            for seat, turn in referee.turns.items():
                method_name, start_time = "act", perf_counter() - startup_seconds.pop(seat, 0.0)
                action = agents[seat].act(turn)
                if fault := referee.submit_action(seat, action, perf_counter() - start_time):
                    method_name = "refused"
                    agents[seat].refused(fault.message)
            method_name = None
            referee.close_turn()
        method_name = "finish"
        for seat, agent in enumerate(agents):
            agent.finish(referee.result(seat))
    except (Exception, SystemExit) as error:
        location = f"{referee.game_type.messages.turn_name} {referee.turn}, with seed {seed}"
        if method_name is None:
            error.add_note(f"This was {location}.")
            raise
        raise_agent_failure(
            error, method_name, f"This was seat {seat} ({referee.players[seat].name}), {location}."
        )
    finally:
        for agent in agents:
            close_agent(agent)


def verify(record: Record) -> list[str]:
    """Replay the actions of `record`, and return the names of the fields that differ: none if it is valid.

    Raises `RecordError` if another version of the engine played it.
    """
    game_type = get_game_type(record.game)
    if record.engine != game_type.version:
        raise RecordError(
            f"version {record.engine} of the {record.game} engine played this game, and this is version "
            f"{game_type.version}; the record still opens, but only that version can play it again"
        )
    referee = Referee(
        game_type, record.players, record.seed, record.rules, record.roles if record.roles_pinned else None
    )
    try:
        recorded_actions = record.actions()
    except RecordError:
        return ["actions"]
    for actions in recorded_actions:
        if not referee.turns or not actions.keys() <= referee.waiting:
            return ["actions"]
        for seat, action in actions.items():
            referee.submit_action(seat, action)
        referee.close_turn()
    if referee.turns or referee.faults:
        return ["actions"]
    referee.faults = record.faults  # replaying cannot reproduce why a turn was missed
    replayed = referee.record()
    with translate_record_errors():
        return record.list_differences(replayed)
