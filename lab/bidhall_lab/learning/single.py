"""A Gymnasium environment: one learner among house agents."""

from typing import Any

import gymnasium

from bidhall.plugins import DEFAULT_GAME
from bidhall_agents.policy import Vector
from bidhall_lab.arena import Arena
from bidhall_lab.learning.environment import Environment
from bidhall_lab.learning.episode import EncodingType


class GymEnv(Environment, gymnasium.Env[Vector, Vector]):
    """Runs one game against the house agents of `arena` per episode, and one learner turn per step.

    `reset(seed=7)` starts the game with seed 7. The learner's seat and role are random, unless `options` sets
    `seat` or all the seats' `roles`. The info of the last step contains the `score`.
    """

    def __init__(self, arena: Arena | str = DEFAULT_GAME, encoding: EncodingType | None = None) -> None:
        super().__init__(arena, encoding)
        self.observation_space, self.action_space = self._create_spaces()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Vector, dict[str, Any]]:
        super().reset(seed=seed)
        options = options or {}
        self.seat: int = options.get("seat", int(self.np_random.integers(self.arena.seats)))
        return self._start_episode([self.seat], seed, self.np_random, options).observations[self.seat], {}

    def step(self, action: Vector) -> tuple[Vector, float, bool, bool, dict[str, Any]]:
        episode = self.episode
        episode.step({self.seat: action})
        seat = self.seat
        return episode.observations[seat], episode.rewards[seat], episode.is_over, False, episode.infos[seat]


gymnasium.register("bidhall/Game-v0", f"{__name__}:GymEnv")
