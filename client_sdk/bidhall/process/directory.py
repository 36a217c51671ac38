"""What an agent's directory holds: a command in `bidhall.toml`, or a Python file."""

from dataclasses import dataclass
from pathlib import Path

from bidhall.errors import AgentError, RulesError, brief, suggest_name
from bidhall.files import decode_utf8, parse_settings

MANIFEST_FILE = "bidhall.toml"
AGENT_FILE = "agent.py"
MAX_MANIFEST_BYTES = 16 * 2**10
_EXAMPLES = {"game": 'game = "ad-auctions"', "command": 'command = ["node", "agent.js"]'}


@dataclass(frozen=True)
class Manifest:
    """The contents of `bidhall.toml`."""

    game: str
    command: tuple[str, ...]


def find_entry_point(directory: Path) -> Manifest | Path:
    """Return the manifest in `directory`, or else its `agent.py`, or else its only Python file.

    Runs none of the agent's code. Raises `AgentError` if there is none, or if the manifest is invalid.
    """
    if (path := directory / MANIFEST_FILE).is_file():
        try:
            with path.open("rb") as file:
                return parse_manifest(file.read(MAX_MANIFEST_BYTES + 1))
        except OSError as error:
            raise AgentError(f"cannot read {path}: {error.strerror}") from None
    if (path := directory / AGENT_FILE).is_file():
        return path
    python_files = [path for path in directory.glob("*.py") if path.is_file()]
    if len(python_files) != 1:
        raise AgentError(
            f"the directory {directory} has no {AGENT_FILE} and no {MANIFEST_FILE}; "
            f"name the agent's file {AGENT_FILE}, or give the path of that file"
        )
    return python_files[0]


def parse_manifest(data: bytes) -> Manifest:
    """Return the manifest that `data` holds. Raises `AgentError`, which names the key at fault."""
    if len(data) > MAX_MANIFEST_BYTES:
        raise AgentError(f"{MANIFEST_FILE} is larger than {MAX_MANIFEST_BYTES >> 10} KiB")
    try:
        settings = parse_settings(decode_utf8(data, MANIFEST_FILE), MANIFEST_FILE)
    except RulesError as error:
        raise AgentError(str(error)) from None
    for key in settings:
        if key not in _EXAMPLES:
            raise AgentError(
                f"{MANIFEST_FILE} has the unknown key {brief(key)}; {suggest_name(key, _EXAMPLES)}"
            )
    game, command = settings.get("game"), settings.get("command")
    if not isinstance(game, str):
        raise AgentError(f"{MANIFEST_FILE} must give the game's name, as in {_EXAMPLES['game']}")
    is_string_list = isinstance(command, list) and all(isinstance(part, str) for part in command)
    if not (is_string_list and command and command[0]):
        raise AgentError(
            f"{MANIFEST_FILE} must give the program and its arguments as a list of strings, "
            f"as in {_EXAMPLES['command']}"
        )
    if any("\0" in part for part in command):
        raise AgentError(f"the command in {MANIFEST_FILE} contains a NUL character")
    return Manifest(game, tuple(command))
