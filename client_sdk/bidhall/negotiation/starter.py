"""A negotiator that lowers its target utility over time, and prefers the values that its opponent offers.

Try it with `bidhall play FILE boulware --games 20`, or set a parameter: `bidhall play FILE,floor=0.6`.
"""

import random
from collections import Counter

from bidhall import parameter
from bidhall.negotiation import Accept, Action, Agent, Offer, Outcome, Setup, Turn


class Starter(Agent):
    # A parameter has a default, and a range in which the lab may tune it.
    floor = parameter(0.4, 0.0, 1.0)  # the target utility at the deadline
    patience = parameter(2.0, 0.2, 50.0, log=True)  # the concession exponent; a higher one concedes later

    def start(self, setup: Setup) -> None:
        self.setup = setup
        self.rng = random.Random(setup.seed)
        # An outcome is a tuple with a value for each issue. The opponent does not know our utility for it.
        self.ranked_outcomes = sorted(setup.outcomes(), key=setup.utility, reverse=True)
        self.acceptable_count = 1  # the number of ranked outcomes that reach the target
        self.offer_counts: Counter[tuple[int, str]] = Counter()  # the opponent's, by (issue index, value)

    def act(self, turn: Turn) -> Action:
        # Time runs from 0 to 1. Without a deal by then, we get only our reservation value.
        max_utility = self.setup.utility(self.ranked_outcomes[0])
        min_utility = max(self.floor, self.setup.reservation)
        target = max_utility - (max_utility - min_utility) * turn.time**self.patience

        if turn.offer is not None:
            if self.setup.utility(turn.offer) >= target:
                return Accept()
            self.offer_counts.update(enumerate(turn.offer))

        while (
            self.acceptable_count < len(self.ranked_outcomes)
            and self.setup.utility(self.ranked_outcomes[self.acceptable_count]) >= target
        ):
            self.acceptable_count += 1

        # Ideas to try next:
        # - When turn.offers_left is 0, any offer above setup.reservation is better than no deal.
        # - An opponent's early offers reveal more about its preferences than its late ones.
        # - self.memory.remember(self.setup.opponent, note) stores a note for later games against it.
        candidates = [self.ranked_outcomes[self.rng.randrange(self.acceptable_count)] for _ in range(5)]
        return Offer(max(candidates, key=self.estimate_preference))

    def estimate_preference(self, outcome: Outcome) -> int:
        """Estimate the opponent's preference for `outcome`, from how often it offered the same values."""
        return sum(self.offer_counts[issue_and_value] for issue_and_value in enumerate(outcome))
