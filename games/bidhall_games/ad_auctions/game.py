"""The state of one ad-auctions game."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from bidhall.ad_auctions import ADS, PRODUCTS, QUERIES, Bid, BidBundle, Report, Result, Rules, Setup, Turn
from bidhall_games.ad_auctions.history import History
from bidhall_games.ad_auctions.instance import draw_instance, list_capacity_roles
from bidhall_games.ad_auctions.market import build_market
from bidhall_games.ad_auctions.measures import compute_luck, compute_seat_statistics
from bidhall_games.ad_auctions.settings import Settings
from bidhall_games.base import Game, Outcome, Seating

_AD_INDICES = {ad: index for index, ad in enumerate(ADS)}


def make_setup(rules: Rules, instance: Mapping[str, Any], seating: Seating, seat: int) -> Setup:
    """Return the `Setup` of `seat`, which holds only the part of `instance` that the seat may know."""
    advertiser = instance["advertisers"][seat]
    return Setup(
        seat=seat,
        seats=len(seating),
        seed=seating.agent_seed(seat),
        days=rules.days,
        queries=QUERIES,
        products=PRODUCTS,
        capacity=advertiser["capacity"],
        manufacturer=advertiser["manufacturer"],
        component=advertiser["component"],
        squashing=instance["squashing"],
        promoted_slots=instance["promoted_slots"],
        rules=rules,
    )


class AdAuctionGame(Game[Setup, Turn, BidBundle, Result]):
    """One game. Two games with the same seed share their random draws, whatever the agents do.

    The capacities, instance, bursts, user transitions and each day's searches use separate random streams.
    """

    def __init__(self, settings: Settings, seating: Seating) -> None:
        # imported here so that reading a record needs no numba
        from bidhall_games.ad_auctions.kernel import play_day

        self._play_day = play_day
        self._rules = rules = settings.rules
        self._seating = seating
        shuffled_roles = seating.stream("capacities").permutation(list_capacity_roles(len(seating))).tolist()
        roles = list(seating.roles or shuffled_roles)
        self._roles = roles if settings.get_roles(len(seating)) else []
        instance = draw_instance(rules, settings.pinned, roles, seating.stream("instance"))
        self._instance: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(instance))
        self._market = build_market(rules, self._instance, seating)
        self._history = History.create_empty(rules.days, len(seating))
        self._history.offers["sent"] = self._history.accounts["answered"] = True
        self._history.bursts[:] = self._market.bursts[rules.warm_up_days :]

        self._bids: list[Mapping[str, Bid]] = [dict.fromkeys(QUERIES, Bid(0.0))] * len(seating)
        self._limits = [math.inf] * len(seating)
        self._day = 0
        self._final_reports: list[list[Report]] = []

    def setup(self, seat: int) -> Setup:
        return make_setup(self._rules, self._instance, self._seating, seat)

    def turns(self) -> Mapping[int, Turn]:
        day, report_day = self._day, self._day - self._rules.report_delay
        if day == self._rules.days:
            return {}
        if report_day < 0:
            return dict.fromkeys(range(len(self._seating)), Turn(day, None))
        return {
            seat: Turn(day, report) for seat, report in enumerate(self._history.build_reports(report_day))
        }

    def advance(self, actions: Mapping[int, BidBundle]) -> None:
        history = self._history
        self._record_bundles(actions)
        self._play_day(
            self._market, history.offers, history.metrics, history.accounts, history.users, self._day
        )
        self._day += 1

    def result(self, seat: int) -> Result:
        if not self._final_reports:
            unreported_days = range(self._rules.days)[-self._rules.report_delay :]
            self._final_reports = [self._history.build_reports(day) for day in unreported_days]
        return Result(tuple(self._get_balances(-1)), tuple(reports[seat] for reports in self._final_reports))

    def public_scores(self) -> Sequence[float]:
        if self._day == self._rules.days:
            return self._get_balances(-1)
        report_day = self._day - self._rules.report_delay
        return self._get_balances(report_day) if report_day >= 0 else [0.0] * len(self._seating)

    def outcome(self) -> Outcome:
        return Outcome(
            scores=self._get_balances(-1),
            instance=self._instance,
            history=self._history.to_arrays(),
            roles=self._roles,
            luck=compute_luck(self._rules, self._instance, self._market.bursts),
            figures=compute_seat_statistics(self._instance, self._history),
        )

    def _get_balances(self, day: int) -> list[float]:
        return list(self._history.accounts[day]["balance"].tolist())

    def _record_bundles(self, actions: Mapping[int, BidBundle]) -> None:
        """Write today's offers to the history. Where `actions` omits a seat or query, yesterday's stays."""
        offers, accounts = self._history.offers[self._day], self._history.accounts[self._day]
        bids: list[Bid] = []
        for seat in range(len(accounts)):
            seat_bids: Mapping[str, Bid] = {}
            if (bundle := actions.get(seat)) is None:
                accounts["answered"][seat] = False
            else:
                seat_bids = bundle.bids
                self._limits[seat] = math.inf if bundle.limit is None else bundle.limit
            if len(seat_bids) < len(QUERIES):
                offers["sent"][seat] = [query in seat_bids for query in QUERIES]
                seat_bids = {**self._bids[seat], **seat_bids}
            self._bids[seat] = seat_bids
            bids += seat_bids.values()  # validation has sorted the bundle into query order
        offers = offers.ravel()
        offers["bid"] = [bid.amount for bid in bids]
        offers["limit"] = [math.inf if bid.limit is None else bid.limit for bid in bids]
        offers["ad"] = bytearray([_AD_INDICES[bid.ad] for bid in bids])
        accounts["limit"] = self._limits
