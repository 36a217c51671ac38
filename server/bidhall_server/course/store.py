"""The course's in-memory snapshot, and the transactions that replace it."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TypeVar

from sqlalchemy.orm import Session

from bidhall_server.course.confirmation import (
    ConfirmationRequiredError,
    get_confirmation,
    load_grade_snapshot,
)
from bidhall_server.course.principal import Principal
from bidhall_server.course.snapshot import Course, load_course
from bidhall_server.course.transaction import Transaction
from bidhall_server.db.database import TRANSIENT_ERRORS, Database
from bidhall_server.schemas.base import Confirmation, MutationRequest

T = TypeVar("T")
Operation = Callable[[Transaction], T]


class CourseStore:
    """Any thread may read `course`. Everything else runs on the event loop.

    One lock orders all changes and the starting of games, so no game starts from an outdated snapshot.
    """

    def __init__(self, database: Database) -> None:
        self.course = Course()
        self.revision = 0
        """Incremented whenever the course changes, or a game starts or ends."""
        self._database = database
        self._lock = asyncio.Lock()
        self._is_stale = True
        self._listeners: list[Callable[[Course], None]] = []

    def add_listener(self, listener: Callable[[Course], None]) -> None:
        """Call `listener` with each new snapshot, before the change that made it returns."""
        self._listeners.append(listener)

    def increment_revision(self) -> None:
        self.revision += 1

    @asynccontextmanager
    async def acquire_lock(self) -> AsyncIterator[None]:
        """Hold the lock, with `course` equal to what is stored."""
        async with self._lock:
            if self._is_stale:
                await self.apply_server_change(lambda _: None)
            yield

    async def apply_server_change(self, operation: Operation[T], reason: str = "") -> T:
        """Commit a change that the server makes by itself. The caller holds the lock."""

        def run_operation(session: Session) -> tuple[T, Course]:
            return operation(Transaction(session, self.course, reason=reason)), load_course(session)

        return await self._commit_change(run_operation)

    async def apply_staff_change(
        self, principal: Principal, request: MutationRequest, operation: Operation[T]
    ) -> T:
        """Commit a change that `principal` requested.

        Raise `ConfirmationRequiredError` and change nothing if it lowers a grade or adds a warning, unless
        `request.confirm` holds the code for exactly those consequences.
        """

        def run_operation(session: Session) -> tuple[T, Course]:
            result, course, confirmation = self._run_checked(session, principal, request, operation)
            if confirmation and confirmation.code != request.confirm.strip():
                raise ConfirmationRequiredError(confirmation)
            return result, course

        async with self.acquire_lock():
            return await self._commit_change(run_operation)

    async def preview_staff_change(
        self, principal: Principal, request: MutationRequest, operation: Operation[T]
    ) -> tuple[T, Confirmation | None]:
        """Run a change and roll it back. Return its result, and the confirmation that it would need."""

        def run_operation(session: Session) -> tuple[T, Confirmation | None]:
            result, _, confirmation = self._run_checked(session, principal, request, operation)
            session.rollback()
            return result, confirmation

        async with self.acquire_lock():
            return await self._database.run_transaction(run_operation)

    def _run_checked(
        self, session: Session, principal: Principal, request: MutationRequest, operation: Operation[T]
    ) -> tuple[T, Course, Confirmation | None]:
        transaction = Transaction(session, self.course, principal.name, request.reason)
        grades_before = load_grade_snapshot(session, self.course, transaction.now)
        result = operation(transaction)
        course = load_course(session)
        grades_after = load_grade_snapshot(session, course, transaction.now)
        return result, course, get_confirmation(grades_before, grades_after, transaction.warnings)

    async def _commit_change(self, run_operation: Callable[[Session], tuple[T, Course]]) -> T:
        try:
            result, self.course = await self._database.run_transaction(run_operation)
        except (*TRANSIENT_ERRORS, asyncio.CancelledError):
            self._is_stale = True  # the commit may have succeeded nonetheless
            raise
        self._is_stale = False
        self.increment_revision()
        for listener in self._listeners:
            listener(self.course)
        return result
