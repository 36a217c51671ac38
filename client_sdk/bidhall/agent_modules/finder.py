"""The import hook that finds agents' private modules, and proxies for their public names."""

import sys
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType

from bidhall.agent_modules.namespace import (
    AGENT_MODULE,
    Namespace,
    find_calling_namespace,
    find_namespace,
    find_sole_owner,
    get_namespaces,
    parse_private_name,
    resolve_proxy,
    restore_namespace,
)
from bidhall.agent_modules.proxy import ModuleProxy, find_host_spec


class AgentModuleFinder(MetaPathFinder):
    """Finds private names, and the names that an agent imports through `importlib` or a pickle."""

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if private_name := parse_private_name(fullname):
            package, name = private_name
            if namespace := find_namespace(package):
                return _find_private_spec(namespace, name, path)
            if find_calling_namespace():  # the agent is loading a pickle from an earlier run
                return ModuleSpec(fullname, _ProxyLoader())
            namespace = restore_namespace(package)
            return _find_private_spec(namespace, name, path) if namespace else None
        parent_name = fullname.rpartition(".")[0]
        if not get_namespaces() or (
            parent_name and not isinstance(sys.modules.get(parent_name), ModuleProxy)
        ):
            return None
        if caller := find_calling_namespace():
            owner = caller if caller.has_own_module(fullname) else None
        else:  # such as a thread whose target is `pickle.load`
            owner = None if find_host_spec(fullname.partition(".")[0]) else find_sole_owner(fullname)
        if owner and (path is None or PathFinder.find_spec(fullname.rpartition(".")[2], path)):
            return ModuleSpec(fullname, _ProxyLoader(owner))
        return None


class _SourceLoader(SourceFileLoader):
    """Runs a file with its namespace's `__import__`."""

    def __init__(self, fullname: str, path: str, namespace: Namespace) -> None:
        super().__init__(fullname, path)
        self._namespace = namespace

    def get_code(self, fullname: str | None) -> CodeType:
        # Cached bytecode is not used: it would miss an edit of the same size within the same second.
        namespace, path = self._namespace, Path(self.path)
        if path == namespace.path:
            source = namespace.source
        else:
            source = namespace.sources[path] = path.read_bytes()
            stem = self.name.removeprefix(f"{namespace.package}.").replace(".", "/")
            namespace.relative_paths[path] = (
                f"{stem}/__init__.py" if path.stem == "__init__" else f"{stem}.py"
            )
        return compile(source, path, "exec", dont_inherit=True)

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = self._namespace.builtins
        super().exec_module(module)


class _ProxyLoader(Loader):
    """Creates a proxy, after importing the module of `owner` so that its errors are raised now."""

    def __init__(self, owner: Namespace | None = None) -> None:
        self._owner = owner

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        if self._owner:
            self._owner.import_module(spec.name)
        return ModuleProxy(spec.name, resolve_proxy)

    def exec_module(self, module: ModuleType) -> None:
        """Do nothing: a proxy has no code."""


def _find_private_spec(namespace: Namespace, name: str, path: Sequence[str] | None) -> ModuleSpec | None:
    if not name:
        return ModuleSpec(namespace.package, None, is_package=True)
    fullname = f"{namespace.package}.{name}"
    if name == AGENT_MODULE:
        loader = _SourceLoader(fullname, str(namespace.path), namespace)
        return spec_from_file_location(
            fullname, namespace.path, loader=loader, submodule_search_locations=None
        )
    spec = PathFinder.find_spec(fullname, path if "." in name else namespace.get_search_path())
    if spec and isinstance(spec.loader, SourceFileLoader):
        spec.loader = _SourceLoader(fullname, spec.loader.path, namespace)
    elif spec and spec.submodule_search_locations:
        # A namespace package would otherwise recompute its path from its parent's, which is empty.
        spec.submodule_search_locations = list(spec.submodule_search_locations)
    return spec
