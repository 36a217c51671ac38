"""Game jobs for tests of the sandbox."""

from functools import cache

from bidhall.archive import pack_path
from bidhall_games.record import Player
from bidhall_workers.game_job import AgentSource, GameJob
from bidhall_workers.sandbox import SandboxConfig, SandboxError, check_sandbox
from tests.conftest import skip_or_fail
from tests.support.process_agents import RULES

SEED = 2**100 + 123_456_789
LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
    "worker_dashboard_address": "127.0.0.1:0",
}


@cache
def _get_sandbox_error():
    try:
        check_sandbox(SandboxConfig())
    except SandboxError as error:
        return str(error)
    return None


def require_sandbox():
    if error := _get_sandbox_error():
        skip_or_fail(error)


def create_source(agent):
    """Return the source for a built-in agent's name, or for a path."""
    if isinstance(agent, str):
        return AgentSource(agent)
    archive = pack_path(agent)
    return AgentSource(archive.name, archive.data, archive.sha256)


def create_job(*agents, house=("shade",), **fields):
    """Return a short game of ad auctions, with `agents` in the teams' seats and then those of `house`."""
    sources = [create_source(agent) for agent in (*agents, *house)]
    players = [Player(f"seat-{index}", house=index >= len(agents)) for index in range(len(sources))]
    defaults = {
        "game": "ad-auctions",
        "rules": RULES,
        "seed": SEED,
        "roles": None,
        "deadline": None,
        "time_bank": None,
        "sandbox": SandboxConfig(),
    }
    return GameJob(players=players, agents=sources, **defaults | fields)
