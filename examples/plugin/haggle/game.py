"""The rules of `haggle`, including the hidden value of each seat."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import msgspec

from bidhall.errors import RulesError
from bidhall_games import Game, GameType, Outcome, Record, Seating
from bidhall_games.charts import Chart, Section, Series, Sheet
from bidhall_games.decoding import decode_text
from bidhall_games.settings import check_names, convert
from bidhall_games.tables import Table
from haggle import MAX_PRICE, MESSAGES, Accept, Action, Offer, Result, Role, Setup, Turn, gain

ROLES: tuple[Role, ...] = ("buyer", "seller")
Price = Annotated[float, msgspec.Meta(ge=0, le=MAX_PRICE)]


class Rules(msgspec.Struct, frozen=True):
    rounds: Annotated[int, msgspec.Meta(ge=2, le=1000)] = 10
    scenario: tuple[Price, Price] | None = None
    """The item's value to the buyer and to the seller. By default they are random."""


class Haggle(Game[Setup, Turn, Action, Result]):
    def __init__(self, rules: Rules, seating: Seating) -> None:
        self.rules, self.seating = rules, seating
        self.roles = msgspec.convert(
            seating.roles or seating.stream("roles").permutation(ROLES).tolist(), list[Role]
        )
        values_by_role = rules.scenario or seating.stream("values").uniform([50, 0], [100, 50]).tolist()
        self.values = [values_by_role[ROLES.index(role)] for role in self.roles]
        self.offers: list[float | None] = []
        self.price: float | None = None

    def setup(self, seat: int) -> Setup:
        seed = self.seating.agent_seed(seat)
        return Setup(seat, seed, self.roles[seat], self.values[seat], self.rules.rounds)

    def turns(self) -> dict[int, Turn]:
        round_index = len(self.offers)
        if self.price is not None or round_index == self.rules.rounds:
            return {}
        return {round_index % 2: Turn(round_index, self.offers[-1] if self.offers else None)}

    def advance(self, actions: Mapping[int, Action]) -> None:
        action = actions.get(len(self.offers) % 2)
        if isinstance(action, Accept):
            self.price = self.offers[-1]
        else:
            self.offers.append(action.price if isinstance(action, Offer) else None)

    def result(self, seat: int) -> Result:
        return Result(self.compute_scores(), self.price)

    def outcome(self) -> Outcome:
        history = {"offers": self.offers, "price": self.price}
        luck = [{"value": gain(role, value, 50)} for role, value in zip(self.roles, self.values, strict=True)]
        return Outcome(self.compute_scores(), {"values": self.values}, history, self.roles, luck)

    def compute_scores(self) -> tuple[float, ...]:
        if self.price is None:
            return (0.0, 0.0)
        return tuple(gain(role, self.values[seat], self.price) for seat, role in enumerate(self.roles))


class HaggleType(GameType[Rules]):
    messages = MESSAGES
    title = "Haggling"
    seat_range = range(2, 3)
    usual_seats = 2
    filler = "yielder"
    score_name = "gain"

    def parse_rules(self, settings: Mapping[str, Any], seats: int) -> Rules:
        check_names("setting", settings, Rules.__struct_fields__)
        return convert(settings, Rules)

    def parse_scenario(self, files: Mapping[str, bytes]) -> list[float]:
        words = [word for name, data in files.items() for word in decode_text(data, name).split()]
        try:
            return [float(word) for word in words]
        except ValueError:
            raise RulesError("a scenario holds two numbers: the buyer's value and the seller's") from None

    def length(self, rules: Rules) -> int:
        return rules.rounds

    def roles(self, rules: Rules, seats: int) -> Sequence[str]:
        return ROLES

    def new_game(self, rules: Rules, seating: Seating) -> Haggle:
        return Haggle(rules, seating)

    def tables(self, record: Record) -> dict[str, Table]:
        prices = record.history["offers"]
        rounds = list(range(len(prices)))
        offers = {"round": rounds, "seat": [number % 2 for number in rounds], "price": prices}
        values = {"seat": [0, 1], "role": record.roles, "value": record.instance["values"]}
        return {"offers": Table("Offers", offers, "all"), "values": Table("Values", values, "seat")}

    def replay(self) -> Sequence[Section]:
        chart = Chart("Offers", (Series("offers", "round", "price", by="seat"),), "round", "price")
        return [Section("The haggle", (chart, Sheet("values")))]


GAME_TYPE = HaggleType()
