"""Files that keep finished games across a restart, while the database does not accept them."""

import logging
import os
import secrets
from datetime import datetime
from pathlib import Path

import msgspec

from bidhall.errors import RecordError
from bidhall_games import Record
from bidhall_server.db.database import Database
from bidhall_server.db.game_repository import FinishedGame, finish_game, to_storable_text
from bidhall_server.db.models import GameRow

logger = logging.getLogger("bidhall.server")


class _SpoolFile(msgspec.Struct):
    game_id: int
    record: bytes
    references: dict[int, float]
    ended: datetime
    logs: dict[int, str] = {}


class GameSpool:
    """A directory with one file for each game. It is created by the first write."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory

    def write_game(self, game: FinishedGame) -> Path | None:
        """Write `game` durably and return its path. Log the error and return None if that fails."""
        path = self._directory / f"{game.game_id}-{secrets.token_hex(4)}.game"
        partial_path = path.with_suffix(".part")
        logs = {seat: to_storable_text(log) for seat, log in game.logs.items()}
        content = _SpoolFile(game.game_id, game.record.to_bytes(), dict(game.references), game.ended, logs)
        try:
            self._directory.mkdir(0o700, parents=True, exist_ok=True)
            with partial_path.open("wb") as file:
                file.write(msgspec.msgpack.encode(content))
                file.flush()
                os.fsync(file.fileno())
            return partial_path.replace(path)
        except OSError as error:
            logger.error("cannot write game %d to %s: %s", game.game_id, path, error.strerror)
            return None

    def recover_games(self, database: Database) -> None:
        """Store every spooled game in `database` and delete its file. Keep files of other databases."""
        for path in sorted(self._directory.glob("*.game")):
            try:
                content = msgspec.msgpack.decode(path.read_bytes(), type=_SpoolFile)
                record = Record.from_bytes(content.record)
            except (msgspec.DecodeError, RecordError) as error:
                logger.error("cannot recover the game in %s: %s", path, error)
                continue
            with database.begin_transaction() as session:
                row = session.get(GameRow, content.game_id)
                if row is None or row.seed != record.seed_text:
                    logger.warning("%s holds a game of another database, and was left in place", path)
                    continue
                finish_game(
                    session, FinishedGame(row.id, record, content.references, content.ended, content.logs)
                )
            path.unlink()
            logger.info("stored game %d, which had finished while the database was down", content.game_id)
