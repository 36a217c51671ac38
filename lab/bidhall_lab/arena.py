"""The settings that all games of an experiment share: the game, its rules and its seats."""

import logging
import os
import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from itertools import chain, count, cycle, islice
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from bidhall import timing
from bidhall.agent import Agent, log
from bidhall.errors import AgentError, RulesError
from bidhall.files import read_scenario
from bidhall.loader import AgentFactory, AgentSpec, disambiguate_labels, load_agent, split_parameters
from bidhall.plugins import DEFAULT_GAME, get_builtin_agents
from bidhall_games import GameType, Record, get_game_type, list_game_names, play
from bidhall_games.referee import to_plain_rules
from bidhall_lab.rules_file import RulesFile
from bidhall_lab.unloadable import UnloadableAgent, check_agent_imports, try_load_agent
from bidhall_workers import Workers

PathName = str | os.PathLike[str]


class Arena:
    """Holds a `game`, its `rules`, its number of `seats`, and the `house` agents that fill empty seats.

    `deadline` and `time_bank` are a server's time limits, in seconds. They are not enforced locally. Raises
    `RulesError` if the game, rules or seats are invalid, or if the rules conflict with a given time limit.
    """

    def __init__(
        self,
        game: str = DEFAULT_GAME,
        rules: Mapping[str, Any] | None = None,
        *,
        seats: int | None = None,
        house: Sequence[AgentSpec] = (),
        deadline: float | None = None,
        time_bank: float | None = None,
    ) -> None:
        game_type = get_game_type(game)
        self.game = game
        self.engine = game_type.version
        self.rules = to_plain_rules({} if rules is None else rules)
        self.seats = game_type.usual_seats if seats is None else seats
        game_type.check_seats(self.seats)
        parsed_rules = game_type.parse_rules(self.rules, self.seats)
        self.roles = tuple(game_type.roles(parsed_rules, self.seats))
        self.house = self.load_all(house or [game_type.filler])
        clock = timing.Clock.from_settings(deadline, time_bank)
        self.deadline, self.time_bank = clock.deadline, clock.bank
        if deadline is not None or time_bank is not None:
            game_type.check_clock(parsed_rules, clock)

    def __getstate__(self) -> dict[str, Any]:
        # A scenario can contain millions of numbers, and each game's cache key is a hash of this pickle.
        return vars(self) | {"rules": msgspec.msgpack.encode(self.rules)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, rules=msgspec.msgpack.decode(state["rules"]))

    @classmethod
    def from_value(cls, arena: "Arena | str") -> "Arena":
        """Return `arena` if it is an `Arena`, or else the game of that name with its default rules."""
        return arena if isinstance(arena, Arena) else cls(arena)

    @classmethod
    def from_files(
        cls,
        rules: PathName | None = None,
        scenario: PathName | None = None,
        *,
        game: str | None = None,
        seats: int | None = None,
        house: Sequence[AgentSpec] = (),
        agents: Sequence[AgentSpec] = (),
        together: bool = False,
    ) -> "Arena":
        """Create an arena from the file `rules`, which contains a game's rules or a competition.

        `scenario`, `seats` and `house` override the file. If neither `game` nor the file names the game, it
        is inferred from `agents`. With `together`, the default seat count is large enough for all `agents`.
        Raises `RulesError` if a file is invalid or names another game.
        """
        file = RulesFile() if rules is None else RulesFile.from_path(Path(rules))
        if game and file.game and game != file.game:
            raise RulesError(f"{rules} sets game = {file.game!r}, but the requested game is {game!r}")
        game_type = get_game_type(game or file.game or infer_game(agents))
        if seats is None:
            seats = file.seats
        if seats is None:
            seats = max(game_type.usual_seats, len(agents)) if together else game_type.usual_seats
        if (key := file.find_top_level_rule(game_type, seats)) is not None:
            raise RulesError(f"{rules}: {key} is one of the game's rules; move it under [rules]")
        if scenario is None and rules and isinstance(scenario_name := file.rules.get("scenario"), str):
            scenario = Path(rules).parent / scenario_name
        if scenario is not None:
            file.rules["scenario"] = game_type.parse_scenario(read_scenario(Path(scenario)))
        return cls(
            game_type.name,
            file.rules,
            seats=seats,
            house=house or ([file.house] if isinstance(file.house, str) else file.house),
            deadline=file.deadline,
            time_bank=file.time_bank,
        )

    @property
    def game_type(self) -> GameType[Any]:
        return get_game_type(self.game)

    def against(self, *house: AgentSpec) -> "Arena":
        """Return a copy of the arena with the `house` agents."""
        arena = copy(self)
        arena.house = self.load_all(house)
        return arena

    def load(self, agent: AgentSpec) -> AgentFactory:
        """Return a factory for `agent`. Raises `AgentError` if it is not an agent for this game."""
        factory = agent if isinstance(agent, UnloadableAgent) else load_agent(self.game, agent)
        _ = factory.sha256  # cached now, so that it is pickled and an edit changes the cache key
        return factory

    def load_all(self, agents: Sequence[AgentSpec]) -> tuple[AgentFactory, ...]:
        """Return a factory for each of `agents`. Files with the same name get their directories as labels."""
        _check_agent_list(agents)
        return tuple(map(self.load, disambiguate_labels(list(map(self.load, agents)))))

    def load_by_name(
        self, agents: Sequence[AgentSpec], *, require_loadable: bool = True, workers: Workers | None = None
    ) -> dict[str, AgentFactory]:
        """Return a factory for each of `agents`, by unique name.

        An agent whose code cannot be imported becomes an `UnloadableAgent`. With `workers`, so does a file
        whose import hangs or terminates its process. With `require_loadable`, the first agent's error is
        raised if none can be loaded.
        """
        _check_agent_list(agents)
        if workers:
            agents = check_agent_imports(agents, workers)
        loaded = [try_load_agent(self.game, agent) for agent in agents]
        if require_loadable and loaded and all(isinstance(agent, UnloadableAgent) for agent in loaded):
            load_agent(self.game, agents[0])  # raises the agent's own error
        rivals: dict[str, AgentFactory] = {}
        for agent in self.load_all([*loaded, *self.house])[: len(loaded)]:
            names = chain([agent.name], (f"{agent.name} #{number}" for number in count(2)))
            rivals[next(name for name in names if name not in rivals)] = agent
        return rivals

    def fill(self, seated: Sequence[AgentFactory | None]) -> tuple[AgentFactory, ...]:
        """Return `seated`, with house agents for its `None` entries and for the remaining seats."""
        if len(seated) > self.seats:
            raise RulesError(f"{len(seated)} agents do not fit in {self.seats} seats")
        house = cycle(self.house)
        return (*(agent or next(house) for agent in seated), *islice(house, self.seats - len(seated)))

    def play(self, agents: Sequence[AgentFactory], seed: int, roles: Sequence[str] | None = None) -> Record:
        """Play one game in this process, exactly as every tool plays it with `agents`, `seed` and `roles`."""
        with prepare_global_state(seed):
            return play(self.game, agents, seed, self.rules, roles=roles)


@contextmanager
def prepare_global_state(seed: int) -> Iterator[None]:
    """Seed the global random generators from `seed`, and suppress the logging of refused actions."""
    random.seed(f"global {seed}")
    np.random.seed(random.getrandbits(32))
    with _disable_refusal_logs():
        yield


def infer_game(agents: Sequence[AgentSpec]) -> str:
    """Return the game of the first of `agents` that can be loaded and belongs to exactly one game."""
    games, unloadable_count = list_game_names(), 0
    for agent in agents:
        name = split_parameters(agent)[0].lower() if isinstance(agent, str) else None
        if any(name in get_builtin_agents(game) for game in list_game_names()):
            games = [game for game in games if name in get_builtin_agents(game)] or games
        elif isinstance(factory := try_load_agent(None, agent), UnloadableAgent):
            unloadable_count += 1
        else:
            games = [factory.game]
        if len(games) == 1:
            return games[0]
    if agents and unloadable_count == len(agents):
        return load_agent(None, agents[0]).game  # raises the agent's own error
    if DEFAULT_GAME not in games:
        raise AgentError(f"{' and '.join(games)} each have agents with these names; select one with --game")
    return DEFAULT_GAME


def _check_agent_list(agents: Sequence[AgentSpec]) -> None:
    if isinstance(agents, str | type | Agent):
        raise AgentError("agents must be a list, even if it contains only one agent")


@contextmanager
def _disable_refusal_logs() -> Iterator[None]:
    def should_log(entry: logging.LogRecord) -> bool:
        return entry.funcName != Agent.refused.__name__

    log.addFilter(should_log)
    try:
        yield
    finally:
        log.removeFilter(should_log)
