"""Agents whose code cannot be imported. Such an agent takes part in an experiment, and fails every game."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from bidhall.agent import Agent
from bidhall.errors import AgentError
from bidhall.loader import (
    AgentFactory,
    AgentSpec,
    AnyAgent,
    format_spec,
    load_agent,
    read_agent_file,
    split_parameters,
)
from bidhall_workers import Failure, Workers

MIN_IMPORT_TIMEOUT_SECONDS = 60.0
"""A large library can take longer to import than a short game takes to play."""


@dataclass(frozen=True)
class UnloadableAgent(AgentFactory):
    """Represents an agent that could not be loaded because of `failure`."""

    failure: Failure = field(kw_only=True)

    @property
    def agent_class(self) -> type[AnyAgent]:
        raise AgentError(
            f"{self.label} cannot be loaded: {self.failure.cause}\n{self.failure.traceback}".strip()
        )


class _CheckedSpec(str):
    """The spec of a file that `check_agent_imports` has already imported in a worker."""


def try_load_agent(game: str | None, spec: AgentSpec) -> AgentFactory:
    """Load `spec`, or return an `UnloadableAgent` if the error is in its code.

    An error in `spec` itself, such as a missing file or an unknown parameter, still raises `AgentError`.
    """
    if isinstance(spec, UnloadableAgent):
        return spec
    if not isinstance(spec, str | os.PathLike):
        return load_agent(game, spec)
    target, values = split_parameters(format_spec(spec))
    file_factory = read_agent_file(target)
    try:
        factory = load_agent(game, file_factory or target)
    except Exception as error:
        if isinstance(error.__cause__, SystemExit):
            failure = Failure.from_error(error.__cause__, "import")
        elif not isinstance(error, AgentError):
            failure = Failure.from_error(error, "import")
        elif file_factory:
            failure = Failure("error", str(error))
        else:
            raise
        label, origin = (file_factory.label, file_factory.origin) if file_factory else (target, Agent)
        return UnloadableAgent(label, origin, values, failure=failure)
    return factory.copy_with_values(values)


def check_agent_imports(specs: Sequence[AgentSpec], workers: Workers) -> list[AgentSpec]:
    """Return `specs`, with an `UnloadableAgent` for each file whose import hangs or terminates its process.

    The files are imported in `workers`, so that importing the others in this process is safe. Call this in
    the same `with workers:` block as the games, which then reuse the processes and their imports.
    Raises `AgentError` if a file cannot be read.
    """
    checked_specs = list(specs)
    if not workers.count:
        return checked_specs
    files: dict[int, AgentFactory] = {}
    for index, spec in enumerate(specs):
        if isinstance(spec, str | os.PathLike) and not isinstance(spec, _CheckedSpec):
            target, values = split_parameters(format_spec(spec))
            if factory := read_agent_file(target):
                files[index] = replace(factory, values=values)
                checked_specs[index] = _CheckedSpec(format_spec(spec))
    if not files:
        return checked_specs
    factories = {factory.origin: factory for factory in files.values()}
    timeout = workers.timeout and max(workers.timeout, MIN_IMPORT_TIMEOUT_SECONDS)
    outcomes = workers.map_uncached(_import_agent, factories.values(), timeout)
    failures = dict(zip(factories, outcomes, strict=True))
    for index, factory in files.items():
        # An exception is left to `try_load_agent`, since a remote worker lacks the agent's modules so far.
        if (failure := failures[factory.origin]) and failure.kind != "error":
            failure = replace(failure, cause=f"import did not finish: {failure.cause}")
            checked_specs[index] = UnloadableAgent(
                factory.label, factory.origin, factory.values, failure=failure
            )
    return checked_specs


def _import_agent(factory: AgentFactory) -> None:
    _ = factory.agent_class
