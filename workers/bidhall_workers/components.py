"""Track the running component of a job, such as a seat of a game, to attribute a hang or crash to it.

A job that calls `set_running_component` is run again after a component terminates its process. It then finds
that failure in `get_failures()`, and can skip the component.
"""

import mmap
from array import array
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter

from bidhall_workers.failure import Failure

MAX_COMPONENTS = 1000
# The activity file is an array of doubles: the slot of the running code, the seconds spent in the job's own
# code, and the seconds spent in each component.
_RUNNING_SLOT = 0
_JOB_SLOT = 1
_FIRST_COMPONENT_SLOT = 2
ACTIVITY_BYTES = 8 * (_FIRST_COMPONENT_SLOT + MAX_COMPONENTS)


@dataclass(slots=True)
class _JobState:
    failures: dict[int, Failure] = field(default_factory=dict)
    activity: "memoryview[float] | None" = None
    index: int = _JOB_SLOT
    start_time: float = field(default_factory=perf_counter)


_job = _JobState()


def set_running_component(component: int | None) -> float:
    """Record that `component` is now running, and return the value of `perf_counter()`.

    `component` is from 0 to `MAX_COMPONENTS` - 1, or None for the job's own code.
    """
    job, now = _job, perf_counter()
    if (activity := job.activity) is not None:
        activity[job.index] += now - job.start_time
        job.start_time = now
        job.index = _JOB_SLOT if component is None else _FIRST_COMPONENT_SLOT + component
        activity[_RUNNING_SLOT] = job.index
    return now


def get_failures() -> Mapping[int, Failure]:
    """Return the running job's failures by component, including those that ended its earlier runs."""
    return _job.failures


def add_failure(component: int, failure: Failure) -> None:
    """Record the `failure` of `component`. The running job continues, but its result is not cached."""
    _job.failures[component] = failure


def is_supervised() -> bool:
    """Return whether the running job is in a worker process, which ignores Ctrl-C."""
    return _job.activity is not None


@contextmanager
def track_job(failures: Mapping[int, Failure], activity: mmap.mmap | None) -> Iterator[None]:
    """Track one job, which starts with `failures` and writes its components' durations to `activity`."""
    global _job  # noqa: PLW0603 (a process runs one job at a time)
    if activity is not None:
        activity[:] = bytes(ACTIVITY_BYTES)
    totals = None if activity is None else memoryview(activity).cast("d")
    outer_job, _job = _job, _JobState(dict(failures), totals)
    try:
        yield
    finally:
        _job = outer_job


def map_activity_file(path: Path) -> mmap.mmap:
    """Map `path` into memory, where a write needs no system call and survives a crash of the process."""
    with path.open("r+b") as file:
        return mmap.mmap(file.fileno(), ACTIVITY_BYTES)


def find_failed_component(path: Path, timeout: float | None) -> tuple[int | None, bool]:
    """Return the component that terminated a process, and whether it was the running one.

    `path` is the process's activity file. After a crash (`timeout` is None) the result is the running
    component. After a timeout it is the component that used the most time, which need not be the last one to
    run. None means the job's own code.
    """
    totals = array("d", path.read_bytes())
    index = running_index = int(totals[_RUNNING_SLOT]) or _JOB_SLOT
    if timeout is not None:
        totals[running_index] += timeout - sum(totals[_JOB_SLOT:])
        index = max(range(_JOB_SLOT, len(totals)), key=totals.__getitem__)
    component = None if index == _JOB_SLOT else index - _FIRST_COMPONENT_SLOT
    return component, index == running_index
