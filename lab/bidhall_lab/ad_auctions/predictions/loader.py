"""Loading estimators by class, built-in name, file or module."""

import importlib
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from bidhall.agent_modules.namespace import import_agent_file
from bidhall.errors import AgentError, suggest_name
from bidhall.loader import AgentFile, read_agent_file
from bidhall_agents.ad_auctions import estimators
from bidhall_agents.ad_auctions.estimators import Estimator
from bidhall_lab.ad_auctions.predictions.quantities import QUANTITIES, Quantity
from bidhall_lab.errors import LabError
from bidhall_workers import Failure

EstimatorSpec = str | type[Estimator]

_BUILT_IN_CLASSES: tuple[type[Estimator], ...] = (
    estimators.PositionEstimator,
    estimators.ParticleUsers,
    estimators.ViterbiBursts,
    estimators.BaumWelchBursts,
    estimators.GibbsBursts,
    estimators.GridBids,
    estimators.ParticleBids,
    estimators.AveragedBids,
    estimators.RecentLimits,
    estimators.CountedAds,
    *estimators.PREDICTORS.values(),
    estimators.GridParameters,
)
BUILT_IN = {estimator_class.__name__: estimator_class for estimator_class in _BUILT_IN_CLASSES}


@dataclass(frozen=True)
class LoadedEstimator:
    """An estimator in a form that can be sent to a worker."""

    name: str
    origin: type[Estimator] | AgentFile | Failure
    """The class, the file that defines it, or the reason that its code could not be imported."""
    quantity_names: tuple[str, ...] = ()


def load_estimators(specs: Sequence[EstimatorSpec]) -> list[LoadedEstimator]:
    """Load `specs`, or every built-in estimator if it is empty.

    An error in an estimator's own code becomes its `origin`. An error in a spec, such as a missing file or
    an unknown name, raises `LabError`.
    """
    specs = [specs] if isinstance(specs, str | type) else specs or list(BUILT_IN)
    return list({estimator.name: estimator for estimator in map(_load_estimator, specs)}.values())


def import_estimator_class(origin: type[Estimator] | AgentFile) -> type[Estimator]:
    """Return the class of `origin`. As with an agent's file, a file's sibling modules are private to it."""
    if not isinstance(origin, AgentFile):
        return origin
    module = import_agent_file(origin.path, origin.source)
    candidate = getattr(module, origin.class_name or "", None)
    return _validate_class(candidate, f"{origin.path.name}:{origin.class_name}")


def list_quantities(estimator_class: type) -> list[Quantity]:
    """Return the quantities that `estimator_class` estimates."""
    return [quantity for quantity in QUANTITIES if issubclass(estimator_class, quantity.base_class)]


def _load_estimator(spec: EstimatorSpec) -> LoadedEstimator:
    if not isinstance(spec, str):
        return _describe_class(_validate_class(spec, str(spec)).__name__, spec)
    location, _, class_name = spec.rpartition(":")
    if not (location and class_name.isidentifier()):
        return _describe_class(spec, _find_built_in(spec))
    if location.lower().endswith(".py"):
        return _load_from_file(spec)
    module = _import_module(location)
    if isinstance(module, Failure):
        return LoadedEstimator(spec, module)
    return _describe_class(spec, _validate_class(getattr(module, class_name, None), spec))


def _load_from_file(spec: str) -> LoadedEstimator:
    try:
        factory = read_agent_file(spec)
    except AgentError as error:
        raise LabError(str(error)) from None
    assert factory is not None  # the caller has matched `file.py:Class`
    file = factory.origin
    assert isinstance(file, AgentFile)
    try:
        return _describe_class(spec, file)
    except LabError as error:
        return LoadedEstimator(spec, Failure("error", str(error)))
    except (Exception, SystemExit) as error:
        return LoadedEstimator(spec, Failure.from_error(error, "import"))


def _import_module(module_name: str) -> ModuleType | Failure:
    # The working directory goes last, so that its files cannot shadow installed modules.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return importlib.import_module(module_name)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{module_name}.".startswith(f"{error.name}."):
            raise LabError(f"there is no module {module_name!r}; give a file as file.py:Class") from None
        return Failure.from_error(error, "import")


def _find_built_in(name: str) -> type[Estimator]:
    for built_in_name, estimator_class in BUILT_IN.items():
        if built_in_name.lower() == name.lower():
            return estimator_class
    hint = f"name its class, as in {name}:Mine" if name.endswith(".py") else suggest_name(name, BUILT_IN)
    raise LabError(f"there is no estimator {name!r}; {hint}")


def _describe_class(name: str, origin: type[Estimator] | AgentFile) -> LoadedEstimator:
    quantities = list_quantities(import_estimator_class(origin))
    return LoadedEstimator(name, origin, tuple(quantity.name for quantity in quantities))


def _validate_class(candidate: object, description: str) -> type[Estimator]:
    if isinstance(candidate, type) and issubclass(candidate, Estimator) and list_quantities(candidate):
        return candidate
    base_names = ", ".join(dict.fromkeys(quantity.base_class.__name__ for quantity in QUANTITIES))
    raise LabError(f"{description} is not a class that extends one of {base_names}")
