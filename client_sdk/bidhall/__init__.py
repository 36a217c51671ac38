"""Write a trading agent, and connect it to a bidhall server.

Each game has a module with its own `Agent` and messages, such as `bidhall.ad_auctions`.
"""

import sys

# `python -m bidhall` puts the working directory first on the path, where an agent named `random.py` would
# shadow the standard library. While Python locates the module to run, `sys.argv[0]` is "-m".
if sys.argv[:1] == ["-m"] and sys.orig_argv[-len(sys.argv)] == "bidhall" and not sys.flags.safe_path:
    sys.path.append(sys.path.pop(0))

from importlib import import_module
from typing import TYPE_CHECKING

from bidhall.agent import Agent
from bidhall.errors import BidhallError
from bidhall.loader import load_agent
from bidhall.parameters import parameter
from bidhall.version import __version__ as __version__

if TYPE_CHECKING:
    from bidhall.api_client import Client
    from bidhall.live.client import connect
    from bidhall.submission import submit

__all__ = ["Agent", "BidhallError", "Client", "connect", "load_agent", "parameter", "submit"]

_LAZY_IMPORTS = {
    "connect": "bidhall.live.client",
    "Client": "bidhall.api_client",
    "submit": "bidhall.submission",
}


def __getattr__(name: str) -> object:
    # These names import websockets and httpx, which are slow to load and unused in local play.
    if name not in _LAZY_IMPORTS:
        raise AttributeError(f"module 'bidhall' has no attribute {name!r}")
    return getattr(import_module(_LAZY_IMPORTS[name]), name)
