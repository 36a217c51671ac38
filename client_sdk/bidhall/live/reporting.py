"""The progress messages of live play."""

import shlex
import subprocess
import sys
from collections.abc import Mapping

from bidhall.formatting import format_number
from bidhall.live.agent_runner import GameResult
from bidhall.protocol import Attempt


def describe_result(result: GameResult) -> str:
    rank = 1 + sum(score > result.score for score in result.scores)
    return (
        f"Game {result.game_id} ended: {format_number(result.score)}, place {rank} of {len(result.scores)}."
    )


def describe_progress(frame: Attempt) -> str:
    """Return the attempt's progress, preceded by what the game `frame.game_id` counted for, if any."""
    progress = f"{_format_attempt(frame)}: {frame.games_left} of {frame.games} games left"
    progress += "." if frame.mean is None else f", mean {frame.mean:.1f}%."
    if frame.counted is None:
        return progress
    return f"Game {frame.game_id} counted {frame.counted:.1f}% of the reference agent's score. {progress}"


def describe_completion(frame: Attempt) -> str:
    """Return the points of a complete attempt, and what running the command again would do."""
    sentences = [f"{_format_attempt(frame)} is complete"]
    if frame.points is not None:
        sentences[0] += f": {format_number(frame.points)} points"
    if frame.best_points is not None:
        sentences.append(f"The best attempt counts: {format_number(frame.best_points)} points")
    if frame.attempt < frame.attempts:
        sentences.append(f"Playing this assignment again starts attempt {frame.attempt + 1}")
    return ". ".join(sentences) + "."


def describe_slow_start(game_id: int, start_seconds: float, turn_seconds: float) -> str:
    return (
        f"Game {game_id}: the first turn was late because start took {start_seconds:.1f} s, which counts "
        f"against that turn's {turn_seconds:g} s. Move slow work, such as loading a model, from start and "
        "__init__ to the top level of the agent's file."
    )


def format_resume_instruction(agent: str | None, options: Mapping[str, object]) -> str:
    """Return how to run `agent` again with the command-line `options`, of which None values are omitted.

    `agent` is None if it was given as an object, which no command line can name.
    """
    if agent is None:
        return "call bidhall.connect again with the same arguments"
    arguments = ["bidhall", "connect", agent]
    for name, value in options.items():
        if value is not None:
            arguments += [name, str(value)]
    quote = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return f"run this with your token: {quote(arguments)}"


def _format_attempt(frame: Attempt) -> str:
    return f"Attempt {frame.attempt} of {frame.attempts} at {frame.stage} ({frame.competition})"
