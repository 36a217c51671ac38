"""Retrying writes through a restart of the database or a full disk."""

import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

from sqlalchemy.exc import DBAPIError
from tenacity import RetryCallState, retry, retry_if_exception_type, wait_exponential

from bidhall.errors import BidhallError
from bidhall_server.db.database import TRANSIENT_ERRORS

logger = logging.getLogger("bidhall.server")
T = TypeVar("T")


def log_failure(message: str, error: BaseException | None) -> None:
    """Log `error`: an expected one as its message, and any other with its traceback."""
    if isinstance(error, DBAPIError) and isinstance(error, TRANSIENT_ERRORS):
        logger.error("%s: %s", message, " ".join(str(error.orig).split()))
    elif isinstance(error, BidhallError):
        logger.error("%s: %s", message, error)
    else:
        logger.error(message, exc_info=error)


def _log_retry(state: RetryCallState) -> None:
    log_failure(
        "could not store a game, and will try again", state.outcome.exception() if state.outcome else None
    )


@retry(
    retry=retry_if_exception_type(TRANSIENT_ERRORS),
    wait=wait_exponential(0.25, max=5),
    before_sleep=_log_retry,
)
async def retry_database_call(call: Callable[[], Awaitable[T]]) -> T:
    """Await `call()` until it raises none of `TRANSIENT_ERRORS`."""
    return await call()
