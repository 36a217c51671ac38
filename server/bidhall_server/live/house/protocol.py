"""The messages between the server and a house worker: length-prefixed MessagePack."""

import struct
from typing import Any

import msgspec
from msgspec import Struct

from bidhall_workers.game_job import AgentSource
from bidhall_workers.sandbox import SandboxConfig

LENGTH_PREFIX = struct.Struct("<I")


class StaffAgents(Struct):
    """A game's uploaded agents, by the name that a request uses, with the sandbox and clock to run them."""

    sources: dict[str, AgentSource]
    sandbox: SandboxConfig
    deadline: float
    time_bank: float


class StartRequest(Struct, tag=True):
    """Create a game's agents and give them their JSON setups. The response has their files' hashes."""

    game_id: int
    game: str
    agents: dict[int, str]
    setups: dict[int, bytes]
    staff_agents: StaffAgents | None


class ActRequest(Struct, tag=True):
    """The response has each seat's answer, as the frame that a remote agent would send."""

    game_id: int
    turn: int
    views: dict[int, bytes]


class ReleaseRequest(Struct, tag=True):
    """Discard a game's agents."""

    game_id: int


class ReferenceRequest(Struct, tag=True):
    """Play a whole game among house agents. The response has its scores."""

    game: str
    agents: list[str]
    seed: str
    rules: dict[str, Any]
    roles: list[str]
    staff_agents: StaffAgents | None


Request = StartRequest | ActRequest | ReleaseRequest | ReferenceRequest


class Call(Struct):
    id: int
    request: Request


class Response(Struct):
    id: int
    value: Any
    error: str | None = None


def encode_message(message: Call | Response) -> bytes:
    data = msgspec.msgpack.encode(message)
    return LENGTH_PREFIX.pack(len(data)) + data
