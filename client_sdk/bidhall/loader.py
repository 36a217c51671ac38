"""Loading of agents: from a class, a built-in name, a file or an import path to an `AgentFactory`."""

import hashlib
import importlib
import inspect
import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, cast

from bidhall.agent import Agent
from bidhall.agent_modules.namespace import discard_stale_modules, import_agent_file
from bidhall.errors import AgentError, brief, describe_failure, suggest_name
from bidhall.parameters import Value, get_init_defaults, validate_parameters
from bidhall.plugins import DEFAULT_GAME, get_builtin_agents, get_entry_points, get_messages

if TYPE_CHECKING:
    from bidhall.process.command import AgentCommand

AnyAgent = Agent[Any, Any, Any, Any]
_LAST_PARAMETER = re.compile(r"(.*),\s*(\w+)\s*=([^,]*)", re.DOTALL)
_FILE = re.compile(r"(.*\.py)(?::(\w+))?", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class AgentFile:
    """A snapshot of an agent's file. Its pickle includes `source`, so it runs on any worker."""

    path: Path
    source: bytes = field(repr=False)
    class_name: str | None = None
    directory_sha256: str | None = None
    """The hash of all the files, if the agent was named by its directory."""

    def find_class(self) -> type[AnyAgent]:
        """Import the file, and return the class `class_name` or else its only agent. Raises `AgentError`."""
        with _translate_system_exit(self.path.name):
            module = import_agent_file(self.path, self.source)
        if self.class_name:
            return _get_agent_class(module, self.class_name, self.path.name)
        own_classes = {
            value
            for value in vars(module).values()
            if isinstance(value, type) and issubclass(value, Agent) and value.__module__ == module.__name__
        }
        leaf_classes = [
            cls for cls in own_classes if not any(cls in other.__mro__[1:] for other in own_classes)
        ]
        if not leaf_classes:
            raise AgentError(
                f"{self.path.name} defines no class that extends Agent; `bidhall new` writes one"
            )
        if len(leaf_classes) > 1:
            names = sorted(cls.__name__ for cls in leaf_classes)
            raise AgentError(
                f"{self.path.name} defines {', '.join(names)}; name one, as in {self.path.name}:{names[0]}"
            )
        return leaf_classes[0]


@dataclass(frozen=True)
class AgentFactory:
    """A callable that creates a new agent, with the parameter `values`, on each call."""

    label: str
    origin: "type[AnyAgent] | AgentFile | AgentCommand"
    values: Mapping[str, Value] = field(default_factory=dict)

    def __call__(self) -> AnyAgent:
        cls = self.agent_class
        if not self.values:
            return cls()
        keywords = get_init_defaults(cls)
        # Attributes are set first, so that an `__init__` which reads them sees the chosen values.
        agent = cls.__new__(cls)
        vars(agent).update({name: value for name, value in self.values.items() if name not in keywords})
        cls.__init__(agent, **{name: value for name, value in self.values.items() if name in keywords})
        return agent

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "agent_class"}

    @cached_property
    def agent_class(self) -> type[AnyAgent]:
        return self.origin if isinstance(self.origin, type) else self.origin.find_class()

    @property
    def name(self) -> str:
        """The agent's label with its parameters, such as `shade,alpha=0.3`."""
        return ",".join([self.label, *(f"{name}={value}" for name, value in self.values.items())])

    @property
    def game(self) -> str:
        return self.agent_class.MESSAGES.game

    @property
    def builtin(self) -> bool:
        """Whether this is one of the game's built-in agents, however it was named."""
        cls = self.agent_class
        return f"{cls.__module__}:{cls.__qualname__}" in get_builtin_agents(self.game).values()

    @cached_property
    def sha256(self) -> str | None:
        """The SHA-256 hash of the agent's file or directory, or None for a class from a notebook."""
        if isinstance(self.origin, AgentFile):
            return self.origin.directory_sha256 or hashlib.sha256(self.origin.source).hexdigest()
        if not isinstance(self.origin, type):
            return self.origin.sha256
        file = getattr(inspect.getmodule(self.origin), "__file__", None)
        return hashlib.sha256(Path(file).read_bytes()).hexdigest() if file and Path(file).is_file() else None

    def copy_with_values(self, values: Mapping[str, object]) -> "AgentFactory":
        """Return a copy with the parameter `values` overridden. Raises `AgentError` if one is invalid."""
        return replace(self, values={**self.values, **validate_parameters(self.agent_class, values)})


AgentSpec = str | os.PathLike[str] | type[AnyAgent] | AgentFactory


def load_agent(game: str | None, spec: AgentSpec) -> AgentFactory:
    """Return a picklable factory for the agent `spec`, which must play `game` unless that is None.

    `spec` is a class, a built-in name (`baseline`), a file (`my_agent.py`, `agents.py:Bold`), a directory or
    `module:Class`. A string may end with parameters: `shade,alpha=0.3`. Raises `AgentError` if `spec` is
    invalid. An exception in the agent's own file propagates with its traceback.
    """
    if game is not None:
        get_messages(game)
    if isinstance(spec, AgentFactory):
        factory = spec
    elif isinstance(spec, type) and issubclass(spec, Agent):
        factory = AgentFactory(spec.__name__, spec)
    elif isinstance(spec, str | os.PathLike):
        factory = _parse_agent_spec(game or DEFAULT_GAME, format_spec(spec))
    elif isinstance(spec, Agent):
        raise AgentError(f"pass the class {type(spec).__name__}, not an instance: each game needs a new one")
    else:
        raise AgentError(f"{brief(spec)} is not an agent; give a class that extends Agent, a file or a name")
    check_plays(factory.agent_class, game)
    return factory


def check_plays(cls: type[AnyAgent], game: str | None) -> None:
    """Raise `AgentError` unless `cls` is an agent for `game`."""
    if not hasattr(cls, "MESSAGES"):
        raise AgentError(f"{cls.__name__} must extend a game's own Agent, such as bidhall.ad_auctions.Agent")
    if game is not None and cls.MESSAGES.game != game:
        raise AgentError(f"{cls.__name__} plays {cls.MESSAGES.game}, not {game}")
    if cls.act is Agent.act:
        raise AgentError(f"{cls.__name__} needs a method `act(self, turn)`")


def format_spec(spec: str | os.PathLike[str]) -> str:
    """Return `spec` as text. A directory gets a trailing separator, which no built-in agent's name has."""
    return os.fspath(spec) + (os.sep if not isinstance(spec, str) and Path(spec).is_dir() else "")


def split_parameters(spec: str) -> tuple[str, dict[str, str]]:
    """Split `spec`, such as `shade,alpha=0.3`, into the agent and its parameters by name."""
    values: dict[str, str] = {}
    while match := _LAST_PARAMETER.fullmatch(spec):
        spec, values = match[1], {match[2]: match[3].strip()} | values
    return spec.strip(), values


def disambiguate_labels(factories: Sequence[AgentFactory]) -> list[AgentFactory]:
    """Return `factories`, with enough directories added to the labels of different files of one name."""
    paths = {
        index: _get_named_path(factory.label, factory.origin)
        for index, factory in enumerate(factories)
        if not isinstance(factory.origin, type) and "/" not in factory.label
    }
    result = list(factories)
    for index, path in paths.items():
        same_name_paths = {other for other in paths.values() if other.name == path.name} - {path}
        length = 1
        while any(other.parts[-length:] == path.parts[-length:] for other in same_name_paths):
            length += 1
        if same_name_paths:
            label = Path(*path.parts[-length:-1], factories[index].label).as_posix()
            result[index] = replace(factories[index], label=label)
    return result


def read_agent_file(target: str) -> AgentFactory | None:
    """Return a factory for the directory or file `target`, as in `agents.py:Bold`, without importing it.

    Returns None if `target` is neither. Raises `AgentError` if it cannot be read.
    """
    if directory := _find_directory(target):
        return _read_agent_directory(directory)
    if not (match := _FILE.fullmatch(target)):
        return None
    path = Path(match[1]).expanduser()
    try:
        file = AgentFile(path.resolve(), path.read_bytes(), match[2])
    except OSError as error:
        raise AgentError(f"cannot read {path}: {error.strerror}") from None
    discard_stale_modules(file.path, file.source)
    return AgentFactory(f"{path.name}:{match[2]}" if match[2] else path.name, file)


def _find_directory(target: str) -> Path | None:
    """Return the directory that `target` names. A built-in agent's name takes precedence."""
    if not os.path.isdir(path := os.path.expanduser(target)):  # noqa: PTH111, PTH112 (these never raise)
        return None
    if any(target.lower() in get_builtin_agents(game) for game in get_entry_points("agents").names):
        return None
    return Path(path).resolve()


def _read_agent_directory(directory: Path) -> AgentFactory:
    # Imported here, so that an agent in one file starts faster.
    from bidhall.archive import ArchiveError, pack_path
    from bidhall.process.command import AgentCommand
    from bidhall.process.directory import Manifest, find_entry_point

    entry_point = find_entry_point(directory)
    try:
        archive = pack_path(directory)
    except ArchiveError:  # the limits of a submission do not apply to local play
        archive = None
    sha256 = archive.sha256 if archive else None
    if isinstance(entry_point, Manifest):
        command = AgentCommand(directory, entry_point, sha256, archive.data if archive else None)
        return AgentFactory(directory.name, command)
    file = cast(AgentFile, cast(AgentFactory, read_agent_file(str(entry_point))).origin)
    return AgentFactory(directory.name, replace(file, directory_sha256=sha256))


def _get_named_path(label: str, origin: "AgentFile | AgentCommand") -> Path:
    """Return the file or directory whose name is in `label`."""
    is_named_by_directory = isinstance(origin, AgentFile) and label == origin.path.parent.name
    return origin.path.parent if is_named_by_directory else origin.path


def _parse_agent_spec(game: str, spec: str) -> AgentFactory:
    target, values = split_parameters(spec)
    if factory := read_agent_file(target):
        return factory.copy_with_values(values)
    import_path = get_builtin_agents(game).get(target.lower(), target)
    if not re.fullmatch(r"\w[\w.]*:\w+", import_path):
        raise AgentError(_describe_unknown_agent(game, target))
    if import_path == target:
        _add_to_import_path(Path.cwd())
    module_name, class_name = import_path.split(":")
    try:
        with _translate_system_exit(module_name):
            module = importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        if not f"{module_name}.".startswith(f"{error.name}."):
            raise
        raise AgentError(f"there is no module {module_name!r} to take {class_name} from") from None
    return AgentFactory(target, _get_agent_class(module, class_name, module_name)).copy_with_values(values)


def _describe_unknown_agent(game: str, target: str) -> str:
    if "," in target:
        return f"{brief(target)} is not an agent; write parameters as name=value, as in shade,alpha=0.3"
    if "/" in target or os.sep in target:
        return f"{brief(target, 200)} is not a directory or a .py file"
    if Path(f"{target}.py").name in {path.name for path in Path.cwd().glob("*.py")}:
        return f"{brief(target)} is not a built-in agent; did you mean the file {target}.py?"
    if not get_entry_points("agents"):
        return f"{brief(target)} is not a .py file, and the SDK alone has no built-in agents"
    return f"{game} has no built-in agent {brief(target)}; {suggest_name(target, get_builtin_agents(game))}"


def _get_agent_class(module: ModuleType, name: str, module_label: str) -> type[AnyAgent]:
    cls = getattr(module, name, None)
    if not (isinstance(cls, type) and issubclass(cls, Agent)):
        raise AgentError(f"{module_label} has no class {name} that extends Agent")
    return cls


@contextmanager
def _translate_system_exit(module_name: str) -> Iterator[None]:
    """Turn `sys.exit()` during an import into an `AgentError`, so that the program does not end silently."""
    try:
        yield
    except SystemExit as error:
        raise AgentError(f"{module_name}: {describe_failure('import', error)}") from error


def _add_to_import_path(directory: Path) -> None:
    # Last on the path, so that a student's `random.py` cannot shadow the standard library.
    if str(directory) not in sys.path:
        sys.path.append(str(directory))
