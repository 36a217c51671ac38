"""Just-in-time compilation with numba, cached on disk.

Only this module imports numba, starting with its top-level package. If two threads import different
submodules of numba concurrently, numba stays partially initialized.
"""

import logging
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numba.extending
from numba.core import event

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])
log = logging.getLogger("bidhall")

_module_names: dict[object, str] = {}
_logged_modules: set[str] = set()
_cache_directories: set[str] = set()


class _CompilationListener(event.Listener):  # type: ignore[misc]
    """Logs one warning for each module that is compiled. numba sends no event for a cache hit."""

    def on_start(self, compile_event: Any) -> None:
        if (module := _module_names.get(compile_event.data["dispatcher"])) and module not in _logged_modules:
            _logged_modules.add(module)
            log.warning("Compiling %s. This takes a few seconds, and happens only once.", module)

    def on_end(self, compile_event: Any) -> None:
        pass


event.register("numba:compile", _CompilationListener())


def compile_cached(function: FunctionT) -> FunctionT:
    """Return `function` as a kernel that is compiled on its first call, and runs without the GIL.

    numba caches it in `NUMBA_CACHE_DIR` if that is set, or else beside the source or in the user's cache
    directory. Only an edit to the function's own file invalidates the cache.
    """
    try:
        kernel = numba.njit(cache=True, nogil=True, error_model="numpy")(function)
    except RuntimeError:
        log.warning("Compiled code cannot be cached; set NUMBA_CACHE_DIR to a writable directory.")
        kernel = numba.njit(nogil=True, error_model="numpy")(function)
    else:
        if not numba.config.DISABLE_JIT:
            _cache_directories.add(kernel.stats.cache_path)
            _link_read_only_caches(Path(function.__code__.co_filename).stem, Path(kernel.stats.cache_path))
    _module_names[kernel] = function.__module__
    return cast(FunctionT, kernel)


def mark_compilable(function: FunctionT, **options: object) -> FunctionT:
    """Make `function` callable from compiled code, with numba's `options`, and return it unchanged."""
    numba.extending.register_jitable(error_model="numpy", **options)(function)
    return function


def list_cache_directories() -> list[str]:
    """Return the directories that hold the compiled code of the kernels that have been imported."""
    return sorted(_cache_directories)


def _link_read_only_caches(module_stem: str, cache_directory: Path) -> None:
    """Link a module's files from the directories under `BIDHALL_KERNEL_CACHES`, which the sandbox sets.

    numba ignores a cache that it cannot write to, and would compile again in every game.
    """
    if root := os.environ.get("BIDHALL_KERNEL_CACHES"):
        for path in Path(root).glob(f"*/{module_stem}.*.nb[ic]"):
            with suppress(FileExistsError):
                if os.access(path, os.R_OK):
                    (cache_directory / path.name).symlink_to(path)
