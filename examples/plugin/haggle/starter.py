"""An agent that haggles. Try it with `bidhall play` and this file's name."""

from bidhall import parameter
from haggle import MAX_PRICE, Accept, Action, Agent, Offer, Setup, Turn, gain


class Yielder(Agent):
    """Demands a gain of `margin` in the first round, and concedes linearly in later rounds."""

    margin = parameter(30.0, 0.0, 50.0)

    def start(self, setup: Setup) -> None:
        self.setup = setup

    def act(self, turn: Turn) -> Action:
        role, value = self.setup.role, self.setup.value
        target_gain = self.margin * (1 - turn.round / self.setup.rounds)
        if turn.price is not None and gain(role, value, turn.price) >= target_gain:
            return Accept()
        price = value - target_gain if role == "buyer" else value + target_gain
        return Offer(round(min(max(price, 0), MAX_PRICE), 2))
