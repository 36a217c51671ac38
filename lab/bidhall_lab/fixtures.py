"""Run games as worker jobs: their specifications, their results and their failures."""

import gc
import shlex
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from itertools import tee
from typing import Any, NamedTuple, Self, TypeVar

from msgspec import Struct

from bidhall.loader import AgentFactory, AgentFile, AnyAgent
from bidhall.memory import Memory
from bidhall_games import Record, Referee
from bidhall_games.record import Player
from bidhall_games.schedule import create_solo_match
from bidhall_lab.arena import Arena
from bidhall_lab.errors import LabError
from bidhall_lab.guarded_play import play_guarded
from bidhall_lab.unloadable import UnloadableAgent
from bidhall_workers import Failure, Workers

MeasureT = TypeVar("MeasureT")
SEEDS_PER_RUN = 10**9
# The agents of a comparison request the same deal consecutively.
_create_cached_solo_match = lru_cache(1)(create_solo_match)


def derive_game_seed(seed: int, index: int) -> int:
    """Return the seed of game `index` in the run with `seed`. Runs with different seeds share no game.

    Raises `LabError` unless `seed` is from 0 to 2^32 - 1.
    """
    if not 0 <= seed < 2**32:
        raise LabError(f"seed must be an integer from 0 to 2^32 - 1, not {seed}")
    return seed * SEEDS_PER_RUN + index


@dataclass(frozen=True)
class Fixture:
    """Specifies one game. `agents`, and `roles` and `learners` if given, have one entry per seat."""

    arena: Arena
    agents: tuple[AgentFactory, ...]
    seed: int
    roles: tuple[str, ...] = ()
    learners: tuple[Hashable | None, ...] = ()
    """For `play_series`, the key of each seat's `Memory`. With `None`, it starts empty and is discarded."""

    @classmethod
    def solo(cls, arena: Arena, agent: AgentFactory, seed: int, index: int) -> tuple[Self, int]:
        """Return game `index` of the run with `seed` for `agent` against house agents, and the agent's seat.

        The seed, seat and role do not depend on `agent`.
        """
        game_seed = derive_game_seed(seed, index)
        match = _create_cached_solo_match(index, arena.seats, arena.roles, seed)
        agents = arena.fill([None if occupant is None else agent for occupant in match.entrants])
        return cls(arena, agents, game_seed, match.roles), match.entrants.index(0)

    def play(self) -> Record:
        """Play the game in this process. An agent's exception propagates."""
        return self.arena.play(self.agents, self.seed, self.roles)

    def list_seat_rotations(self) -> list[Self]:
        """Return one fixture for each rotation of the agents. The seed and each seat's role are unchanged."""
        return [
            replace(
                self, agents=_rotate_seats(self.agents, offset), learners=_rotate_seats(self.learners, offset)
            )
            for offset in range(len(self.agents))
        ]


class GameSummary(Struct, frozen=True):
    """Holds the parts of a record that most tools need. The lists have one entry per seat."""

    scores: list[float]
    roles: list[str]
    luck: list[dict[str, float]]
    figures: list[dict[str, float]]
    refused: list[int]
    first_refusals: dict[int, str]

    @classmethod
    def from_record(cls, record: Record) -> "GameSummary":
        """Summarize `record`."""
        refusal_counts = [0] * len(record.players)
        refusals = [fault for fault in record.faults if fault.kind != "error"]
        for fault in refusals:
            refusal_counts[fault.seat] += 1
        first_messages = {fault.seat: fault.message for fault in reversed(refusals)}
        return cls(record.scores, record.roles, record.luck, record.figures, refusal_counts, first_messages)


@dataclass(frozen=True)
class FailedGame:
    """Describes a game in which an agent or the engine failed. `fixture` reproduces it."""

    fixture: Fixture
    failure: Failure
    """The failure of the first failed seat, or else of the game itself."""
    seat_failures: Mapping[int, Failure] = field(default_factory=dict)
    """Each failed agent's failure, by seat. It is empty if the engine or the measure failed."""
    result: Any = None
    """The measure of the game, which was played to its end with the game's filler in the failed seats."""

    @classmethod
    def from_seats(cls, fixture: Fixture, seat_failures: Mapping[int, Failure], result: object) -> Self:
        """Describe a game that was played to its end despite `seat_failures`."""
        return cls(fixture, seat_failures[min(seat_failures)], seat_failures, result)

    def get_agent_name(self, seat: int) -> str:
        """Return the name under which a report lists the agent at `seat`."""
        learner = self.fixture.learners[seat] if self.fixture.learners else None
        return learner if isinstance(learner, str) else self.fixture.agents[seat].name

    def format_command(self, options: Sequence[str] = ()) -> str:
        """Return the command that reproduces the game. `options` are the arguments that set its rules."""
        fixture = self.fixture
        arguments = [
            "bidhall",
            "play",
            *map(_format_agent_spec, fixture.agents),
            "--game",
            fixture.arena.game,
            *options,
        ]
        arguments += ["--seats", str(len(fixture.agents)), "--seed", str(fixture.seed)]
        if fixture.roles:
            arguments += ["--roles", ",".join(fixture.roles)]
        return shlex.join(arguments)

    def to_dict(self) -> dict[str, Any]:
        """Return the failure as JSON-compatible values."""
        agents = [agent.name for agent in self.fixture.agents]
        return {
            "seed": self.fixture.seed,
            "agents": agents,
            "roles": self.fixture.roles,
            **vars(self.failure),
            "failed_agents": [
                {
                    "seat": seat,
                    "agent": self.get_agent_name(seat),
                    "kind": failure.kind,
                    "cause": failure.cause,
                }
                for seat, failure in self.seat_failures.items()
            ],
        }


def get_game_summary(outcome: object) -> GameSummary | None:
    """Return the `GameSummary` of a game that reached its end, whether or not an agent failed in it."""
    result = outcome.result if isinstance(outcome, FailedGame) else outcome
    return result if isinstance(result, GameSummary) else None


def play_games(
    fixtures: Iterable[Fixture],
    workers: Workers,
    measure: Callable[[Record], MeasureT] = GameSummary.from_record,  # type: ignore[assignment]
) -> Generator[tuple[Fixture, MeasureT | FailedGame], None, None]:
    """Yield each of `fixtures` in order, with `measure(record)` of its game, computed in `workers`.

    A game in which an agent failed gives a `FailedGame`, whose `result` is the measure.
    """
    result_fixtures, job_fixtures = tee(fixtures)
    with closing(workers.map(partial(_play_fixture, measure), job_fixtures, _prepare_fixture)) as outcomes:
        for outcome, fixture in zip(outcomes, result_fixtures, strict=True):
            yield fixture, _unpack_outcome(fixture, outcome)


def play_series(
    fixtures: Sequence[Fixture],
    workers: Workers,
    measure: Callable[[Record], MeasureT] = GameSummary.from_record,  # type: ignore[assignment]
    memories: dict[Hashable, Memory] | None = None,
) -> list[tuple[Fixture, MeasureT | FailedGame]]:
    """Return the results of `play_games`, but each learner plays its games in order with one `Memory`.

    Games that share no learner still run in parallel. A learner's memory is not updated by a game in which it
    failed. `memories` provides the initial memories by learner, and is updated in place.
    """
    memories = {} if memories is None else memories
    results: dict[int, MeasureT | FailedGame] = {}
    with workers.track_progress("Playing", len(fixtures)):
        for wave in _group_into_waves(fixtures):
            jobs = [_attach_memories(fixtures[index], memories) for index in wave]
            outcomes = workers.map(partial(_play_fixture, measure), jobs, _prepare_fixture)
            for index, outcome in zip(wave, outcomes, strict=True):
                results[index] = _unpack_outcome(fixtures[index], outcome)
                if not isinstance(outcome, Failure):
                    learners = fixtures[index].learners
                    memories |= {learners[seat]: memory for seat, memory in outcome.memories.items()}
    return [(fixture, results[index]) for index, fixture in enumerate(fixtures)]


@dataclass(frozen=True)
class _LearnerFactory(AgentFactory):
    """Creates an agent that starts with `memory`."""

    memory: Memory = field(default_factory=Memory)

    def __call__(self) -> AnyAgent:
        agent = super().__call__()
        agent.memory = self.memory
        return agent


class _GameResult(NamedTuple):
    """Holds a worker's result for one game. The mappings are by seat."""

    measure: Any
    failures: dict[int, Failure]
    memories: dict[int, Memory]


def _unpack_outcome(fixture: Fixture, outcome: _GameResult | Failure) -> Any:
    if isinstance(outcome, Failure):
        return FailedGame(fixture, outcome)
    if outcome.failures:
        return FailedGame.from_seats(fixture, outcome.failures, outcome.measure)
    return outcome.measure


def _group_into_waves(fixtures: Sequence[Fixture]) -> Iterator[list[int]]:
    """Group the indices of `fixtures` so that each game depends only on games in earlier groups."""
    waves: dict[int, list[int]] = {}
    next_wave_by_learner: dict[Hashable, int] = {}
    for index, fixture in enumerate(fixtures):
        learners = [learner for learner in fixture.learners if learner is not None]
        wave = max((next_wave_by_learner.get(learner, 0) for learner in learners), default=0)
        waves.setdefault(wave, []).append(index)
        next_wave_by_learner |= dict.fromkeys(learners, wave + 1)
    return iter(waves.values())


def _attach_memories(fixture: Fixture, memories: Mapping[Hashable, Memory]) -> Fixture:
    agents = list(fixture.agents)
    seat_memories = {learner: memories.get(learner, Memory()) for learner in fixture.learners}
    for seat, learner in enumerate(fixture.learners):
        if learner is not None and not isinstance(agents[seat], UnloadableAgent):
            agent = agents[seat]
            agents[seat] = fixture.arena.load(
                _LearnerFactory(agent.label, agent.origin, agent.values, seat_memories[learner])
            )
    return replace(fixture, agents=tuple(agents), learners=())


def _rotate_seats(seats: tuple[Any, ...], offset: int) -> tuple[Any, ...]:
    return seats[offset:] + seats[:offset]


def _format_agent_spec(agent: AgentFactory) -> str:
    """Return `agent` as a command-line argument. Unlike its name, this includes its file's directory."""
    if isinstance(file := agent.origin, AgentFile):
        return replace(agent, label=":".join(filter(None, [str(file.path), file.class_name]))).name
    return agent.name if isinstance(file, type) else str(file.path)


# The functions below run in the worker.

_compiled_games: set[str] = set()


def _prepare_fixture(fixture: Fixture) -> None:
    arena = fixture.arena
    if arena.game not in _compiled_games:
        _compiled_games.add(arena.game)
        # One empty turn triggers the compilation of the game's engine.
        Referee(arena.game_type, [Player("")] * arena.seats, 0, arena.rules).close_turn()
        gc.freeze()  # later collections skip the libraries' objects, which live until the process exits
    for agent in fixture.agents:
        with suppress(Exception):  # the game reports the error; the other agents are still imported
            _ = agent.agent_class


def _play_fixture(measure: Callable[[Record], object], fixture: Fixture) -> _GameResult:
    record, failures = play_guarded(fixture.arena, fixture.agents, fixture.seed, fixture.roles)
    memories = {
        seat: agent.memory
        for seat, agent in enumerate(fixture.agents)
        if isinstance(agent, _LearnerFactory) and seat not in failures
    }
    return _GameResult(measure(record), failures, memories)
