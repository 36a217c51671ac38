"""Inlining the kernel's functions into one compiled function, and hashing their source for its cache."""

import hashlib
import inspect
from collections.abc import Iterable
from types import ModuleType

from bidhall_theory.jit import FunctionT, mark_compilable

# These functions allocate nothing, so they need no reference counting. Inlining avoids copying a `Market` on
# each call.
_OPTIONS = {"_nrt": False, "forceinline": True}


def mark_inlined(function: FunctionT) -> FunctionT:
    """Let compiled code inline `function`. Calls from Python are unaffected."""
    return mark_compilable(function, **_OPTIONS)


def hash_sources(modules: Iterable[ModuleType]) -> str:
    """Return the SHA-256 hash of the source of `modules`."""
    return hashlib.sha256("".join(map(inspect.getsource, modules)).encode()).hexdigest()
