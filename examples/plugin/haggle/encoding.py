"""The array encoding of `haggle`, which the lab's Gymnasium and PettingZoo environments need."""

from bidhall_agents.policy import Encoding
from haggle import MAX_PRICE, MESSAGES, Accept, Action, Offer, Setup, Turn, gain


class HaggleEncoding(Encoding[Setup, Turn, Action]):
    """The policy outputs a price. If the current offer is at least as good, the agent accepts it instead."""

    MESSAGES = MESSAGES
    observation_size = 4
    action_size = 1
    reward_scale = 1 / MAX_PRICE

    def features(self, turn: Turn) -> list[float]:
        self.offered_price = turn.price
        offer = -1 if turn.price is None else turn.price / MAX_PRICE
        return [
            self.setup.role == "buyer",
            self.setup.value / MAX_PRICE,
            turn.round / self.setup.rounds,
            offer,
        ]

    def action(self, controls: list[float]) -> Action:
        price = (controls[0] + 1) / 2 * MAX_PRICE
        if self.offered_price is not None and gain(self.setup.role, price, self.offered_price) >= 0:
            return Accept()
        return Offer(price)
