"""The array encoding of negotiation, for the lab's reinforcement-learning environments."""

from bidhall.negotiation import MESSAGES, Action, Setup, Turn
from bidhall_agents.negotiation.acceptance import above
from bidhall_agents.negotiation.base import AcceptanceStrategy, BiddingStrategy, NegotiationState, Negotiator
from bidhall_agents.negotiation.bidding import along
from bidhall_agents.policy import Encoding


class _TargetNegotiator(Negotiator):
    """Accepts a utility of `target` or more, and offers the opponent's estimated best such outcome."""

    model = "log-frequency"
    target = 1.0

    def bidding(self, state: NegotiationState) -> BiddingStrategy:
        return along(state, lambda time: self.target)

    def acceptance(self, state: NegotiationState) -> AcceptanceStrategy:
        return above(lambda time: self.target)


class NegotiationEncoding(Encoding[Setup, Turn, Action]):
    """An encoding whose one control is the target utility: -1 is the reservation value and 1 is the best.

    A policy therefore learns when to concede, and can play any scenario. Only the last step has a reward.
    """

    MESSAGES = MESSAGES
    observation_size = 8
    action_size = 1

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._agent = _TargetNegotiator()
        self._agent.start(setup)
        self._best_received_utility = 0.0

    def features(self, turn: Turn) -> list[float]:
        setup, self._turn = self.setup, turn
        received_utility = setup.utility(turn.offer) if turn.offer else 0.0
        self._best_received_utility = max(self._best_received_utility, received_utility)
        return [
            turn.time,
            1 / (1 + turn.offers_left),
            setup.side == "first",
            received_utility,
            self._best_received_utility,
            self._agent.target,
            setup.reservation,
            setup.discount,
        ]

    def action(self, controls: list[float]) -> Action:
        best_utility = self._agent.state.space.utilities[0]
        self._agent.target = best_utility - (best_utility - self.setup.reservation) * (1 - controls[0]) / 2
        return self._agent.act(self._turn)
