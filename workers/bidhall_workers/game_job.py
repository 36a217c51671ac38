"""Jobs that play one game among sandboxed and built-in agents.

The referee, with the seed and all hidden state, stays in the worker's process. A sandbox receives only its
own seat's messages. Seats move one after another, so a job uses one core.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from typing import Any

from bidhall.loader import AgentFactory
from bidhall.plugins import get_messages
from bidhall.timing import Clock
from bidhall_games import Referee
from bidhall_games.base import get_game_type
from bidhall_games.record import Player
from bidhall_workers.errors import WorkerError
from bidhall_workers.job_seats import BuiltinSeat, SandboxedSeat, load_builtin_agent
from bidhall_workers.sandbox import SandboxConfig
from bidhall_workers.sandbox.agent import SandboxedAgent, install_agent
from bidhall_workers.sandbox.time_budget import OVERRUN_DEADLINES, TimeBudget, compute_wall_limit

VALIDATION_SECONDS = 5.0
BUILTIN_TIMEOUT_SECONDS = 300.0
"""How long one call of a built-in agent may take beyond the deadline. The first may compile a kernel."""
ENGINE_TIMEOUT_SECONDS = 1200.0
"""A job's allowance for everything but waiting for its agents."""


@dataclass(frozen=True)
class AgentSource:
    """A built-in agent if `archive` is None, with `name` as its spec. Otherwise `name` is a label."""

    name: str
    archive: bytes | None = field(default=None, repr=False)
    sha256: str | None = None


@dataclass(frozen=True)
class GameJob:
    """One game. `players` and `agents` have an entry for each seat, and None selects a default time."""

    game: str
    rules: Mapping[str, Any] = field(repr=False)
    seed: int = field(repr=False)
    roles: Sequence[str] | None
    players: list[Player]
    agents: list[AgentSource]
    deadline: float | None
    time_bank: float | None
    sandbox: SandboxConfig
    reference: AgentSource | None = None


@dataclass(frozen=True)
class GameJobResult:
    """A finished game."""

    record: bytes = field(repr=False)
    references: dict[int, float]
    """By team's seat, its score when the reference agent plays every team's seat of the same game."""
    logs: dict[int, str]
    """By sandboxed seat, including those of house agents."""
    score_history: list[Sequence[float]]
    """The public scores after each turn, if the game has any."""
    turn_count: int
    """The number of turns played."""


@dataclass(frozen=True)
class Validation:
    """Whether a submission works. `message` and `log` are for its team."""

    accepted: bool
    message: str
    log: str


def play_game_job(job: GameJob) -> GameJobResult:
    """Play `job`. Raises only for a fault of the worker, or of a house or reference agent."""
    team_seats = [index for index, player in enumerate(job.players) if not player.house]
    referee, score_history, logs = _play_game(job, job.agents, team_seats)
    references = {}
    if job.reference is not None and team_seats:
        agents = [job.reference if index in team_seats else agent for index, agent in enumerate(job.agents)]
        scores = _play_game(job, agents, [])[0].record().scores
        references = {index: scores[index] for index in team_seats}
    return GameJobResult(referee.record().to_bytes(), references, logs, score_history, referee.turn)


def validate_agent(job: GameJob) -> Validation:
    """Play `job` until its end, or until the submission in seat 0 has failed or used `VALIDATION_SECONDS`.

    Raises as `play_game_job` does.
    """
    referee = _create_referee(job)
    with _open_seats(job, referee, job.agents, [0], overrun_deadlines=0) as seats:
        if not isinstance(seat := seats[0], SandboxedSeat):
            raise WorkerError("the agent in seat 0 of a validation has no archive")
        error = None
        while referee.turns and error is None:
            _play_turn(referee, seats)
            error = next((fault for fault in seat.faults[-1:] if fault.kind == "error"), None)
            if seat.agent.budget.used.cpu + seat.agent.budget.used.blocked >= VALIDATION_SECONDS:
                break
        if not referee.turns:
            seat.finish_game()
    if error is not None:
        problem = seat.agent.stop_cause or error.message.removesuffix(f"; {seat.agent.MESSAGES.after_miss}")
        return Validation(False, "; ".join([problem, *seat.agent.list_hints()]), seat.agent.get_log())
    if 2 * len(seat.faults) > seat.turn_count:
        return Validation(False, seat.summarize_faults(), seat.get_log())
    message = f"played {seat.turn_count} turn{'s' * (seat.turn_count != 1)}"
    if referee.turns:
        message += f" (a validation stops after {VALIDATION_SECONDS:g} s)"
    return Validation(
        True, f"{message}; {seat.summarize_faults()}" if seat.faults else message, seat.get_log()
    )


def estimate_timeout(job: GameJob) -> float:
    """Return a timeout in seconds for `job` that no behaviour of a team's agent can reach."""
    game_type = get_game_type(job.game)
    turn_count = game_type.length(game_type.parse_rules(job.rules, len(job.agents)))
    seat_seconds = compute_wall_limit(Clock.from_settings(job.deadline, job.time_bank), turn_count)
    return (1 if job.reference is None else 2) * (ENGINE_TIMEOUT_SECONDS + len(job.agents) * seat_seconds)


@contextmanager
def open_agent(
    game: str, source: AgentSource, sandbox: SandboxConfig, clock: Clock | None = None
) -> Iterator[AgentFactory]:
    """Yield a factory for `source`. Each of its agents has its own sandbox, which ends with the block.

    A sandboxed agent is timed by `clock`, or else by the default one, and passes a turn that it fails. The
    first sandbox starts at once, so that a `SandboxError` is raised here and not inside an `AgentRunner`.
    """
    if source.archive is None:
        yield load_builtin_agent(game, source.name)
        return
    with ExitStack() as stack:
        installed = stack.enter_context(install_agent(game, source.archive))

        def start_agent() -> SandboxedAgent:
            budget = TimeBudget(clock or Clock.from_settings(None, None))
            return stack.enter_context(closing(SandboxedAgent(installed, sandbox, budget)))

        unused_agents = [start_agent()]

        class SandboxedFactory(AgentFactory):
            sha256 = source.sha256

            def __call__(self) -> SandboxedAgent:
                return unused_agents.pop() if unused_agents else start_agent()

        agent_class = type(SandboxedAgent.__name__, (SandboxedAgent,), {"MESSAGES": get_messages(game)})
        yield SandboxedFactory(source.name, agent_class)


def _create_referee(job: GameJob) -> Referee:
    if len(job.agents) != len(job.players):
        raise WorkerError(f"a game job has {len(job.agents)} agents for {len(job.players)} players")
    return Referee(get_game_type(job.game), job.players, job.seed, job.rules, job.roles)


def _play_game(
    job: GameJob, agents: Sequence[AgentSource], team_seats: Sequence[int]
) -> tuple[Referee, list[Sequence[float]], dict[int, str]]:
    """Return the finished game's referee, its score history and its logs."""
    referee = _create_referee(job)
    score_history: list[Sequence[float]] = []
    with _open_seats(job, referee, agents, team_seats) as seats:
        while referee.turns:
            _play_turn(referee, seats)
            if (scores := referee.public_scores()) is not None:
                score_history.append(tuple(map(float, scores)))
        for seat in seats:
            seat.finish_game()
    logs = {index: seat.get_log() for index, seat in enumerate(seats) if isinstance(seat, SandboxedSeat)}
    return referee, score_history, logs


def _play_turn(referee: Referee, seats: Sequence[BuiltinSeat | SandboxedSeat]) -> None:
    for index, turn in referee.turns.items():
        seats[index].play_turn(turn)
    referee.close_turn()


@contextmanager
def _open_seats(
    job: GameJob,
    referee: Referee,
    agents: Sequence[AgentSource],
    team_seats: Sequence[int],
    overrun_deadlines: float = OVERRUN_DEADLINES,
) -> Iterator[list[BuiltinSeat | SandboxedSeat]]:
    """Yield a started seat for each of `agents`, and end their processes afterwards."""
    clock = Clock.from_settings(job.deadline, job.time_bank)
    seats: list[BuiltinSeat | SandboxedSeat] = []
    with ExitStack() as stack:
        for index, source in enumerate(agents):
            if source.archive is None:
                seat = BuiltinSeat(referee, index, source.name, BUILTIN_TIMEOUT_SECONDS + clock.deadline)
                seats.append(stack.enter_context(closing(seat)))
                continue
            is_team = index in team_seats
            installed = stack.enter_context(install_agent(job.game, source.archive))
            budget = TimeBudget(clock, overrun_deadlines)
            agent = stack.enter_context(closing(SandboxedAgent(installed, job.sandbox, budget)))
            seats.append(SandboxedSeat(referee, index, agent, None if is_team else source.name))
        for each in seats:
            each.start_game()
        yield seats
