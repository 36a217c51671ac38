"""Running one agent on the shared transcripts."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bidhall import protocol
from bidhall.errors import RulesError
from bidhall.live.agent_runner import AgentRunner
from bidhall.loader import AgentFactory
from bidhall.memory import Memory
from bidhall.timing import Clock
from bidhall_games.base import GameType, get_game_type
from bidhall_workers.game_job import ENGINE_TIMEOUT_SECONDS, AgentSource, open_agent
from bidhall_workers.sandbox import SandboxConfig
from bidhall_workers.sandbox.time_budget import compute_wall_limit
from bidhall_workers.similarity.transcripts import (
    MAX_TRANSCRIPT_COUNT,
    MAX_TRANSCRIPT_TURNS,
    Transcript,
    record_transcripts,
)


@dataclass(frozen=True)
class FingerprintJob:
    """One agent to run. Jobs with equal `game`, `rules`, `seat_count` and `seed` share their transcripts."""

    game: str
    rules: Mapping[str, Any]
    seat_count: int
    seed: int
    agent: AgentSource
    sandbox: SandboxConfig


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """An agent's answers to the shared transcripts."""

    transcripts_sha256: str
    """Only fingerprints with the same hash can be compared."""
    bids: list[NDArray[np.float32]] = field(repr=False)
    """For each transcript, an array of (turn, bid). A turn without a valid action has NaN."""


def compute_fingerprint(job: FingerprintJob) -> Fingerprint:
    """Return the answers of `job.agent`, which is sandboxed unless it is built in.

    A failure of the agent only leaves turns unanswered. Raises `RulesError` if the game does not support
    similarity reports, and `WorkerError` for a fault of the worker.
    """
    game_type = get_game_type(job.game)
    if not game_type.supports_similarity:
        raise RulesError(f"{job.game} has no similarity report, because independent agents can answer alike")
    digest = hashlib.sha256()
    bids = []
    for transcript in record_transcripts(game_type, job.rules, job.seat_count, job.seed):
        digest.update(b"\n".join([transcript.setup, *transcript.turns]))
        with open_agent(job.game, job.agent, job.sandbox) as factory:
            bids.append(_collect_bids(game_type, factory, transcript))
    return Fingerprint(digest.hexdigest(), bids)


def estimate_fingerprint_timeout() -> float:
    """Return a timeout in seconds for a `FingerprintJob` that no behaviour of its agent can reach."""
    transcript_seconds = compute_wall_limit(Clock.from_settings(None, None), MAX_TRANSCRIPT_TURNS)
    return ENGINE_TIMEOUT_SECONDS + MAX_TRANSCRIPT_COUNT * transcript_seconds


def _collect_bids(
    game_type: GameType[Any], factory: AgentFactory, transcript: Transcript
) -> NDArray[np.float32]:
    names = game_type.bid_names
    bids = np.full((len(transcript.turns), len(names)), np.nan, np.float32)
    current_bids = dict.fromkeys(names, 0.0)
    runner = AgentRunner(factory, 0, transcript.setup, Memory())
    for index, turn in enumerate(transcript.turns):
        answer = protocol.answers.decode(runner.answer_turn(index, turn))
        if isinstance(answer, protocol.Action):
            current_bids.update(game_type.extract_bids(game_type.messages.decode_action(answer.action)))
            bids[index] = [current_bids[name] for name in names]
    return bids
