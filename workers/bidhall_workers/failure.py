"""The description of a job, or a component of a job, that produced no result."""

import traceback
from dataclasses import dataclass
from typing import Literal, Self

from bidhall.errors import describe_failure
from bidhall_workers.errors import format_user_traceback

MAX_CAUSE_LENGTH = 500
MAX_TRACEBACK_LENGTH = 10_000


@dataclass(frozen=True)
class Failure:
    """Describes a job that raised an exception, timed out or terminated its process."""

    kind: Literal["error", "timeout", "crash"]
    cause: str
    """A description of one line."""
    traceback: str = ""

    @classmethod
    def from_error(cls, error: BaseException, method_name: str | None = None) -> Self:
        """Describe `error`, which an agent's method `method_name` raised if that is given."""
        if method_name is None:
            cause = "".join(traceback.format_exception_only(error))
        else:
            cause = ": ".join(filter(None, [describe_failure(method_name, error), str(error)]))
        return cls(
            "error",
            " ".join(cause.split())[:MAX_CAUSE_LENGTH],
            format_user_traceback(error)[-MAX_TRACEBACK_LENGTH:],
        )
