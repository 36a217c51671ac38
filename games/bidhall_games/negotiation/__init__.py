"""Bilateral negotiation by alternating offers, as in the Automated Negotiation League."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec

from bidhall.errors import RulesError
from bidhall.negotiation import MESSAGES, Action
from bidhall_games.base import GameType, Seating
from bidhall_games.charts import Section
from bidhall_games.negotiation.formats import parse_files
from bidhall_games.negotiation.game import NegotiationGame
from bidhall_games.negotiation.history import SIDES, NegotiationHistory
from bidhall_games.negotiation.replay import SECTIONS
from bidhall_games.negotiation.scenario import Scenario
from bidhall_games.negotiation.settings import NegotiationRules, parse_rules
from bidhall_games.negotiation.tables import build_tables
from bidhall_games.record import Record
from bidhall_games.tables import Table


class NegotiationType(GameType[NegotiationRules]):
    messages = MESSAGES
    title = "Negotiation"
    seat_range = range(2, 3)
    usual_seats = 2
    filler = "boulware"
    score_name = "utility"
    history_holds_actions = True

    def parse_rules(self, settings: Mapping[str, Any], seats: int) -> NegotiationRules:
        return parse_rules(settings)

    def parse_scenario(self, files: Mapping[str, bytes]) -> Any:
        return msgspec.to_builtins(parse_files(files))

    def check_ranked(self, rules: NegotiationRules, games: int) -> None:
        if rules.scenario and games > 1:
            raise RulesError(
                f"a team would play this scenario in {games} ranked games, and know its opponent's utility "
                "after the first; give each team 1 ranked game, make the stage unranked, or remove scenario"
            )

    def length(self, rules: NegotiationRules) -> int:
        return 2 * rules.rounds

    def roles(self, rules: NegotiationRules, seats: int) -> Sequence[str]:
        return SIDES

    def new_game(self, rules: NegotiationRules, seating: Seating) -> NegotiationGame:
        return NegotiationGame(rules, seating)

    def actions(self, record: Record) -> Iterable[Mapping[int, Action]]:
        return NegotiationHistory(**record.history).iter_actions(msgspec.convert(record.instance, Scenario))

    def tables(self, record: Record) -> dict[str, Table]:
        return build_tables(
            record, msgspec.convert(record.instance, Scenario), NegotiationHistory(**record.history)
        )

    def replay(self) -> Sequence[Section]:
        return SECTIONS


GAME_TYPE = NegotiationType()
