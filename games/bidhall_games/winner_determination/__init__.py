"""The winner-determination game: every seat solves the same combinatorial auctions."""

from collections.abc import Mapping, Sequence
from typing import Any

from bidhall.errors import RulesError
from bidhall.timing import FREE_SECONDS, Clock
from bidhall.winner_determination import MESSAGES, format_cats
from bidhall_games.base import GameType, Seating
from bidhall_games.charts import Section
from bidhall_games.decoding import decode_text
from bidhall_games.record import Record
from bidhall_games.tables import Table
from bidhall_games.winner_determination.game import WinnerDeterminationGame
from bidhall_games.winner_determination.replay import SECTIONS
from bidhall_games.winner_determination.settings import (
    WinnerDeterminationSettings,
    parse_scenario_file,
    parse_settings,
)
from bidhall_games.winner_determination.tables import build_tables


class WinnerDeterminationType(GameType[WinnerDeterminationSettings]):
    messages = MESSAGES
    title = "Winner determination"
    seat_range = range(1, 65)
    usual_seats = 4
    filler = "greedy"
    score_name = "share of bound"

    def parse_rules(self, settings: Mapping[str, Any], seats: int) -> WinnerDeterminationSettings:
        return parse_settings(settings)

    def parse_scenario(self, files: Mapping[str, bytes]) -> dict[str, str]:
        return {
            name: format_cats(parse_scenario_file(decode_text(data, name), name))
            for name, data in files.items()
        }

    def check_ranked(self, rules: WinnerDeterminationSettings, games: int) -> None:
        if games > 1 and (rules.scenario or rules.pinned_sources):
            raise RulesError(
                "a team could solve the auctions of a scenario or an instance offline after its first game; "
                f"give each team 1 ranked game on them, not {games}, or let every game generate its own"
            )

    def check_clock(self, rules: WinnerDeterminationSettings, clock: Clock) -> None:
        seconds, round_count = rules.rules.seconds, rules.rules.rounds
        if seconds >= clock.deadline:
            raise RulesError(
                f"seconds = {seconds:g} is not less than deadline = {clock.deadline:g}, so a solver that "
                "uses its time would be late in every round; lower seconds or raise deadline"
            )
        if (required_bank := round_count * (seconds - FREE_SECONDS)) > clock.bank:
            raise RulesError(
                f"seconds = {seconds:g} in each of rounds = {round_count} draws {required_bank:g} s from "
                f"time_bank = {clock.bank:g}, so a solver that uses its time would be late in the last "
                "rounds; lower seconds or rounds, or raise time_bank"
            )

    def length(self, rules: WinnerDeterminationSettings) -> int:
        return rules.rules.rounds

    def new_game(self, rules: WinnerDeterminationSettings, seating: Seating) -> WinnerDeterminationGame:
        return WinnerDeterminationGame(rules, seating)

    def tables(self, record: Record) -> dict[str, Table]:
        return build_tables(record)

    def replay(self) -> Sequence[Section]:
        return SECTIONS


GAME_TYPE = WinnerDeterminationType()
