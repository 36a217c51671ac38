"""The package's exception, and tracebacks that start in the user's code."""

import importlib
import traceback
from pathlib import Path
from types import TracebackType

from bidhall import agent_modules
from bidhall.agent_modules.namespace import parse_private_name
from bidhall.errors import BidhallError

_INTERNAL_PACKAGES = {
    "bidhall",
    "bidhall_games",
    "bidhall_lab",
    "bidhall_workers",
    "contextlib",
    "functools",
    "importlib",
}
_IMPORT_HOOK_FILES = ("<frozen importlib", importlib.__file__, str(Path(agent_modules.__file__).parent))


class WorkerError(BidhallError, ValueError):
    """The workers cannot be started, or cannot run a job."""


def format_user_traceback(error: BaseException) -> str:
    """Format the traceback of `error`, without the frames through which bidhall called the user's code."""
    frame = error.__traceback__
    while frame and _is_internal_frame(frame):
        frame = frame.tb_next
    if frame is None and not isinstance(error, SyntaxError):
        frame = error.__traceback__  # the error is in bidhall itself
    formatter = traceback.TracebackException(type(error), error, frame)
    if frame is not error.__traceback__:
        formatter.stack[:] = [
            entry for entry in formatter.stack if not entry.filename.startswith(_IMPORT_HOOK_FILES)
        ]
    return "".join(formatter.format())


def _is_internal_frame(frame: TracebackType) -> bool:
    module_name = frame.tb_frame.f_globals.get("__name__", "")
    return module_name.partition(".")[0] in _INTERNAL_PACKAGES and not parse_private_name(module_name)
