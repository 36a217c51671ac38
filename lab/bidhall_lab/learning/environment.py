"""The base class of the Gymnasium and PettingZoo environments."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from bidhall_agents.policy import OBSERVATION_LIMIT
from bidhall_games import Record
from bidhall_lab.arena import Arena
from bidhall_lab.errors import LabError
from bidhall_lab.learning.episode import EncodingType, EpisodeRunner, get_default_encoding

MAX_RESET_ATTEMPTS = 100
"""The maximum number of consecutive games that can end before any learner has a turn."""


class Environment:
    """Holds an `arena`, and the `encoding` between its messages and the learners' vectors.

    `encoding` defaults to the game's own. Raises `LabError` if there is none, or if it is for another game.
    """

    def __init__(self, arena: Arena | str, encoding: EncodingType | None) -> None:
        self.arena = Arena.from_value(arena)
        self.encoding = encoding or get_default_encoding(self.arena.game)
        if self.encoding.MESSAGES.game != self.arena.game:
            raise LabError(
                f"{self.encoding.__name__} is for {self.encoding.MESSAGES.game}, not {self.arena.game}"
            )
        self._episode: EpisodeRunner | None = None
        self._sample_encoding = EpisodeRunner(
            self.arena, self.encoding, range(self.arena.seats), 0
        ).encodings[0]

    @property
    def episode(self) -> EpisodeRunner:
        if self._episode is None:
            raise LabError("no episode has started; call reset() first")
        return self._episode

    def record(self) -> Record:
        """Return the record of the finished episode. Raises `LabError` if it has not finished."""
        if not self.episode.is_over:
            raise LabError("record() requires a finished episode")
        return self.episode.referee.record()

    def _create_spaces(self) -> tuple[Any, Any]:
        """Create one learner's observation space and action space."""
        observations = Box(
            -OBSERVATION_LIMIT, OBSERVATION_LIMIT, (self._sample_encoding.observation_size,), np.float32
        )
        return observations, Box(-1, 1, (self._sample_encoding.action_size,), np.float32)

    def _start_episode(
        self, learners: Sequence[int], seed: int | None, rng: np.random.Generator, options: Mapping[str, Any]
    ) -> EpisodeRunner:
        """Start the game with `seed`. If that is None or gives no learner a turn, draw seeds from `rng`."""
        for attempt in range(MAX_RESET_ATTEMPTS):
            game_seed = int(rng.integers(2**62)) if seed is None or attempt else seed
            self._episode = EpisodeRunner(
                self.arena, self.encoding, learners, game_seed, options.get("roles")
            )
            if not self._episode.is_over:
                return self._episode
        raise LabError(f"{MAX_RESET_ATTEMPTS} consecutive games ended before a learner had a turn")
