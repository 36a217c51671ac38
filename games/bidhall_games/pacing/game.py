"""The state of one pacing game."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from bidhall.pacing import Bid, Report, Result, Setup, Turn, compute_jump
from bidhall_games.base import Game, Outcome, Seating, split_by_seat
from bidhall_games.pacing.days import (
    build_day_from_log,
    compute_typical_traffic,
    extract_log_day,
    generate_day,
)
from bidhall_games.pacing.history import PacingHistory
from bidhall_games.pacing.offline_optimum import compute_offline_optimum
from bidhall_games.pacing.settings import PacingSettings


class PacingGame(Game[Setup, Turn, Bid, Result]):
    """One game. Its auctions and its users' click thresholds depend only on the seed, not on the actions."""

    def __init__(self, settings: PacingSettings, seating: Seating) -> None:
        from bidhall_games.pacing.auctions import run_auctions  # only playing needs numba

        self._run_auctions = run_auctions
        self._rules, pinned, log = settings
        self._seating = seating
        self._recorded_rules: dict[str, Any] | None = None
        rules, seat_count = self._rules, len(seating)
        if log is None:
            self._day = generate_day(rules, pinned, seating)
        else:
            # Consecutive seeds select consecutive days of the log.
            day_index = seating.seed % settings.day_count if pinned.day is None else pinned.day
            log = extract_log_day(log, day_index, rules.auctions)
            self._day = build_day_from_log(rules, log, seat_count)
            self._recorded_rules = msgspec.to_builtins(rules) | {"scenario": msgspec.to_builtins(log)}
        self._entry_draws = seating.stream("lots").random(self._day.click_rates.shape, np.float32)
        self._history = PacingHistory.create_empty(self._day, rules.budget)

        traffic = compute_typical_traffic(rules)
        self._traffic = tuple(traffic.tolist())
        self._traffic_left = tuple(traffic[::-1].cumsum()[::-1].tolist())
        self._slot = 0
        self._bids = [Bid(0.0)] * seat_count
        self._jumps = [0.0] * seat_count
        self._turns = dict.fromkeys(range(seat_count), Turn(0, rules.budget, None, Report(0, 0, 0.0, 0.0)))

    def setup(self, seat: int) -> Setup:
        return Setup(
            seat=seat,
            seats=len(self._seating),
            seed=self._seating.agent_seed(seat),
            budget=self._rules.budget,
            traffic=self._traffic,
            traffic_left=self._traffic_left,
            rules=self._rules,
        )

    def turns(self) -> Mapping[int, Turn]:
        return dict(self._turns) if self._slot < self._rules.slots else {}

    def advance(self, actions: Mapping[int, Bid]) -> None:
        slot, history, day = self._slot, self._history, self._day
        for seat, bid in actions.items():
            history.answered[slot, seat] = True
            history.jumps[slot, seat] = jump_size = compute_jump(self._bids[seat].amount, bid.amount)
            self._jumps[seat] += jump_size
            self._bids[seat] = bid
        bids, rates = history.bids[slot], history.rates[slot]
        slot_totals, budgets = history.bought[slot], history.left[slot + 1]
        bids[:] = [bid.amount for bid in self._bids]
        rates[:] = [bid.rate for bid in self._bids]
        budgets[:] = history.left[slot]
        start, stop = day.starts[slot : slot + 2].tolist()
        self._run_auctions(
            start,
            stop,
            day.prices,
            day.click_rates,
            day.click_thresholds,
            self._entry_draws,
            bids,
            rates,
            budgets,
            slot_totals,
        )
        self._slot += 1
        for seat, (seat_totals, budget_left) in enumerate(
            zip(slot_totals.tolist(), budgets.tolist(), strict=True)
        ):
            self._turns[seat] = self._build_next_turn(self._turns[seat], seat_totals, budget_left)

    def result(self, seat: int) -> Result:
        last_turn = self._turns[seat]
        assert last_turn.report is not None
        return Result(tuple(self.public_scores()), last_turn.budget_left, last_turn.report, last_turn.total)

    def public_scores(self) -> Sequence[float]:
        return [
            getattr(turn.total, self._rules.score) - self._rules.jump_weight * jumps
            for turn, jumps in zip(self._turns.values(), self._jumps, strict=True)
        ]

    def outcome(self) -> Outcome:
        history, day = self._history, self._day
        optima = [compute_offline_optimum(day.prices, rates, self._rules.budget) for rates in day.click_rates]
        history.hindsight[:] = np.round(optima, 9)  # the order of its sums depends on the processor
        totals = history.compute_totals()
        # No strategy can expect more clicks than the sum of its click rates, so any excess is luck.
        luck = {
            "bound": history.hindsight[:, 0],
            "lucky_clicks": totals["clicks"] - totals["expected_clicks"],
        }
        return Outcome(
            scores=self.public_scores(),
            instance=day.instance,
            history=vars(history),
            luck=split_by_seat(luck),
            figures=split_by_seat(totals),
            rules=self._recorded_rules,
        )

    def _build_next_turn(self, turn: Turn, slot_totals: Sequence[float], budget_left: float) -> Turn:
        report = Report(
            int(slot_totals[0]), int(slot_totals[1]), slot_totals[2], turn.budget_left - budget_left
        )
        total = Report(
            turn.total.impressions + report.impressions,
            turn.total.clicks + report.clicks,
            turn.total.expected_clicks + report.expected_clicks,
            self._rules.budget - budget_left,
        )
        return Turn(self._slot, budget_left, report, total)
