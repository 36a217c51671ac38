"""The state of one game: a round for each auction, scored against that auction's LP bound."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import msgspec
import numpy as np

from bidhall.winner_determination import Allocation, Auction, Report, Result, Setup, Turn, format_cats
from bidhall_games.base import Game, Outcome, Seating, split_by_seat
from bidhall_games.winner_determination.settings import AuctionSource, WinnerDeterminationSettings
from bidhall_theory.winner_determination.generation import AuctionSpec
from bidhall_theory.winner_determination.packing import SetPacking


class WinnerDeterminationGame(Game[Setup, Turn, Allocation, Result]):
    """Creates each auction when its round starts, and records only the bids that some seat accepted."""

    def __init__(self, settings: WinnerDeterminationSettings, seating: Seating) -> None:
        self.rules, self.scenario, self.seating = settings.rules, settings.scenario, seating
        self.sources = settings.pinned_sources or self._draw_sources(seating.stream("auctions"))
        self.reports: list[Report] = []
        self.round_history: list[dict[str, Any]] = []

    def setup(self, seat: int) -> Setup:
        return Setup(seat, self.seating.agent_seed(seat), len(self.seating), self.rules)

    def turns(self) -> dict[int, Turn]:
        if (round_index := len(self.reports)) == self.rules.rounds:
            return {}
        self.auction = self._create_auction(self.sources[round_index])
        turn = Turn(round_index, self.auction, self.reports[-1] if round_index else None)
        return dict.fromkeys(range(len(self.seating)), turn)

    def advance(self, actions: Mapping[int, Allocation]) -> None:
        auction, packing, round_index = self.auction, SetPacking(self.auction), len(self.reports)
        # The last digits of an LP's value differ between machines, and a record must verify on all of them.
        bound = float(f"{packing.relaxation.bound:.10g}")

        def compute_score(revenue: float) -> float:
            return round(revenue / bound, 8)

        seats = range(len(self.seating))
        winners = tuple(tuple(actions[seat].winners) if seat in actions else () for seat in seats)
        revenues = tuple(map(auction.revenue, winners))
        scores = tuple(map(compute_score, revenues))
        report = Report(round_index, self.sources[round_index].source, bound, winners, revenues, scores)
        self.reports.append(report)
        accepted_bids = {index: auction.bids[index] for index in sorted(set().union(*winners))}
        self.round_history.append(
            msgspec.to_builtins(report)
            | {
                "goods": auction.goods,
                "bids": len(auction.bids),
                "greedy": compute_score(packing.auction.revenue(packing.allocate_greedily())),
                "accepted": [[index, bid.price, list(bid.goods)] for index, bid in accepted_bids.items()],
            }
        )

    def public_scores(self) -> tuple[float, ...]:
        scores_by_seat = zip(*(report.scores for report in self.reports), strict=True)
        return tuple(map(fmean, scores_by_seat)) or (0.0,) * len(self.seating)

    def result(self, seat: int) -> Result:
        return Result(self.public_scores(), self.reports[-1])

    def outcome(self) -> Outcome:
        scores = np.array([report.scores for report in self.reports])
        is_best = (scores > 0) & (scores == scores.max(axis=1, keepdims=True))
        figures = split_by_seat({"best in round": is_best.mean(axis=0), "worst round": scores.min(axis=0)})
        # The achievable fraction of the bound depends on the auctions, and the greedy score measures that.
        luck = [{"greedy": fmean(entry["greedy"] for entry in self.round_history)}] * len(self.seating)
        instance = {"auctions": msgspec.to_builtins(list(self.sources))}
        rules = None
        if self.scenario:
            played_names = sorted({entry.source for entry in self.sources})
            files = {name: format_cats(self.scenario[name]) for name in played_names}
            rules = {"seconds": self.rules.seconds, "scenario": files, "instance": instance}
        history = {"rounds": self.round_history}
        return Outcome(self.public_scores(), instance, history, luck=luck, figures=figures, rules=rules)

    def _draw_sources(self, rng: np.random.Generator) -> Sequence[AuctionSource]:
        """Return each round's source. Every family or file is used once before any is repeated."""
        names = sorted(self.scenario) or self.rules.families
        shuffled_names = [
            names[index]
            for _ in range(0, self.rules.rounds, len(names))
            for index in rng.permutation(len(names))
        ]
        return [AuctionSource(name, int(rng.integers(2**63))) for name in shuffled_names[: self.rules.rounds]]

    def _create_auction(self, entry: AuctionSource) -> Auction:
        if self.scenario:
            return self.scenario[entry.source]
        return AuctionSpec(entry.source, self.rules.goods, self.rules.bids, entry.seed).generate_auction()
