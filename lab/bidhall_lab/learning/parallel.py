"""A PettingZoo environment with several learners."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, TypeVar

import numpy as np
import pettingzoo
from gymnasium import Space

from bidhall.plugins import DEFAULT_GAME
from bidhall_agents.policy import Vector
from bidhall_lab.arena import Arena
from bidhall_lab.learning.environment import Environment
from bidhall_lab.learning.episode import EncodingType

ValueT = TypeVar("ValueT")
Infos = dict[str, dict[str, Any]]


class ParallelEnv(Environment, pettingzoo.ParallelEnv):  # type: ignore[misc]
    """Seats the learners `seat_0`, `seat_1`, … in `learners` (by default, all seats) among house agents.

    `reset(seed=7)` starts the game with seed 7, and `options` can set the seats' `roles`. The infos of the
    last step contain each learner's `score`.
    """

    metadata: ClassVar[dict[str, Any]] = {"name": "bidhall_v0", "render_modes": []}
    render_mode = None

    def __init__(
        self,
        arena: Arena | str = DEFAULT_GAME,
        encoding: EncodingType | None = None,
        learners: Sequence[int] | None = None,
    ) -> None:
        super().__init__(arena, encoding)
        self._learners = list(range(self.arena.seats) if learners is None else learners)
        self.possible_agents = [f"seat_{seat}" for seat in self._learners]
        self.agents: list[str] = []
        self._seats = dict(zip(self.possible_agents, self._learners, strict=True))
        self._spaces_by_agent: dict[str, tuple[Space[Vector], Space[Vector]]] = {
            name: self._create_spaces() for name in self.possible_agents
        }
        self._rng = np.random.default_rng()

    def observation_space(self, agent: str) -> Space[Vector]:
        return self._spaces_by_agent[agent][0]

    def action_space(self, agent: str) -> Space[Vector]:
        return self._spaces_by_agent[agent][1]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Vector], Infos]:
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        episode = self._start_episode(self._learners, seed, self._rng, options or {})
        self.agents = self.possible_agents.copy()
        return self._map_to_agent_names(episode.observations), self._map_to_agent_names(episode.infos)

    def step(
        self, actions: Mapping[str, Vector]
    ) -> tuple[dict[str, Vector], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        episode = self.episode
        episode.step({self._seats[name]: action for name, action in actions.items()})
        if episode.is_over:
            self.agents = []
        return (
            self._map_to_agent_names(episode.observations),
            self._map_to_agent_names(episode.rewards),
            dict.fromkeys(self._seats, episode.is_over),
            dict.fromkeys(self._seats, False),
            self._map_to_agent_names(episode.infos),
        )

    def _map_to_agent_names(self, by_seat: Mapping[int, ValueT]) -> dict[str, ValueT]:
        return {name: by_seat[seat] for name, seat in self._seats.items()}
