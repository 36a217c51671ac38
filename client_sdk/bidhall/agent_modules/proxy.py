"""An entry of `sys.modules` for a name that means a different module to each agent."""

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from types import ModuleType
from typing import Any

host_modules: dict[str, ModuleType] = {}
"""The modules that proxies have replaced in `sys.modules`, such as the main program's own `utils`."""
_IMPORT_ATTRIBUTES = ("__path__", "__all__")


class ModuleProxy(ModuleType):
    """Forwards attribute access to `resolve(name)`, which returns the module that the caller means.

    An agent's `import` statements bind its real modules. A proxy serves only code that reads `sys.modules`,
    such as `pickle` and `importlib.import_module`.
    """

    __slots__ = ("__resolve",)
    __resolve: Callable[[str], ModuleType]

    def __init__(self, name: str, resolve: Callable[[str], ModuleType]) -> None:
        super().__init__(name)
        super().__setattr__("_ModuleProxy__resolve", resolve)

    def __getattribute__(self, name: str) -> Any:
        # `typing` and `dataclasses` evaluate a class's annotations in its module's `__dict__`.
        if name == "__dict__" and self.__name__ in host_modules:
            return vars(host_modules[self.__name__])
        return super().__getattribute__(name)

    def __getattr__(self, name: str) -> Any:
        try:
            # Tools such as `inspect` probe all of `sys.modules`, which must not import anything.
            if _is_dunder(name) and name not in _IMPORT_ATTRIBUTES and self.__name__ not in host_modules:
                return super().__getattribute__(name)
            module = self.__resolve(self.__name__)
        except ModuleNotFoundError as error:
            raise AttributeError(str(error)) from error
        if name == "__all__" and not hasattr(module, name):
            return [public_name for public_name in vars(module) if not public_name.startswith("_")]
        return getattr(module, name)

    def __setattr__(self, name: str, value: object) -> None:
        if _is_dunder(name):
            super().__setattr__(name, value)
        elif not isinstance(value, ModuleProxy):  # the import system binds a submodule to its parent
            setattr(self.__resolve(self.__name__), name, value)


def get_host_module(name: str) -> ModuleType | None:
    """Return the module that the main program has imported as `name`, if any."""
    module = sys.modules.get(name)
    return host_modules.get(name) if isinstance(module, ModuleProxy) else module


def find_host_spec(name: str, path: list[str] | None = None) -> ModuleSpec | None:
    """Return the spec that `name` has without any agent's directory; `path` is its parent's `__path__`."""
    for finder in sys.meta_path:
        is_ours = type(finder).__module__.startswith(f"{__package__}.")
        if not is_ours and hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path)):
            return spec
    return None


def import_host_module(name: str) -> ModuleType | None:
    """Import the main program's module `name` without replacing its proxy. Return None if there is none."""
    if (module := get_host_module(name)) is not None:
        return module
    parent_name, _, child_name = name.rpartition(".")
    parent = import_host_module(parent_name) if parent_name else None
    if parent_name and not hasattr(parent, "__path__"):
        return None
    if (spec := find_host_spec(name, getattr(parent, "__path__", None))) is None:
        return None
    module = host_modules[name] = module_from_spec(spec)
    sys.modules.setdefault(name, module)
    try:
        if spec.loader:
            spec.loader.exec_module(module)
    except BaseException:
        if host_modules.pop(name) is sys.modules[name]:
            del sys.modules[name]
        raise
    if parent:
        setattr(parent, child_name, module)
    return module


def _is_dunder(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")
