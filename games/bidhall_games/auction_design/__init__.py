"""The auction-design game: every seat designs an auction from the same samples of the same bidders."""

from collections.abc import Mapping, Sequence
from typing import Any

from bidhall.auction_design import MESSAGES
from bidhall.errors import RulesError
from bidhall_games.auction_design.game import DesignGame
from bidhall_games.auction_design.replay import SECTIONS
from bidhall_games.auction_design.settings import DesignSettings, parse_settings
from bidhall_games.auction_design.tables import build_tables
from bidhall_games.base import GameType, Seating
from bidhall_games.charts import Section
from bidhall_games.record import Record
from bidhall_games.tables import Table


class AuctionDesign(GameType[DesignSettings]):
    messages = MESSAGES
    title = "Auction design"
    seat_range = range(1, 65)
    usual_seats = 4
    filler = "guarded-reserve"
    score_name = "share of optimum"

    def parse_rules(self, settings: Mapping[str, Any], seats: int) -> DesignSettings:
        return parse_settings(settings, seats)

    def check_ranked(self, rules: DesignSettings, games: int) -> None:
        if games > 1 and rules.pinned:
            raise RulesError(
                "instance reveals its distributions to a team during the team's first game; "
                f"give each team 1 ranked game on them, not {games}, or remove instance"
            )

    def length(self, rules: DesignSettings) -> int:
        return rules.rules.rounds

    def new_game(self, rules: DesignSettings, seating: Seating) -> DesignGame:
        return DesignGame(rules, seating)

    def tables(self, record: Record) -> dict[str, Table]:
        return build_tables(record)

    def replay(self) -> Sequence[Section]:
        return SECTIONS


GAME_TYPE = AuctionDesign()
