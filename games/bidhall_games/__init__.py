"""The rules of the games, the referee that runs them, and their records."""

from bidhall_games.base import Game, GameType, Outcome, Seating, get_game_type, list_game_names
from bidhall_games.record import Record
from bidhall_games.referee import Referee
from bidhall_games.runner import play, verify

__all__ = [
    "Game",
    "GameType",
    "Outcome",
    "Record",
    "Referee",
    "Seating",
    "get_game_type",
    "list_game_names",
    "play",
    "verify",
]
