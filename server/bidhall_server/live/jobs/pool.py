"""The server's side of its workers."""

import asyncio
import logging
from collections.abc import Callable
from typing import TypeVar

from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception_type,
    stop_after_attempt,
    wait_exponential,
)

from bidhall_workers.errors import WorkerError
from bidhall_workers.job_runner import JobRunner
from bidhall_workers.sandbox import SandboxConfig, SandboxInfo, check_sandbox

logger = logging.getLogger("bidhall.server")
JobT = TypeVar("JobT")
ResultT = TypeVar("ResultT")
MAX_RETRIES = 3
SANDBOX_CHECK_TIMEOUT_SECONDS = 120


def _log_retry(state: RetryCallState) -> None:
    logger.warning(
        "a worker failed, and its job is run again: %s", state.outcome and state.outcome.exception()
    )


class JobPool:
    """`sandbox_info` is what the workers' sandbox offers, once it has been tested."""

    def __init__(self, runner: JobRunner, sandbox: SandboxConfig) -> None:
        self.sandbox = sandbox
        self.sandbox_info: SandboxInfo | None = None
        self._runner = runner

    @property
    def capacity(self) -> int:
        return self._runner.capacity

    async def check_sandbox(self) -> SandboxInfo:
        """Start a sandbox on a worker. Raise `WorkerError`, with the fix, if that fails."""
        future = self._runner.submit_job(check_sandbox, self.sandbox, SANDBOX_CHECK_TIMEOUT_SECONDS)
        info: SandboxInfo = await asyncio.wrap_future(future)
        self.sandbox_info = info
        return info

    async def run_job(self, function: Callable[[JobT], ResultT], job: JobT, timeout: float) -> ResultT:
        """Return `function(job)` from a worker. Raise `WorkerError` if every retry fails too."""

        async def run_once() -> ResultT:
            return await asyncio.wrap_future(self._runner.submit_job(function, job, timeout))

        retrying = AsyncRetrying(
            retry=retry_if_exception_type(WorkerError),
            stop=stop_after_attempt(1 + MAX_RETRIES),
            wait=wait_exponential(0.5),
            before_sleep=_log_retry,
            reraise=True,
        )
        return await retrying(run_once)

    def close(self) -> None:
        self._runner.close()
