"""Offline tools: local play, tournaments, training and studies. See docs/researchers/lab.md.

The public names are imported on first use, because `bidhall --help` imports this package.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bidhall_lab.arena import Arena as Arena
    from bidhall_lab.comparisons import compare as compare
    from bidhall_lab.datasets import dataset as dataset
    from bidhall_lab.equilibria import equilibrium as equilibrium
    from bidhall_lab.records import server_records as server_records
    from bidhall_lab.tournaments import tournament as tournament
    from bidhall_lab.tuning import tune as tune
    from bidhall_workers import Failure as Failure
    from bidhall_workers import Workers as Workers

_MODULES = {
    "Arena": "bidhall_lab.arena",
    "Failure": "bidhall_workers",
    "Workers": "bidhall_workers",
    "compare": "bidhall_lab.comparisons",
    "dataset": "bidhall_lab.datasets",
    "equilibrium": "bidhall_lab.equilibria",
    "server_records": "bidhall_lab.records",
    "tournament": "bidhall_lab.tournaments",
    "tune": "bidhall_lab.tuning",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_MODULES})
