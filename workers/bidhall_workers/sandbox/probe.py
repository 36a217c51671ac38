"""Testing the sandbox, and listing what an agent can use in it."""

import sys
from contextlib import closing
from dataclasses import dataclass

import msgspec

from bidhall.errors import AgentProcessError
from bidhall_workers.sandbox import inventory
from bidhall_workers.sandbox.channel import SandboxChannel, Times
from bidhall_workers.sandbox.config import SandboxConfig, SandboxError
from bidhall_workers.sandbox.directories import create_agent_directory
from bidhall_workers.sandbox.requirements import check_platform

_TIME_LIMITS = Times(cpu=60, blocked=60, wall=600)


@dataclass(frozen=True)
class SandboxInfo:
    """Versions by name, as seen inside the sandbox."""

    runtimes: dict[str, str]
    packages: dict[str, str]


def check_sandbox(config: SandboxConfig) -> SandboxInfo:
    """Start a sandbox, import the SDK in it, and return what it offers. Raises `SandboxError`."""
    check_platform()
    command = [sys.executable, "-P", inventory.__file__]
    with (
        create_agent_directory() as directory,
        closing(SandboxChannel(config, directory, command, _TIME_LIMITS)) as channel,
    ):
        try:
            return msgspec.json.decode(channel.receive_line(), type=SandboxInfo)
        except (AgentProcessError, msgspec.DecodeError) as error:
            channel.close()
            raise SandboxError(
                f"Python does not work in the sandbox ({error}). Make its installation readable by all users "
                "(`chmod -R a+rX DIR`), add any directory that it needs with --sandbox-path, and allow "
                f"enough --sandbox-memory. Its output was:\n{channel.log.get_text()[-1000:]}"
            ) from None
