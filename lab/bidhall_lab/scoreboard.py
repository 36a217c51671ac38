"""The output of `bidhall play`: scores, refused actions and late turns."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from bidhall.terminal import print_table
from bidhall.timing import FREE_SECONDS, Clock
from bidhall_games import Record
from bidhall_games.standings import estimate_mean
from bidhall_lab.arena import Arena
from bidhall_lab.warning_counter import WarningCounter


class Scoreboard:
    """Collects the scores of games in which the agents `names` had the same seats."""

    def __init__(self, arena: Arena, names: list[str]) -> None:
        self.arena = arena
        self.names = names
        self.games: list[dict[str, Any]] = []
        self._refusals = WarningCounter("refused action")
        self._late_turns = WarningCounter("turn", " that would have been late on a server")

    def add_record(self, record: Record) -> None:
        """Add the scores, refused actions and late turns of `record`."""
        refusal_counts, late_counts = [0] * len(self.names), [0] * len(self.names)
        for fault in record.faults:
            self._refusals.add(self.names[fault.seat], record.seed, fault.message)
            refusal_counts[fault.seat] += 1
        for seat, message in find_late_turns(record, self.arena):
            self._late_turns.add(self.names[seat], record.seed, message)
            late_counts[seat] += 1
        game = {"seed": record.seed, "scores": record.scores, "roles": record.roles}
        self.games.append(game | {"refused": refusal_counts, "late": late_counts})

    def list_warnings(self) -> list[str]:
        """Return a warning for each agent with refused actions, and for each with late turns."""
        return self._refusals.list_warnings() + self._late_turns.list_warnings()

    def to_dict(self) -> dict[str, Any]:
        """Return all games in the format of `--json`."""
        return {"game": self.arena.game, "agents": self.names, "games": self.games}

    def print_scores(self) -> None:
        """Print the scores of a single game, or the means of several games."""
        score_name, first_game = self.arena.game_type.score_name, self.games[0]
        columns: dict[str, Any] = {"seat": range(len(self.names)), "agent": self.names}
        if len(self.games) == 1:
            title = f"{self.arena.game}, seed {first_game['seed']}"
            if first_game["roles"]:
                columns["role"] = first_game["roles"]
            columns[score_name] = first_game["scores"]
        else:
            title = f"{self.arena.game}, seeds {first_game['seed']} to {self.games[-1]['seed']}"
            scores_by_seat = np.array([game["scores"] for game in self.games]).T
            estimates = [estimate_mean(scores.tolist()) for scores in scores_by_seat]
            means, lows, highs = zip(*estimates, strict=True)
            columns |= {f"mean {score_name}": means, "95% low": lows, "95% high": highs}
        print_table(list(columns), zip(*columns.values(), strict=True), title)


def find_late_turns(record: Record, arena: Arena) -> Iterator[tuple[int, str]]:
    """Yield the seat and a message for each turn of `record` that exceeds the time limits of `arena`."""
    turn_name = arena.game_type.messages.turn_name
    clocks = [Clock(arena.deadline, arena.time_bank) for _ in record.players]
    for turn, seat in np.argwhere(record.seconds > min(FREE_SECONDS, arena.deadline)).tolist():
        clock, seconds = clocks[seat], float(record.seconds[turn, seat])
        if seconds > (allowed := clock.get_allowed_seconds()):
            limit_name = (
                "the deadline" if math.isclose(allowed, arena.deadline) else "the remaining time bank"
            )
            is_first_turn = np.isnan(record.seconds[:turn, seat]).all()
            startup = " including __init__ and start" if is_first_turn else ""
            yield (
                seat,
                f"{turn_name} {turn} took {seconds:.3g} s{startup}, and {limit_name} is {allowed:.3g} s",
            )
        clock.charge_seconds(min(seconds, allowed))
