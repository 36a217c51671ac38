"""Runs a Python agent as an agent process: `python -m bidhall.process_host AGENT [GAME]`."""

import functools
import gc
import os
import random
import sys
import traceback
from pathlib import Path
from typing import BinaryIO

import bidhall
from bidhall import protocol
from bidhall.errors import AgentError, describe_failure
from bidhall.live.agent_runner import AgentRunner
from bidhall.loader import AgentFactory, check_plays, load_agent
from bidhall.memory import Memory
from bidhall.protocol import End, Pass, Refused, Start, Turn

_INTERNAL_FILES = ("<frozen ", functools.__file__, str(Path(bidhall.__file__).parent) + os.sep)


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit("usage: python -m bidhall.process_host AGENT [GAME]")
    spec, game = sys.argv[1], sys.argv[2] if len(sys.argv) == 3 else None
    del sys.argv[1:]  # an agent that calls `argparse` at import finds no arguments
    gc.freeze()  # no collection, during the game or at exit, then traverses the SDK's modules
    gc.enable()
    frames, answers = _take_standard_streams()
    try:
        # Looking `game` up reads every package's metadata, which a file does not need.
        factory = load_agent(None if spec.endswith(".py") else game, spec)
        check_plays(factory.agent_class, game)
    except Exception as error:
        _pass_every_turn(frames, answers, _report_load_error(error))
    else:
        _play_game(frames, answers, factory)


def _take_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """Return private copies of standard input and output, and redirect the originals.

    The descriptors themselves are redirected, so what C code or a child process prints is logged too.
    """
    frames, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return frames, answers


def _play_game(frames: BinaryIO, answers: BinaryIO, factory: AgentFactory) -> None:
    runner = None
    for frame in map(protocol.server_frames.decode, frames):
        if isinstance(frame, Start):
            _seed_global_generators(factory.agent_class.MESSAGES.decode_setup(frame.setup).seed)
            runner = AgentRunner(factory, frame.game_id, frame.setup, Memory())
        elif runner is None:
            sys.exit("the first frame must be `start`")
        elif isinstance(frame, Turn) and frame.seconds > 0:
            _write_line(answers, runner.answer_turn(frame.turn, frame.view))
        elif isinstance(frame, Turn):
            runner.catch_up(frame.view)
        elif isinstance(frame, Refused):
            runner.report_refusal(frame)
        elif isinstance(frame, End):
            runner.finish_game(frame)
            return


def _pass_every_turn(frames: BinaryIO, answers: BinaryIO, cause: str) -> None:
    for frame in map(protocol.server_frames.decode, frames):
        if isinstance(frame, Turn) and frame.seconds > 0:
            answer = Pass(frame.game_id, frame.turn, "error", cause[: protocol.MAX_CAUSE])
            _write_line(answers, protocol.encode(answer))


def _report_load_error(error: Exception) -> str:
    """Log `error` without bidhall's own stack frames, and return its cause."""
    if isinstance(error, AgentError):
        print(error, file=sys.stderr)
        return str(error)
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [
        entry
        for entry in report.stack
        if not entry.filename.startswith(_INTERNAL_FILES) and Path(entry.filename).parent.name != "importlib"
    ]
    print("".join(report.format()), end="", file=sys.stderr)
    return describe_failure("import", error)


def _seed_global_generators(seed: int) -> None:
    """Make an agent that draws from `random` or `numpy.random` repeat itself when a game is played again."""
    random.seed(seed)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(seed % 2**32)


def _write_line(stream: BinaryIO, line: bytes) -> None:
    stream.write(line + b"\n")
    stream.flush()


if __name__ == "__main__":
    main()
