"""The state of one negotiation: alternating offers up to a deadline."""

from collections.abc import Mapping
from typing import Any

import msgspec

from bidhall.negotiation import Accept, Action, Issue, Offer, Result, Setup, Turn
from bidhall.negotiation.messages import Ending
from bidhall_games.base import Game, Outcome, Seating
from bidhall_games.negotiation.history import SIDES, NegotiationHistory
from bidhall_games.negotiation.settings import NegotiationRules


class NegotiationGame(Game[Setup, Turn, Action, Result]):
    def __init__(self, rules: NegotiationRules, seating: Seating) -> None:
        self.round_count, self.seating = rules.rounds, seating
        self.scenario = rules.create_scenario(seating)
        if seating.roles:
            self.opening_seat = seating.roles.index("first")
        else:
            self.opening_seat = int(seating.stream("sides").integers(2))
        self.last_turn_index = 2 * rules.rounds - 1
        self.turn_index, self.active_seat = 0, self.opening_seat
        self.offers: list[Any] = []
        self.ending: Ending | None = None

    def setup(self, seat: int) -> Setup:
        side = 0 if seat == self.opening_seat else 1
        profile = self.scenario.profiles[side]
        preferences = zip(self.scenario.issues, profile.weights, profile.utilities, strict=True)
        return Setup(
            seat=seat,
            seed=self.seating.agent_seed(seat),
            side=SIDES[side],
            opponent=self.seating.names[1 - seat],
            rounds=self.round_count,
            issues=tuple(
                Issue(issue.name, issue.values, weight, utilities) for issue, weight, utilities in preferences
            ),
            reservation=profile.reservation,
            discount=profile.discount,
        )

    def turns(self) -> dict[int, Turn]:
        if self.ending:
            return {}
        index, last_index = self.turn_index, self.last_turn_index
        offer = self.offers[-1] if index else None
        return {self.active_seat: Turn(index // 2, index / last_index, (last_index - index + 1) // 2, offer)}

    def advance(self, actions: Mapping[int, Action]) -> None:
        action = actions.get(self.active_seat)
        if isinstance(action, Offer):
            self.offers.append(action.outcome)
            if self.turn_index < self.last_turn_index:
                self.turn_index += 1
                self.active_seat = 1 - self.active_seat
            else:
                self._end_game("deadline")
        elif isinstance(action, Accept):
            self._end_game("deal")
        else:
            self._end_game("missed turn" if action is None else "walked away")

    def result(self, seat: int) -> Result:
        return self._result

    def outcome(self) -> Outcome:
        result, front, profiles = self._result, self.scenario.compute_front(), self.scenario.profiles
        # A permutation of two elements is its own inverse.
        side_by_seat = seat_by_side = (self.opening_seat, 1 - self.opening_seat)
        nash_utilities = front.utilities[front.find_nash_index([profile.reservation for profile in profiles])]
        luck = [
            {
                "opens": side == 0,
                "nash_utility": nash_utilities[side],
                "largest_sum": front.utilities[front.find_max_welfare_index()].sum(),
                "reservation": profiles[side].reservation,
                "discount": profiles[side].discount,
            }
            for side in side_by_seat
        ]
        figures = {
            "sum_of_utilities": sum(result.scores),
            "deals": result.deal is not None,
            "rounds": self.turn_index // 2 + 1,
            "pareto_distance": front.compute_distance([self._utilities[seat] for seat in seat_by_side]),
        }
        history = NegotiationHistory.from_offers(
            self.scenario, self.offers, result.ending, self.opening_seat, self.round_count
        )
        instance, roles = msgspec.to_builtins(self.scenario), [SIDES[side] for side in side_by_seat]
        return Outcome(result.scores, instance, vars(history), roles, luck, [figures] * 2)

    def _end_game(self, ending: Ending) -> None:
        self.ending = ending
        setups, time = [self.setup(0), self.setup(1)], self.turn_index / self.last_turn_index
        deal = self.offers[-1] if ending == "deal" else None
        self._utilities = [setup.utility(deal) if deal else setup.reservation for setup in setups]
        scores = tuple(setup.discounted(self._utilities[setup.seat], time) for setup in setups)
        self._result = Result(scores, deal, ending, self.active_seat, time)
