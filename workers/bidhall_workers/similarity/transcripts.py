"""The recorded messages that every compared agent is shown."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bidhall.loader import load_agent
from bidhall.plugins import get_builtin_agents
from bidhall.protocol import encode
from bidhall_games.base import GameType
from bidhall_games.record import Player
from bidhall_games.referee import SEED_BITS, Referee

MIN_TOTAL_TURNS = 150
MIN_TRANSCRIPT_COUNT = 3
MAX_TRANSCRIPT_COUNT = 8
MAX_TRANSCRIPT_TURNS = 100


@dataclass(frozen=True)
class Transcript:
    """What one seat was sent in one game, as JSON."""

    setup: bytes
    turns: list[bytes]


def record_transcripts(
    game_type: GameType[Any], rules: Mapping[str, Any], seat_count: int, seed: int
) -> list[Transcript]:
    """Return transcripts of games among built-in agents. Equal arguments give equal transcripts."""
    transcripts: list[Transcript] = []
    for index in range(MAX_TRANSCRIPT_COUNT):
        if index >= MIN_TRANSCRIPT_COUNT and sum(len(each.turns) for each in transcripts) >= MIN_TOTAL_TURNS:
            break
        game_seed = (seed + index) % 2**SEED_BITS
        transcripts.append(_record_transcript(game_type, rules, seat_count, game_seed, index))
    return transcripts


def _record_transcript(
    game_type: GameType[Any], rules: Mapping[str, Any], seat_count: int, seed: int, index: int
) -> Transcript:
    # The recorded seat has the starter, whose reports fall on both sides of the usual targets. The number of
    # fillers among its rivals varies, so that an agent is shown different markets.
    starter = "starter" if "starter" in get_builtin_agents(game_type.name) else game_type.filler
    filler_count = (index % MIN_TRANSCRIPT_COUNT) * (seat_count - 1) // (MIN_TRANSCRIPT_COUNT - 1)
    names = [game_type.filler] * filler_count + [starter] * (seat_count - 1 - filler_count)
    recorded_seat = index % seat_count
    names.insert(recorded_seat, starter)
    players = [Player(f"{name} {seat}", name) for seat, name in enumerate(names)]
    referee = Referee(game_type, players, seed, rules)
    agents = [load_agent(game_type.name, name)() for name in names]
    for agent, setup in zip(agents, referee.setups, strict=True):
        agent.start(setup)
    turns: list[bytes] = []
    while referee.turns and len(turns) < MAX_TRANSCRIPT_TURNS:
        for seat, turn in referee.turns.items():
            if seat == recorded_seat:
                turns.append(encode(turn))
            referee.submit_action(seat, agents[seat].act(turn))
        referee.close_turn()
    return Transcript(encode(referee.setups[recorded_seat]), turns)
