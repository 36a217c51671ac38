"""Budget pacing in real-time bidding."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from bidhall.errors import RulesError
from bidhall.pacing import MESSAGES, Bid
from bidhall_games.base import GameType, Seating
from bidhall_games.charts import Section
from bidhall_games.pacing.game import PacingGame
from bidhall_games.pacing.history import PacingHistory
from bidhall_games.pacing.logs import read_log
from bidhall_games.pacing.replay import SECTIONS
from bidhall_games.pacing.settings import PacingSettings, parse_settings
from bidhall_games.pacing.tables import build_tables
from bidhall_games.record import Record
from bidhall_games.tables import Table

DAYS_PER_RANKED_GAME = 10
"""The log days required per ranked game, so that fewer than 5% of a team's games repeat a day."""


class Pacing(GameType[PacingSettings]):
    messages = MESSAGES
    title = "Budget pacing"
    seat_range = range(1, 9)
    usual_seats = 4
    filler = "pid"
    score_name = "clicks"
    history_holds_actions = True
    supports_similarity = True
    bid_names = ("amount times rate",)

    def extract_bids(self, action: Bid) -> dict[str, float]:
        # As a bid of its own, the rate would be 1 for most agents, and half of their bids would agree.
        return {self.bid_names[0]: action.amount * action.rate}

    def parse_rules(self, settings: Mapping[str, Any], seats: int) -> PacingSettings:
        return parse_settings(settings)

    def parse_scenario(self, files: Mapping[str, bytes]) -> dict[str, list[Any]]:
        return read_log(files)

    def check_ranked(self, rules: PacingSettings, games: int) -> None:
        if rules.log is None or games <= 1:
            return
        if rules.pinned.day is not None:
            raise RulesError(
                f"instance.day makes all {games} of a team's ranked games use one day of the log; remove it"
            )
        if rules.day_count < DAYS_PER_RANKED_GAME * games:
            raise RulesError(
                f"{games} ranked games per team need a log of {DAYS_PER_RANKED_GAME * games:,} days, so that "
                f"days rarely repeat, but the log has {rules.day_count:,}; play fewer games, or reduce "
                f"auctions (now {rules.rules.auctions:,} per day)"
            )

    def length(self, rules: PacingSettings) -> int:
        return rules.rules.slots

    def new_game(self, rules: PacingSettings, seating: Seating) -> PacingGame:
        return PacingGame(rules, seating)

    def actions(self, record: Record) -> Iterable[Mapping[int, Bid]]:
        return PacingHistory(**record.history).iter_actions()

    def tables(self, record: Record) -> dict[str, Table]:
        return build_tables(record, parse_settings(record.rules).rules)

    def replay(self) -> Sequence[Section]:
        return SECTIONS


GAME_TYPE = Pacing()
