"""The modules of one agent's file, and how its `import` statements reach them."""

import builtins
import hashlib
import os
import re
import secrets
import sys
import threading
from collections.abc import Mapping, Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

from bidhall.agent_modules.installed import get_editable_directories, is_installed_path, is_reserved_name
from bidhall.agent_modules.proxy import (
    ModuleProxy,
    find_host_spec,
    get_host_module,
    host_modules,
    import_host_module,
)

PACKAGE = "bidhall.agent_modules"
AGENT_MODULE = "_agent_file"
"""The name of the agent's own file within its namespace, whatever the file is called."""
_PRIVATE_NAME = re.compile(rf"({re.escape(PACKAGE)}\.a([0-9a-f]{{8}})_[0-9a-f]{{8}})(?:\.(.+))?")
_STORED_NAME = re.compile(r"bidhall_agent_[0-9a-f]{16}")
"""The name of an agent's file in pickles that version 0.1.0 wrote."""

fallback_directories: dict[Path, Path] = {}
"""By an agent's file, a directory with copies of its modules, for a machine that lacks the originals."""
_namespaces: dict[str, "Namespace"] = {}
_current: dict[tuple[Path, bytes], "Namespace"] = {}
_lock = threading.RLock()


class Namespace:
    """The package that holds the file at `path`, run as `source`, and the modules that it imports.

    `package` is unique to this process and its children. A stored pickle therefore never names another
    agent's namespace, even in a copied directory; it resolves to the modules of the agent that loads it.
    """

    def __init__(self, path: Path, source: bytes, package: str | None = None) -> None:
        self.path, self.source = path, source
        self.package = package or f"{PACKAGE}.a{_hash_path(path)}_{secrets.token_hex(4)}"
        self.builtins = vars(builtins) | {"__import__": self._import_name}
        self.sources: dict[Path, bytes] = {}
        """The other files that have been imported, as they were then."""
        self.relative_paths: dict[Path, str] = {}
        """Each of those files' path from the directory that holds its top-level module."""
        self._owned_names = {path.stem} if self._is_available(path.stem, str(path)) else set()
        _namespaces[self.package] = self
        for file in path.parent.glob("*"):
            if (name := file.name.partition(".")[0]) in sys.modules and self.has_own_module(name):
                _install_proxy(name)

    def get_search_path(self) -> list[str]:
        """Return the agent's directory, then the directories within it that were added to `sys.path`."""
        directory = self.path.parent
        prefix = os.path.normcase(directory / "_")[:-1]
        entries = (os.path.abspath(entry) for entry in sys.path)  # noqa: PTH100 (it normalises "..")
        added = [
            entry
            for entry in entries
            if os.path.normcase(entry).startswith(prefix)
            and not is_installed_path(entry)
            and Path(entry) not in get_editable_directories()
        ]
        return [str(directory), *added, *map(str, filter(None, [fallback_directories.get(self.path)]))]

    def has_own_module(self, name: str) -> bool:
        """Return whether the absolute module `name` means one of this agent's own files."""
        top_name = name.partition(".")[0]
        if top_name in self._owned_names:
            return True
        if is_reserved_name(top_name) or _is_installed_module(top_name):
            return False
        spec = PathFinder.find_spec(top_name, self.get_search_path())
        if spec is None or not self._is_available(top_name, spec.origin):
            return False
        self._owned_names.add(top_name)
        return True

    def import_module(self, name: str) -> ModuleType:
        """Import this agent's module `name`."""
        private_name = self.get_private_name(name)
        return host_modules.get(private_name) or import_module(private_name)

    def get_private_name(self, name: str) -> str:
        """Return the key in `sys.modules` of this agent's module `name`."""
        is_agent_file = name == self.path.stem and not (self.path.parent / name / "__init__.py").exists()
        return f"{self.package}.{AGENT_MODULE if is_agent_file else name}"

    def is_stale(self) -> bool:
        """Return whether an imported file has been edited since."""
        return any(
            file.is_file() and file.read_bytes() != source for file, source in self.sources.copy().items()
        )

    def _is_available(self, name: str, origin: str | None) -> bool:
        """Return whether `name` may mean the agent's file `origin` (None for a namespace package)."""
        if not name.isidentifier() or name == "__main__" or is_reserved_name(name):
            return False
        imported = get_host_module(name)
        host_spec: ModuleSpec | None = getattr(imported, "__spec__", None) or find_host_spec(name)
        if host_spec is None:
            return True
        locations = [host_spec.origin] if host_spec.origin else host_spec.submodule_search_locations or ()
        if any(map(is_installed_path, locations)):
            return False
        if origin is None:  # as in Python, a directory without `__init__.py` loses to any module
            return host_spec.origin is None
        # The program that runs the agent may have imported the same file, and the two then share it.
        return imported is None or Path(host_spec.origin or "").resolve() != Path(origin).resolve()

    def _import_name(
        self,
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: Mapping[str, Any] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        """Serve as `__import__` for the agent's modules, in whichever thread they run."""
        if level or not self.has_own_module(name):
            module = builtins.__import__(name, globals, locals, fromlist or (), level)
            other = _namespaces.get(match[1]) if (match := _PRIVATE_NAME.fullmatch(name)) else None
            if other and other is not self and other.path == self.path:  # a pickle from a later version
                _install_proxy(name)
            return resolve_proxy(module.__name__) if isinstance(module, ModuleProxy) else module
        top_name = name.partition(".")[0]
        top_module = self.import_module(top_name)
        module = builtins.__import__(self.get_private_name(name), globals, locals, fromlist or ())
        # C code, such as `pickle`, passes a list, ignores the result and reads `sys.modules[name]`.
        if isinstance(fromlist, list) or top_name in sys.modules:
            _install_proxy(top_name)
            _install_proxy(name)
        return module if fromlist else top_module


def import_agent_file(path: Path, source: bytes) -> ModuleType:
    """Return the module of the agent's file at `path`, running `source` the first time."""
    with _lock:
        # `multiprocessing` passes `sys.path` to its children, which find the file there. Since the entry is
        # not a directory, it makes nothing importable.
        if str(path) not in sys.path:
            sys.path.append(str(path))
        if (namespace := _current.get((path, source))) is None:
            _redirect_earlier_versions(path)
            namespace = _current[path, source] = Namespace(path, source)
    return namespace.import_module(AGENT_MODULE)


def discard_stale_modules(path: Path, source: bytes) -> None:
    """Make the next `import_agent_file(path, source)` start afresh if one of its modules has been edited."""
    with _lock:
        if (namespace := _current.get((path, source))) and namespace.is_stale():
            del _current[path, source]


def get_namespaces() -> list[Namespace]:
    """Return every namespace of this process, oldest first."""
    return list(_namespaces.values())


def parse_private_name(name: str) -> tuple[str, str] | None:
    """Split a private module's `name` into its namespace's package and the rest, or return None."""
    if match := _PRIVATE_NAME.fullmatch(name):
        return match[1], match[3] or ""
    return (name, AGENT_MODULE) if _STORED_NAME.fullmatch(name) else None


def find_namespace(package: str) -> Namespace | None:
    """Return the namespace named `package`, if this process has it."""
    return _namespaces.get(package)


def restore_namespace(package: str) -> Namespace | None:
    """Create the namespace `package` of a parent process, if its file is listed in `sys.path`."""
    if match := _PRIVATE_NAME.fullmatch(package):
        for path in map(Path, sys.path):
            if _hash_path(path) == match[2] and path.is_file():
                with _lock:
                    return _namespaces.get(package) or Namespace(path, path.read_bytes(), package)
    return None


def find_calling_namespace() -> Namespace | None:
    """Return the namespace of the innermost agent code on this thread's stack."""
    frame: FrameType | None = sys._getframe()
    while frame:
        module_name = frame.f_globals.get("__name__")
        if isinstance(module_name, str) and (match := _PRIVATE_NAME.fullmatch(module_name)):
            # A function that was pickled by value runs in a process that has not imported its module.
            return _namespaces.get(match[1]) or restore_namespace(match[1])
        frame = frame.f_back
    return None


def find_sole_owner(name: str) -> Namespace | None:
    """Return the newest namespace that owns `name`, unless agents in several directories have one."""
    owners = [namespace for namespace in get_namespaces() if namespace.has_own_module(name)]
    return owners[-1] if len({owner.path.parent for owner in owners}) == 1 else None


def resolve_proxy(name: str) -> ModuleType:
    """Return the module that the caller means by `name`. Raises `ModuleNotFoundError`."""
    caller = find_calling_namespace()
    if private_name := parse_private_name(name):
        if caller:
            return caller.import_module(private_name[1]) if private_name[1] else import_module(caller.package)
        if module := host_modules.get(name):
            return module
    elif caller and caller.has_own_module(name):
        return caller.import_module(name)
    elif module := import_host_module(name):
        return module
    elif not caller and (owner := find_sole_owner(name)):
        return owner.import_module(name)
    raise ModuleNotFoundError(f"No module named {name!r}", name=name)


def _redirect_earlier_versions(path: Path) -> None:
    """Make the pickles that earlier versions of `path` wrote load with the classes of the calling version."""
    prefixes = tuple(f"{namespace.package}." for namespace in get_namespaces() if namespace.path == path)
    for name in [name for name in list(sys.modules) if name.startswith(prefixes)]:
        _install_proxy(name)


def _install_proxy(name: str) -> None:
    """Replace `sys.modules[name]`, and any of its submodules, with proxies."""
    with _lock:
        if isinstance(sys.modules.get(name), ModuleProxy):
            return
        for module_name in [name, *(key for key in list(sys.modules) if key.startswith(f"{name}."))]:
            if (module := get_host_module(module_name)) is not None:
                host_modules[module_name] = module
            sys.modules[module_name] = ModuleProxy(module_name, resolve_proxy)


def _is_installed_module(name: str) -> bool:
    """Return whether `name` is an imported, installed module: a fast path for an `import` inside `act`."""
    file = getattr(get_host_module(name), "__file__", None)
    return isinstance(file, str) and is_installed_path(file)


def _hash_path(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:8]
