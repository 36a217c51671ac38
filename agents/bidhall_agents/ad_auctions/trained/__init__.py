"""The bundled weights of the learning agents. `bidhall lab train AGENT` trains a new file."""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bidhall.errors import AgentError

WEIGHTS_DIRECTORY = Path(__file__).parent
Arrays = dict[str, NDArray[np.float32]]


def load_arrays(name: str) -> Arrays:
    """Return the arrays in `name`, which is a path or a bundled file. Raise `AgentError` if it is missing.

    The result is cached, so treat it as read-only.
    """
    path = Path(name) if Path(name).is_file() else WEIGHTS_DIRECTORY / name
    if not path.is_file():
        raise AgentError(f"there is no weights file {name}; create one with `bidhall lab train`")
    return _read_arrays(path.resolve(), path.stat().st_mtime_ns)


@cache
def _read_arrays(path: Path, _modified_ns: int) -> Arrays:
    """Read `path`. `_modified_ns` is part of the cache key, so that a changed file is read again."""
    with np.load(path) as file:
        return {name: file[name].astype(np.float32) for name in file}
