"""The game loop of both environments, with learners in some seats and house agents in the others."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bidhall.plugins import get_entry_points
from bidhall_agents.policy import Encoding, Vector
from bidhall_games import Referee
from bidhall_games.record import Player
from bidhall_games.runner import create_player, raise_agent_failure
from bidhall_lab.arena import Arena
from bidhall_lab.errors import LabError

EncodingType = type[Encoding[Any, Any, Any]]


def get_default_encoding(game: str) -> EncodingType:
    """Return the encoding that `game` registers. Raises `LabError` if it has none."""
    if game not in (entry_points := get_entry_points("encodings")).names:
        raise LabError(f"{game} has no default encoding; pass a subclass of bidhall_agents.policy.Encoding")
    encoding: EncodingType = entry_points[game].load()
    return encoding


class EpisodeRunner:
    """Runs one game, and pauses whenever one of the seats in `learners` has a turn.

    `observations`, `rewards` and `infos` are by seat. A learner's rewards sum to its score times the
    encoding's `reward_scale`.
    """

    def __init__(
        self,
        arena: Arena,
        encoding: EncodingType,
        learners: Sequence[int],
        seed: int,
        roles: Sequence[str] | None = None,
    ) -> None:
        if len(set(learners)) < len(learners) or not set(learners) <= set(range(arena.seats)):
            raise LabError(f"learners must be distinct seats from 0 to {arena.seats - 1}, not {learners}")
        house_seats = [seat for seat in range(arena.seats) if seat not in learners]
        seated = {
            seat: create_player(arena.game, agent)
            for seat, agent in zip(house_seats, arena.fill([]), strict=False)
        }
        players = [seated[seat][1] if seat in seated else Player("learner") for seat in range(arena.seats)]
        self.referee = Referee(arena.game_type, players, seed, arena.rules, roles)
        self.encodings = {seat: encoding(self.referee.setups[seat]) for seat in learners}
        self._house = {seat: agent for seat, (agent, _) in seated.items()}
        for seat, agent in self._house.items():
            self._call_agent(seat, agent.start, self.referee.setups[seat])
        self._rewarded_scores = dict.fromkeys(learners, 0.0)
        self.observations: dict[int, Vector] = {
            seat: np.zeros(seat_encoding.observation_size, np.float32)
            for seat, seat_encoding in self.encodings.items()
        }
        self.rewards: dict[int, float] = {}
        self.infos: dict[int, dict[str, Any]] = {seat: {} for seat in learners}
        self._advance_to_learner_turn()

    @property
    def is_over(self) -> bool:
        return not self.referee.turns

    def step(self, actions: Mapping[int, ArrayLike]) -> None:
        """Play the learners' `actions`, by seat.

        The action of a learner without a turn is ignored. A learner without an action forfeits its turn.
        """
        if self.is_over:
            raise LabError("the episode has finished; call reset()")
        referee = self.referee
        acting_seats = [seat for seat in self.encodings if seat in referee.turns and seat in actions]
        game_actions = [self.encodings[seat].answer(actions[seat]) for seat in acting_seats]
        self.infos = {seat: {} for seat in self.encodings}
        for seat, action in zip(acting_seats, game_actions, strict=True):
            if fault := referee.submit_action(seat, action):
                self.infos[seat]["refused"] = fault.message
        for seat in sorted(referee.waiting):
            referee.forfeit_turn(seat, "away", "the learner gave no action")
        referee.close_turn()
        self._advance_to_learner_turn()
        for seat, encoding in self.encodings.items():
            score = self.infos[seat].get("score", encoding.earned)
            self.rewards[seat] = (score - self._rewarded_scores[seat]) * encoding.reward_scale
            self._rewarded_scores[seat] = score

    def _call_agent(self, seat: int, method: Callable[[Any], Any], argument: object) -> Any:
        try:
            return method(argument)
        except (Exception, SystemExit) as error:
            context = f"This was seat {seat} ({self.referee.players[seat].name})."
            raise_agent_failure(error, getattr(method, "__name__", "the agent"), context)

    def _advance_to_learner_turn(self) -> None:
        referee, new_observations = self.referee, {}
        while referee.turns:
            for seat, turn in referee.turns.items():
                if (agent := self._house.get(seat)) is None:
                    new_observations[seat] = self.encodings[seat].observe(turn)
                elif fault := referee.submit_action(seat, self._call_agent(seat, agent.act, turn)):
                    self._call_agent(seat, agent.refused, fault.message)
            if new_observations:
                break
            referee.close_turn()
        else:
            for seat, agent in self._house.items():
                self._call_agent(seat, agent.finish, referee.result(seat))
            for seat, info in self.infos.items():
                info["score"] = referee.result(seat).scores[seat]
        # A learner without a new turn gets its previous observation, copied because callers may store it.
        self.observations = {
            seat: new_observations[seat] if seat in new_observations else observation.copy()
            for seat, observation in self.observations.items()
        }
