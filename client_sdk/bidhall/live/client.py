"""`connect`: play live from a script, a notebook or the command line."""

import os
import secrets
import sys
from collections.abc import Callable
from pathlib import Path

from bidhall.errors import ConnectError
from bidhall.formatting import strip_control_characters
from bidhall.live.agent_runner import GameResult
from bidhall.live.reporting import format_resume_instruction
from bidhall.live.session import Session
from bidhall.loader import AgentSpec, load_agent
from bidhall.memory import DiskMemory
from bidhall.protocol import MAX_AT_ONCE, PROTOCOL, Hello
from bidhall.urls import ServerAddress, build_auth_headers


def _print_message(message: str) -> None:
    # One write for each line, so that the lines of concurrent games do not interleave.
    print(f"{strip_control_characters(message)}\n", end="", file=sys.stderr, flush=True)


def connect(
    agent: AgentSpec,
    server: str | None = None,
    token: str | None = None,
    *,
    game: str | None = None,
    competition: str | None = None,
    practice: bool = False,
    assignment: str | None = None,
    games: int | None = None,
    at_once: int = 1,
    memory: str | os.PathLike[str] | None = None,
    say: Callable[[str], None] = _print_message,
) -> list[GameResult]:
    """Play live, and return the finished games.

    By default the agent plays tournaments until it is interrupted. `practice` plays one ungraded game against
    house agents, and `assignment` plays one graded attempt at the stage of that name. `games` is the number
    of finished games after which to stop.

    `agent` is a class, or anything else that `load_agent` takes. `server` and `token` default to
    `BIDHALL_SERVER` and `BIDHALL_TOKEN`. `competition` restricts the agent to one competition. With `at_once`
    above 1, games run concurrently in threads. `memory` is the file that stores `Agent.memory`, and `say`
    receives the progress messages.

    A server that is down is waited for, and a lost connection is reopened. Raises `ConnectError` if the
    address, certificate, token or version is wrong, if a newer copy of the agent takes over, or if the
    assignment cannot be played. Raises `AgentError` after a game in which the agent called `sys.exit()`, and
    after an assignment game in which it raised an exception or missed most turns.
    """
    if assignment is not None and practice:
        raise ConnectError("--assignment plays graded games and --practice ungraded ones; give only one")
    if assignment is not None and not assignment.strip():
        raise ConnectError("--assignment is empty; give the name of the assignment's stage")
    factory = load_agent(game, agent)
    if not (token := token or os.environ.get("BIDHALL_TOKEN")):
        raise ConnectError("a token is needed: give yours with --token, or set BIDHALL_TOKEN")
    if not 1 <= at_once <= MAX_AT_ONCE or (games is not None and games < 1):
        raise ConnectError(f"an agent plays 1 game or more, and 1 to {MAX_AT_ONCE} at once")
    address = ServerAddress.from_text(server)
    hello = Hello(
        PROTOCOL,
        factory.game,
        agent=factory.name[:200],
        sha256=factory.sha256,
        builtin=factory.builtin,
        competition=competition,
        practice=practice,
        process=secrets.token_hex(8),
        assignment=assignment,
    )
    resume_instruction = format_resume_instruction(
        os.fspath(agent) if isinstance(agent, str | os.PathLike) else None,
        {
            "--server": address.url,
            "--game": game,
            "--competition": competition,
            "--assignment": assignment,
            "--at-once": at_once if at_once > 1 else None,
            "--memory": memory and os.fspath(memory),
        },
    )
    return Session(
        factory,
        DiskMemory(Path(memory or Path("bidhall-memory", f"{factory.game}.sqlite")).resolve()),
        address,
        build_auth_headers(token),
        hello,
        game_limit=games or (1 if practice else None),
        at_once=at_once,
        resume_instruction=resume_instruction,
        log_message=say,
    ).play_games()
