"""LearningAgent, from the Automated Negotiation League of 2022."""

import math
from statistics import fmean

import msgspec

from bidhall import parameter
from bidhall.negotiation import Result, Setup, Turn
from bidhall_agents.negotiation.acceptance import above
from bidhall_agents.negotiation.base import AcceptanceStrategy, BiddingStrategy, NegotiationState, Negotiator
from bidhall_agents.negotiation.models import MODELS
from bidhall_agents.negotiation.opponent_history import (
    SECOND_PHASE_START,
    SLOT_COUNT,
    OpponentHistory,
    OpponentNote,
    get_slot_index,
)

FINAL_PHASE_START = 0.95
SAMPLE_COUNT = 2000
FINAL_SAMPLE_COUNT = 10_000


class Learning(Negotiator):
    """Adapts its utility threshold to each opponent, and offers outcomes that the opponent should accept."""

    floor = parameter(0.6, 0.0, 1.0)
    model = parameter("frequency", choices=list(MODELS))

    def start(self, setup: Setup) -> None:
        self.topic = f"LearningAgent's meetings with {setup.opponent}"
        notes = msgspec.convert(self.memory.recall(self.topic), list[OpponentNote])
        self.history = OpponentHistory.from_notes(notes)
        self.offered_by_slot: list[list[float]] = [[] for _ in range(SLOT_COUNT)]
        self.rejected_by_slot: list[list[float]] = [[] for _ in range(SLOT_COUNT)]
        super().start(setup)

    def compute_threshold(self, time: float) -> float:
        """Return the minimum own utility to offer or accept at `time`, which runs from 0 to 1."""
        history = self.history
        initial = 0.95 * self.state.space.utilities[0]
        final = (
            0.55 * history.mean_utility
            + 0.4 * history.mean_best_received
            - 0.5 * history.utility_deviation**2
        )
        progress = math.expm1(history.alpha * time) / math.expm1(history.alpha)
        return max(self.floor, initial - (initial - final) * progress, self.state.setup.reservation)

    def acceptance(self, state: NegotiationState) -> AcceptanceStrategy:
        return above(self.compute_threshold)

    def bidding(self, state: NegotiationState) -> BiddingStrategy:
        space, model, rng = state.space, state.model, state.rng
        assert model

        def choose_offer(turn: Turn) -> int:
            candidate_count = space.count_at_least(self.compute_threshold(turn.time))
            is_final_phase = turn.time > FINAL_PHASE_START
            # Samples below the threshold are discarded, so draw only the number that would be above it.
            sample_count = FINAL_SAMPLE_COUNT if is_final_phase else SAMPLE_COUNT
            hit_count = rng.binomial(sample_count, candidate_count / len(space))
            if turn.time < SECOND_PHASE_START:
                return int(rng.integers(candidate_count)) if hit_count else 0
            slot = get_slot_index(turn.time)
            self.offered_by_slot[slot].append(float(model.estimate_utilities(state.received_ranks[-1])))
            if state.sent_ranks:
                self.rejected_by_slot[slot].append(float(model.estimate_utilities(state.sent_ranks[-1])))
            best_received_rank = state.best_received_rank
            if is_final_phase and best_received_rank is not None and best_received_rank < candidate_count:
                return best_received_rank
            if not hit_count:
                return 0
            sampled_ranks = rng.integers(candidate_count, size=hit_count)
            estimates = model.estimate_utilities(sampled_ranks)
            best_index = estimates.argmax()
            if estimates[best_index] > self.history.thresholds[slot]:
                return int(sampled_ranks[best_index])
            return 0

        return choose_offer

    def finish(self, result: Result) -> None:
        if result.ending == "missed turn":
            return  # such a game has no information about the opponent's strategy
        setup, rank = self.state.setup, self.state.best_received_rank
        best_received = None if rank is None else self.state.space.utilities[rank]
        utility = setup.utility(result.deal) if result.deal else best_received or setup.reservation
        note = OpponentNote(
            utility=utility,
            best_received=utility if best_received is None else best_received,
            mean_offered=[fmean(estimates) if estimates else None for estimates in self.offered_by_slot],
            best_rejected=[max(estimates, default=None) for estimates in self.rejected_by_slot],
        )
        self.memory.remember(self.topic, note)
