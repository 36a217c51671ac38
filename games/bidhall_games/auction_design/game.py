"""The state of one auction-design game: one round per market, scored against Myerson's auction."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import msgspec
import numpy as np

from bidhall.auction_design import Auction, Report, Result, Setup, Turn, second_price
from bidhall_games.auction_design.markets import draw_markets
from bidhall_games.auction_design.settings import DesignSettings
from bidhall_games.base import Game, Outcome, Seating, split_by_seat
from bidhall_theory.auction_design import optimal_revenue
from bidhall_theory.auction_design.revenue import integrate_revenue

MAX_RECORDED_SAMPLES = 40
"""The maximum number of samples per bidder that the record stores for the replay."""


class DesignGame(Game[Setup, Turn, Auction, Result]):
    """One game, in which every seat receives the same markets and samples."""

    def __init__(self, settings: DesignSettings, seating: Seating) -> None:
        self.rules, self.seating = settings.rules, seating
        self.markets = settings.pinned or draw_markets(self.rules, seating.stream("markets"))
        self.sample_rng = seating.stream("samples")
        self.report: Report | None = None
        self.score_totals = np.zeros(len(seating))
        self.rounds: list[dict[str, Any]] = []

    def setup(self, seat: int) -> Setup:
        return Setup(seat, self.seating.agent_seed(seat), len(self.seating), self.rules)

    def turns(self) -> dict[int, Turn]:
        if (round_index := len(self.rounds)) == self.rules.rounds:
            return {}
        self.samples = self.markets[round_index].draw_samples(self.sample_rng)
        return dict.fromkeys(range(len(self.seating)), Turn(round_index, self.samples, self.report))

    def advance(self, actions: Mapping[int, Auction]) -> None:
        round_index = len(self.rounds)
        market = self.markets[round_index]
        # The last digits of an integral differ between machines, and a record must verify on any.
        optimum = float(f"{optimal_revenue(market.bidders):.7g}")
        revenues = tuple(
            float(f"{integrate_revenue(actions[seat], market.bidders):.7g}") if seat in actions else 0.0
            for seat in range(len(self.seating))
        )
        scores = tuple(round(revenue / optimum, 5) for revenue in revenues)
        self.report = Report(
            round_index, market.family, tuple(map(str, market.bidders)), optimum, revenues, scores
        )
        self.score_totals += scores
        self.rounds.append(
            {
                "optimum": optimum,
                "revenues": list(revenues),
                "scores": list(scores),
                "second_price": round(integrate_revenue(second_price(), market.bidders) / optimum, 5),
                "samples": list(map(_select_recorded_samples, self.samples)),
            }
        )

    def public_scores(self) -> tuple[float, ...]:
        return tuple((self.score_totals / max(len(self.rounds), 1)).tolist())

    def result(self, seat: int) -> Result:
        assert self.report
        return Result(self.public_scores(), self.report)

    def outcome(self) -> Outcome:
        scores = np.array([round_history["scores"] for round_history in self.rounds])
        is_best = (scores > 0) & (scores == scores.max(axis=1, keepdims=True))
        figures = split_by_seat({"best in round": is_best.mean(axis=0), "worst round": scores.min(axis=0)})
        # If a second-price auction earns nearly the optimum in a market, every design scores well there.
        luck = [
            {"second price": fmean(round_history["second_price"] for round_history in self.rounds)}
        ] * len(self.seating)
        instance = msgspec.json.decode(msgspec.json.encode({"markets": self.markets}))
        return Outcome(self.public_scores(), instance, {"rounds": self.rounds}, luck=luck, figures=figures)


def _select_recorded_samples(samples: Sequence[float]) -> dict[str, list[Any]]:
    """Return a subset of `samples` with their descending ranks, densest among the highest values."""
    ranks = np.unique(
        np.ceil(len(samples) * np.linspace(0, 1, MAX_RECORDED_SAMPLES + 1)[1:] ** 2).astype(int)
    )
    if len(samples) <= MAX_RECORDED_SAMPLES:
        ranks = np.arange(1, len(samples) + 1)
    return {"ranks": ranks.tolist(), "values": np.sort(samples)[-ranks].tolist()}
