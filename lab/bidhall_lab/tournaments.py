"""Run a local tournament with the schedule and the standings of a server's stage, on raw scores."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from statistics import fmean
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import asdict, replace

from bidhall.loader import AgentSpec
from bidhall_games.plots import escape_plotly_text
from bidhall_games.schedule import create_schedule
from bidhall_games.standings import ScoreEntry, Standing, standings
from bidhall_games.tables import Table
from bidhall_lab.arena import Arena
from bidhall_lab.errors import LabError
from bidhall_lab.fixtures import (
    FailedGame,
    Fixture,
    GameSummary,
    derive_game_seed,
    get_game_summary,
    play_games,
    play_series,
)
from bidhall_lab.reports import Report, build_error_bars, build_table, create_figure
from bidhall_workers import Workers

MAX_ADJUSTED_SCORES = 20_000
"""Above this number of scores, luck averages out and is not adjusted for, which saves memory."""
_NO_MEASURES: Mapping[str, float] = {}


def tournament(
    arena: Arena | str,
    agents: Sequence[AgentSpec],
    games: int = 100,
    *,
    seed: int = 0,
    learn: bool = False,
    both_sides: bool = False,
    workers: Workers | None = None,
) -> "Tournament":
    """Play `games` games for each of `agents`, balanced over opponents, seats and roles, and rank them.

    `seed` selects the games. With `learn`, each agent keeps its `memory` from game to game. With
    `both_sides`, every game is played once for each rotation of the seats, and an agent's mean over the
    rotations counts as one score. An agent ranks below every agent that failed a smaller share of its games.
    Raises `LabError` if `agents` is empty or `games` is below 1.
    """
    arena, workers = Arena.from_value(arena), workers or Workers()
    if not agents:
        raise LabError("agents is empty; a tournament requires at least one agent")
    if games < 1:
        raise LabError(f"games must be at least 1 for a tournament, not {games}")
    with workers:
        factories = arena.load_by_name(agents, workers=workers)
        names = list(factories)
        matches = create_schedule(len(names), arena.seats, games, arena.roles, derive_game_seed(seed, 0))

        def generate_fixtures() -> Iterator[Fixture]:
            for game_index, match in enumerate(matches):
                seat_names = tuple(None if index is None else names[index] for index in match.entrants)
                seated = arena.fill([None if name is None else factories[name] for name in seat_names])
                fixture = Fixture(arena, seated, derive_game_seed(seed, game_index), match.roles, seat_names)
                yield from fixture.list_seat_rotations() if both_sides else [fixture]

        game_count = len(matches) * (arena.seats if both_sides else 1)
        with workers.track_progress("Playing", game_count):
            fixtures = generate_fixtures()
            results = play_series(list(fixtures), workers) if learn else play_games(fixtures, workers)
            return Tournament(arena, names, results, adjusted=game_count * arena.seats <= MAX_ADJUSTED_SCORES)


class TournamentGame(msgspec.Struct, array_like=True):
    """Holds one game. The lists have one entry per seat, and `scores` is None if the game has no result."""

    seed: int
    agents: list[str]
    is_house: list[bool]
    roles: Sequence[str]
    scores: list[float] | None = None
    refused: list[int] | None = None
    failed_seats: Sequence[int] = ()
    """The seats whose agents failed. Their scores are the tournament's `failure_score`."""


class Tournament(Report):
    """Reports the ranking in `standings`. `iter_games()` yields every game's scores."""

    def __init__(
        self,
        arena: Arena,
        names: Sequence[str],
        results: Iterable[tuple[Fixture, GameSummary | FailedGame]],
        adjusted: bool,
    ) -> None:
        super().__init__()
        self.arena = arena
        self._encoded_games: list[bytes] = []  # far smaller than the decoded objects
        self._finished_counts: Counter[object] = Counter()
        self._failure_counts: Counter[object] = Counter()
        self._figures: defaultdict[str, _RunningMeans] = defaultdict(_RunningMeans)
        entries: list[ScoreEntry] = []
        deferred: list[tuple[str, int, list[_SeatResult]]] = []  # until `failure_score` is final
        # The seat rotations of one deal share its luck, so they are one observation.
        for deal_index, (_, games) in enumerate(groupby(results, lambda result: result[0].seed)):
            results_by_name: defaultdict[str, list[_SeatResult]] = defaultdict(list)
            for fixture, outcome in games:
                for name, result in self._add_game(fixture, outcome):
                    results_by_name[name].append(result)
            for name, agent_results in results_by_name.items():
                if any(result.score is None for result in agent_results):
                    deferred.append((name, deal_index, agent_results))
                else:
                    entries.append(
                        _build_score_entry(name, deal_index, agent_results, adjusted, self.failure_score)
                    )
        entries += (_build_score_entry(*arguments, adjusted, self.failure_score) for arguments in deferred)
        self.standings: list[Standing] = []
        for row in self._rank_by_failures(standings(entries, names)):
            unadjusted = {} if adjusted else dict.fromkeys(("adjusted", "adjusted_low", "adjusted_high"))
            self.standings.append(replace(row, figures=self._figures[row.entrant].get_means(), **unadjusted))

    def iter_games(self) -> Iterator[TournamentGame]:
        """Yield every game, in the order of the schedule."""
        for game in map(msgspec.msgpack.Decoder(TournamentGame).decode, self._encoded_games):
            if game.scores:
                for seat in game.failed_seats:
                    game.scores[seat] = self.failure_score
            yield game

    def tables(self) -> list[Table]:
        figures = sorted({name for row in self.standings for name in row.figures})
        rows = [
            {
                "rank": row.rank,
                "agent": row.entrant,
                f"mean {self.arena.game_type.score_name}": row.mean,
                "95% low": row.low,
                "95% high": row.high,
                "clear of next": row.clear_of_next if row is not self.standings[-1] else None,
                "games": self._finished_counts[row.entrant],
                "failed": self._failure_counts[row.entrant] if self.failures else None,
            }
            for row in self.standings
        ]
        details = [
            {
                "agent": row.entrant,
                "luck-adjusted": row.adjusted,
                **{name: row.figures.get(name) for name in figures},
            }
            for row in self.standings
        ]
        return [
            build_table(f"{self.arena.game}, {len(self._encoded_games):,} games", rows),
            build_table("Means", details),
        ]

    def rows(self) -> Iterator[dict[str, Any]]:
        for game_index, game in enumerate(self.iter_games()):
            for seat, agent in enumerate(game.agents):
                yield {
                    "game": game_index,
                    "seed": game.seed,
                    "seat": seat,
                    "agent": agent,
                    "house": game.is_house[seat],
                    "role": game.roles[seat] if game.roles else None,
                    "score": game.scores[seat] if game.scores else None,
                    "refused": game.refused[seat] if game.refused else None,
                    "failed": game.scores is None or seat in game.failed_seats,
                }

    def data(self) -> dict[str, Any]:
        table = [
            asdict(row)
            | {"games": self._finished_counts[row.entrant], "failed": self._failure_counts[row.entrant]}
            for row in self.standings
        ]
        games = [
            {"seed": game.seed, "agents": game.agents, "scores": game.scores} for game in self.iter_games()
        ]
        return {"game": self.arena.game, "standings": table, "games": games}

    def figure(self) -> Any:
        rows = self.standings[::-1]
        means = [row.mean for row in rows]
        figure = create_figure("Standings, with 95% intervals", f"mean {self.arena.game_type.score_name}", "")
        bars = build_error_bars(means, [row.low for row in rows], [row.high for row in rows])
        return figure.add_scatter(
            x=means, y=[escape_plotly_text(row.entrant) for row in rows], error_x=bars, mode="markers"
        )

    def _rank_by_failures(self, rows: list[Standing]) -> list[Standing]:
        """Order `rows` by their share of failed games first.

        No score that is given to a failure is certain to be below the score that the agent avoided.
        """

        def get_rank_key(row: Standing) -> tuple[float, int]:
            failed_count = self._failure_counts[row.entrant]
            game_count = failed_count + self._finished_counts[row.entrant]
            return failed_count / max(game_count, 1), row.rank

        next_by_mean = {row.entrant: next_row for row, next_row in pairwise(rows)}
        ordered = sorted(rows, key=get_rank_key)
        ranks: dict[tuple[float, int], int] = {}
        return [
            replace(
                row,
                rank=ranks.setdefault(get_rank_key(row), index + 1),
                clear_of_next=row.clear_of_next and next_by_mean[row.entrant] is next_row,
            )
            for index, (row, next_row) in enumerate(zip(ordered, [*ordered[1:], None], strict=True))
        ]

    def _add_game(
        self, fixture: Fixture, outcome: GameSummary | FailedGame
    ) -> list[tuple[str, "_SeatResult"]]:
        """Record the `outcome` of `fixture`, and return the name and result of each ranked agent in it."""
        self.record_outcome(fixture, outcome)
        names_by_seat = {seat: name for seat, name in enumerate(fixture.learners) if isinstance(name, str)}
        agents = [names_by_seat.get(seat, agent.name) for seat, agent in enumerate(fixture.agents)]
        is_house = [seat not in names_by_seat for seat in range(len(agents))]
        game = TournamentGame(fixture.seed, agents, is_house, fixture.roles)
        if (summary := get_game_summary(outcome)) is None:
            self._encoded_games.append(msgspec.msgpack.encode(game))
            return []
        failed_seats = list(outcome.seat_failures) if isinstance(outcome, FailedGame) else []
        game = replace(game, scores=summary.scores, refused=summary.refused, failed_seats=failed_seats)
        self._encoded_games.append(msgspec.msgpack.encode(game))
        results = []
        for seat, name in names_by_seat.items():
            if seat in failed_seats:
                self._failure_counts[name] += 1
            else:
                self._finished_counts[name] += 1
                self._figures[name].add_measures(summary.figures[seat])
            score = None if seat in failed_seats else summary.scores[seat]
            results.append((name, _SeatResult(score, summary.refused[seat], summary.luck[seat])))
        return results


class _SeatResult(NamedTuple):
    """Holds one agent's result in one game."""

    score: float | None
    """None if the agent failed."""
    refusal_count: int
    luck: Mapping[str, float]


class _RunningMeans:
    """Computes the mean of each named measure incrementally, ignoring values that are not finite."""

    def __init__(self) -> None:
        self._totals: dict[str, tuple[float, int]] = {}

    def add_measures(self, measures: Mapping[str, float]) -> None:
        for name, value in measures.items():
            if math.isfinite(value):
                total, count = self._totals.get(name, (0.0, 0))
                self._totals[name] = total + value, count + 1

    def get_means(self) -> dict[str, float]:
        return {name: total / count for name, (total, count) in self._totals.items()}


def _build_score_entry(
    name: str, deal_index: int, results: Sequence[_SeatResult], adjusted: bool, failure_score: float
) -> ScoreEntry:
    luck = _RunningMeans()
    if adjusted:
        for result in results:
            luck.add_measures(result.luck)
    score = fmean([failure_score if result.score is None else result.score for result in results])
    refusal_count = sum(result.refusal_count for result in results)
    return ScoreEntry(
        name, deal_index, score, score, False, refusal_count, luck.get_means() or _NO_MEASURES, _NO_MEASURES
    )
