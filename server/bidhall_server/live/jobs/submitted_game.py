"""One game among submissions, which a worker plays as a single job."""

import asyncio
from collections.abc import Sequence

from starlette.concurrency import run_in_threadpool

from bidhall.protocol import Attempt
from bidhall_games import Record
from bidhall_server.db.database import Database
from bidhall_server.db.game_repository import FinishedGame
from bidhall_server.db.models import get_current_time
from bidhall_server.db.retry import retry_database_call
from bidhall_server.live.game_spec import GameSpec
from bidhall_server.live.jobs.pool import JobPool
from bidhall_server.schemas.games import SeatState
from bidhall_workers.game_job import GameJobResult, estimate_timeout, play_game_job


class SubmittedGame:
    """A paced game stays running while its scores are shown turn by turn, which hides its result."""

    def __init__(self, game_id: int, spec: GameSpec, database: Database, pool: JobPool) -> None:
        self.id, self.spec = game_id, spec
        self.players = spec.create_players()
        self.turn = self.turn_count = 0
        self.score_history: list[Sequence[float]] = []
        self._database, self._pool = database, pool

    async def play_game(self) -> FinishedGame:
        job = await retry_database_call(
            lambda: run_in_threadpool(self.spec.load_job, self._database, self._pool.sandbox)
        )
        result = await self._pool.run_job(play_game_job, job, estimate_timeout(job))
        if self.spec.stage and self.spec.stage.is_paced:
            await self._show_turns(result, self.spec.stage.least_turn_time)
        record = await run_in_threadpool(Record.from_bytes, result.record)
        return FinishedGame(self.id, record, result.references, get_current_time(), result.logs)

    def get_seat_state(self, index: int) -> SeatState | None:
        return None

    def send_results(self, progress: Attempt | None) -> None:
        """Do nothing: no agent is connected."""

    def send_abort(self, reason: str) -> None:
        """Do nothing: no agent is connected."""

    async def _show_turns(self, result: GameJobResult, turn_seconds: float) -> None:
        self.turn_count = result.turn_count
        history = result.score_history if self.spec.competition.config.live_scores else []
        first_scored_turn = result.turn_count - len(history)
        for turn in range(result.turn_count):
            await asyncio.sleep(turn_seconds)
            self.turn = turn + 1
            if history and turn >= first_scored_turn:
                self.score_history.append(history[turn - first_scored_turn])
