"""Play a game that continues after an agent fails: the game's filler agent replaces the failed one."""

from collections.abc import Mapping, Sequence
from time import perf_counter
from typing import Any

from bidhall.errors import describe_failure
from bidhall.loader import AgentFactory, AnyAgent, disambiguate_labels, load_agent
from bidhall_games import Record, Referee
from bidhall_games.record import Fault, Player
from bidhall_lab.arena import Arena, prepare_global_state
from bidhall_lab.unloadable import UnloadableAgent
from bidhall_workers import Failure
from bidhall_workers.components import add_failure, get_failures, is_supervised, set_running_component


def play_guarded(
    arena: Arena, agents: Sequence[AgentFactory], seed: int, roles: Sequence[str] | None = None
) -> tuple[Record, dict[int, Failure]]:
    """Play one game as a job of `Workers.map`. Return its record, and the failures by seat.

    Without a failure, the record equals that of `arena.play`. A failed seat's score is what the agent and the
    filler earned together, and the record lists the cause among its faults.
    """
    agents = disambiguate_labels(agents)
    players = [Player(agent.name, agent.name, agent.sha256) for agent in agents]
    with prepare_global_state(seed):
        game = _GuardedGame(arena, players, seed, roles)
        for seat, agent in enumerate(agents):
            game.start_agent(seat, agent)
        game.play_turns()
        game.finish_agents()
    return game.referee.record(), dict(sorted(game.failures.items()))


class _GuardedGame:
    """Calls each seat's agent, or the filler once that agent has failed."""

    def __init__(
        self, arena: Arena, players: Sequence[Player], seed: int, roles: Sequence[str] | None
    ) -> None:
        self._referee_arguments = arena.game_type, players, seed, arena.rules, roles
        self.referee = Referee(*self._referee_arguments)
        self.failures: dict[int, Failure] = {}
        self._agents: dict[int, AnyAgent] = {}
        self._startup_seconds: dict[int, float] = {}
        self._past_actions: list[Mapping[int, Any]] = []

    def start_agent(self, seat: int, factory: AgentFactory) -> None:
        failure = factory.failure if isinstance(factory, UnloadableAgent) else get_failures().get(seat)
        if failure:
            self._replace_agent(seat, failure, failure.cause.partition(": ")[0])
            return
        set_running_component(seat)
        method_name = "import"
        try:
            _ = factory.agent_class
            method_name, start_time = "__init__", perf_counter()
            self._agents[seat] = factory()
            method_name = "start"
            self._agents[seat].start(self.referee.setups[seat])
            self._startup_seconds[seat] = perf_counter() - start_time
        except BaseException as error:
            self._handle_error(seat, method_name, error)

    def play_turns(self) -> None:
        # The loop's body is inline because a turn of some games takes only microseconds.
        referee, agents, startup_seconds = self.referee, self._agents, self._startup_seconds
        while referee.turns:
            for seat, turn in referee.turns.items():
                while seat in referee.waiting:  # repeats once, for the filler, if `act` fails
                    method_name, start_time = (
                        "act",
                        set_running_component(seat) - startup_seconds.pop(seat, 0.0),
                    )
                    try:
                        action = agents[seat].act(turn)
                        if fault := referee.submit_action(seat, action, perf_counter() - start_time):
                            method_name = "refused"
                            agents[seat].refused(fault.message)
                    except BaseException as error:
                        self._handle_error(seat, method_name, error)
            set_running_component(None)
            self._past_actions.append(referee.close_turn())

    def finish_agents(self) -> None:
        for seat, agent in self._agents.items():
            if seat not in self.failures:
                set_running_component(seat)
                try:
                    agent.finish(self.referee.result(seat))
                except BaseException as error:
                    self._handle_error(seat, "finish", error)
        set_running_component(None)

    def _handle_error(self, seat: int, method_name: str, error: BaseException) -> None:
        if seat in self.failures or (isinstance(error, KeyboardInterrupt) and not is_supervised()):
            raise error  # the filler's own error, or the user's Ctrl-C
        cause = describe_failure(method_name, error)
        self._replace_agent(seat, Failure.from_error(error, method_name), cause)

    def _replace_agent(self, seat: int, failure: Failure, cause: str) -> None:
        referee, game_type = self.referee, self.referee.game_type
        self.failures[seat] = failure
        add_failure(seat, failure)
        turn_index = referee.turn if referee.turns else referee.turn - 1
        message = f"{game_type.messages.turn_name} {turn_index}: {cause}"
        if referee.turns:
            message += f"; {game_type.filler} took over the seat"
            filler = self._agents[seat] = load_agent(game_type.name, game_type.filler)()
            filler.start(referee.setups[seat])
            for turn in self._replay_turns(seat):
                filler.catch_up(turn)
        referee.faults.append(Fault(turn_index, seat, "error", message))

    def _replay_turns(self, seat: int) -> list[Any]:
        """Return the turns that `seat` has answered, by replaying the accepted actions.

        Storing every turn instead would slow down all games, and few games have a failure.
        """
        turns = []
        if self._past_actions:
            replay = Referee(*self._referee_arguments)
            for actions in self._past_actions:
                if seat in replay.turns:
                    turns.append(replay.turns[seat])
                for acting_seat, action in actions.items():
                    replay.submit_action(acting_seat, action)
                replay.close_turn()
        if seat in self.referee.turns and seat not in self.referee.waiting:
            turns.append(self.referee.turns[seat])
        return turns
