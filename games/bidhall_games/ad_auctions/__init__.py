"""The Trading Agent Competition's Ad Auctions game.

Other packages may import this module, `ground_truth` and `simulation`. All other modules are internal.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from bidhall.ad_auctions import MESSAGES, QUERIES, BidBundle, Report, Setup
from bidhall_games.ad_auctions.game import AdAuctionGame, make_setup
from bidhall_games.ad_auctions.history import History
from bidhall_games.ad_auctions.replay import SECTIONS
from bidhall_games.ad_auctions.settings import Settings, parse_settings
from bidhall_games.ad_auctions.tables import make_tables
from bidhall_games.base import GameType, Seating
from bidhall_games.charts import Section
from bidhall_games.record import Record
from bidhall_games.tables import Table


class AdAuctions(GameType[Settings]):
    messages = MESSAGES
    title = "Ad auctions"
    seat_range = range(2, 17)
    usual_seats = 8
    filler = "baseline"
    score_name = "profit"
    history_holds_actions = True
    supports_similarity = True
    bid_names = QUERIES

    def extract_bids(self, action: BidBundle) -> dict[str, float]:
        return {query: bid.amount for query, bid in action.bids.items()}

    def parse_rules(self, settings: Mapping[str, Any], seats: int) -> Settings:
        return parse_settings(settings, seats)

    def length(self, rules: Settings) -> int:
        return rules.rules.days

    def roles(self, rules: Settings, seats: int) -> Sequence[str]:
        return rules.get_roles(seats)

    def new_game(self, rules: Settings, seating: Seating) -> AdAuctionGame:
        return AdAuctionGame(rules, seating)

    def actions(self, record: Record) -> Iterable[Mapping[int, BidBundle]]:
        return History.from_arrays(record.history).iter_actions()

    def tables(self, record: Record) -> dict[str, Table]:
        return make_tables(record, parse_settings(record.rules, len(record.players)).rules)

    def replay(self) -> Sequence[Section]:
        return SECTIONS


GAME_TYPE = AdAuctions()


def seat_views(record: Record) -> list[tuple[Setup, list[Report]]]:
    """Return each seat's setup and daily reports in `record`, exactly as the seat received them."""
    rules = parse_settings(record.rules, len(record.players)).rules
    seating, history = Seating(record.seed, record.names), History.from_arrays(record.history)
    daily_reports = [history.build_reports(day) for day in range(rules.days)]
    return [
        (make_setup(rules, record.instance, seating, seat), [reports[seat] for reports in daily_reports])
        for seat in range(len(seating))
    ]
