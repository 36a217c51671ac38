"""Copy the user's own modules to workers, which may run on another machine."""

import site
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from bidhall.agent_modules.installed import BIDHALL_MODULE
from bidhall.agent_modules.namespace import fallback_directories, get_namespaces
from bidhall.agent_modules.proxy import host_modules


@dataclass(frozen=True)
class UserModules:
    """Holds the imported modules that belong to no installed package, such as an agent's own modules."""

    directories: tuple[str, ...]
    sources: dict[str, bytes]
    """The source files, by path relative to the directory of the top-level module."""
    agent_sources: dict[str, dict[str, bytes]]
    """The private modules of each agent file, in the same form as `sources`."""

    @classmethod
    def from_current_process(cls) -> "UserModules":
        """Read the user modules that this process has imported."""
        installation_directories = (
            *site.getsitepackages(),
            site.getusersitepackages(),
            sysconfig.get_path("stdlib"),
        )
        directories, sources = {}, {}
        for name, module in sorted((sys.modules | host_modules).items()):
            file = getattr(module, "__dict__", {}).get("__file__")
            if (
                not isinstance(file, str)
                or file.startswith(installation_directories)
                or BIDHALL_MODULE.match(name)
            ):
                continue
            path, stem = Path(file), name.replace(".", "/")
            relative_path = f"{stem}/__init__.py" if path.name == "__init__.py" else f"{stem}.py"
            if name != "__main__" and path.as_posix().endswith(f"/{relative_path}") and path.is_file():
                directories[path.as_posix().removesuffix(relative_path)] = True
                sources[relative_path] = path.read_bytes()
        return cls(tuple(directories), sources, _read_agent_sources())

    def install(self, fallback_directory: Path) -> None:
        """Make the modules importable from their original directories, or else from `fallback_directory`."""
        _write_sources(self.sources, fallback_directory / "shared")
        sys.path += [*self.directories, str(fallback_directory / "shared")]
        for index, (agent_path, sources) in enumerate(self.agent_sources.items()):
            fallback_directories[Path(agent_path)] = fallback_directory / str(index)
            _write_sources(sources, fallback_directory / str(index))


def _read_agent_sources() -> dict[str, dict[str, bytes]]:
    agent_sources: dict[str, dict[str, bytes]] = {}
    for namespace in get_namespaces():
        for path, relative_path in sorted(namespace.relative_paths.items()):
            if path.is_file():
                agent_sources.setdefault(str(namespace.path), {})[relative_path] = path.read_bytes()
    return agent_sources


def _write_sources(sources: dict[str, bytes], directory: Path) -> None:
    for relative_path, source in sources.items():
        (directory / relative_path).parent.mkdir(parents=True, exist_ok=True)
        (directory / relative_path).write_bytes(source)
