"""Responses about the server itself."""

from datetime import datetime

from bidhall import __version__
from bidhall.protocol import PROTOCOL
from bidhall_server.schemas.base import Schema


class HealthResponse(Schema):
    status: str = "ok"
    version: str = __version__
    protocol: int = PROTOCOL
    running_games: int


class GameTypeResponse(Schema):
    name: str
    title: str
    fewest_seats: int
    most_seats: int
    agents: list[str]
    """The game's built-in agents."""


class AuditEntryResponse(Schema):
    id: int
    at: datetime
    who: str
    what: str
    reason: str
