"""Run one job in the current process, and turn its return value or exception into an outcome."""

import mmap
from collections.abc import Callable, Mapping
from typing import Any

import cloudpickle

from bidhall_workers.components import get_failures, track_job
from bidhall_workers.failure import Failure


class PartialResult(bytes):
    """The pickled result of a job in which a component failed."""


JobOutcome = bytes | Failure
"""A job's pickled result, or its failure. A result is unpickled only when the caller consumes it."""


def run_job(
    function: Callable[[Any], object],
    job: object,
    failures: Mapping[int, Failure] | None = None,
    activity: mmap.mmap | None = None,
) -> JobOutcome:
    """Return the outcome of `function(job)`. `failures` and `activity` are passed to `track_job`."""
    with track_job(failures or {}, activity):
        try:
            pickled_result: bytes = cloudpickle.dumps(function(job))
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            return Failure.from_error(error)
        return PartialResult(pickled_result) if get_failures() else pickled_result
