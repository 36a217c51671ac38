"""The strongest built-in negotiator."""

import numpy as np

from bidhall import parameter
from bidhall.negotiation import Setup, Turn
from bidhall_agents.negotiation.acceptance import or_last_chance
from bidhall_agents.negotiation.base import AcceptanceStrategy, BiddingStrategy, NegotiationState, Negotiator
from bidhall_agents.negotiation.models import MODELS, OpponentModel

MIN_CONCESSION_ROUNDS = 20
"""The minimum length of the concession phase, unless the whole game is shorter."""
OPENING_OFFER_COUNT = 4
"""The number of offers before the first decoy, which reveal whether the opponent concedes unprompted."""


class NegotiationChampion(Negotiator):
    """Learns the opponent's preferences without conceding, then searches for the best acceptable outcome.

    In the final concession phase it offers outcomes along the estimated Pareto front, down to the utility
    of the best received offer. Before that it concedes only because of its own discount, and sends decoy
    offers to an opponent that reciprocates each new offer.
    """

    endgame = parameter(0.03, 0.005, 0.5, log=True)  # the concession phase's fraction of the rounds
    firmness = parameter(1.0, 0.3, 5.0, log=True)  # that phase's exponent; above 1 it concedes late
    variety = parameter(0.1, 0.0, 0.5)  # the penalty on an outcome's estimate for each rejection
    haste = parameter(0.7, 0.0, 2.0)  # how strongly a discount lowers the target utility
    onset = parameter(0.5, 0.1, 2.0)  # the exponent of time in that decrease; below 1 it is early
    reach = parameter(3, 0, 10)  # the n-th decoy is among the best `reach` × n outcomes; 0 disables decoys
    margin = parameter(0.15, 0.0, 0.5)  # the minimum gap in estimate between the opponent's offer and a decoy
    model = parameter("log-frequency", choices=list(MODELS))

    def start(self, setup: Setup) -> None:
        self.concession_rounds = min(max(self.endgame * setup.rounds, MIN_CONCESSION_ROUNDS), setup.rounds)
        super().start(setup)

    def compute_target(self, turn: Turn) -> float:
        """Return the minimum utility to agree to on `turn`."""
        state = self.state
        setup, utilities = state.setup, state.space.utilities
        best_utility = utilities[0]
        fallback_utility = max(utilities[state.best_received_rank or 0], setup.reservation)
        progress = min(max(1 - (turn.offers_left - 1) / self.concession_rounds, 0.0), 1.0)
        concession: float = (best_utility - fallback_utility) * progress**self.firmness
        discounted_target = setup.discounted(best_utility, self.haste * turn.time**self.onset)
        return max(fallback_utility, min(best_utility - concession, discounted_target))

    def acceptance(self, state: NegotiationState) -> AcceptanceStrategy:
        # The next offer may be a decoy, whose utility can be below the target.
        return lambda turn, received_utility, next_utility: or_last_chance(
            turn, received_utility, max(next_utility, self.compute_target(turn))
        )

    def bidding(self, state: NegotiationState) -> BiddingStrategy:
        space, model = state.space, state.model
        assert model
        rejection_counts = np.zeros(len(space))
        decoy_selector = DecoySelector(state, model, self.reach, self.margin)
        rational_count = space.count_at_least(state.setup.reservation)

        def choose_offer(turn: Turn) -> int:
            if state.best_received_rank is None:
                return 0
            if turn.offers_left == 1 and state.best_received_rank < rational_count:
                return state.best_received_rank  # the opponent is known to accept this outcome
            if turn.offers_left > self.concession_rounds:
                decoy_rank = decoy_selector.choose_decoy(rational_count)
                if decoy_rank is not None:
                    return decoy_rank
            candidate_count = space.count_at_least(self.compute_target(turn))
            if candidate_count == 1:
                return 0
            estimates = model.estimate_utilities(slice(candidate_count))
            rank = int((estimates - self.variety * rejection_counts[:candidate_count]).argmax())
            rejection_counts[rank] += 1
            return rank

        return choose_offer


class DecoySelector:
    """Selects decoys: new offers that the opponent should reject, and reciprocate with a concession."""

    def __init__(self, state: NegotiationState, model: OpponentModel, reach: int, margin: float) -> None:
        self.state, self.model, self.reach, self.margin = state, model, reach, margin
        self.is_reciprocal = reach > 0
        self.distinct_received_ranks: set[int] = set()
        self.latest_new_rank = 0
        """The opponent's latest offer that was not a repeat, which shows how far it has conceded."""
        self.was_sent = np.zeros(len(state.space), bool)
        self.distinct_sent_count = 0

    def choose_decoy(self, rank_limit: int) -> int | None:
        """Return the rank of a decoy below `rank_limit`, or None. Call this after every received offer."""
        if self.is_reciprocal:
            self._update_reciprocity()
        if not self.is_reciprocal or len(self.state.sent_ranks) < OPENING_OFFER_COUNT:
            return None
        candidates = slice(min(self.reach * self.distinct_sent_count, rank_limit))
        estimates = np.where(self.was_sent[candidates], np.inf, self.model.estimate_utilities(candidates))
        rank = int(estimates.argmin())
        threshold = self.model.estimate_utilities(self.latest_new_rank) - self.margin
        return rank if estimates[rank] < threshold else None

    def _update_reciprocity(self) -> None:
        """Check that the opponent's last offer is new if and only if the last own offer was new."""
        received_rank, sent_ranks = self.state.received_ranks[-1], self.state.sent_ranks
        is_new_received = received_rank not in self.distinct_received_ranks
        if is_new_received:
            self.latest_new_rank = received_rank
            self.distinct_received_ranks.add(received_rank)
        if sent_ranks:
            is_new_sent = not self.was_sent[sent_ranks[-1]]
            self.was_sent[sent_ranks[-1]] = True
            if is_new_sent:
                self.distinct_sent_count += 1
            # The first two exchanges are exempt, because their pattern depends on which side opens.
            self.is_reciprocal = is_new_received == is_new_sent or len(sent_ranks) <= 2
