"""Measuring a sandbox's processes through its own `/proc`, which lists exactly those."""

import mmap
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

_INIT_PID = "1"
# Indices in /proc/PID/stat, after the command name (see proc_pid_stat(5)).
_STATE, _USER_TIME, _CHILD_USER_TIME, _THREAD_COUNT, _START_TIME, _RESIDENT_PAGES = 0, 11, 13, 17, 19, 21
_RESIDENT_SIZES = re.compile(rb"^(?:RssAnon|VmSwap):\s*(\d+)", re.MULTILINE)
_PROPORTIONAL_SIZES = re.compile(rb"^(?:Pss_Anon|SwapPss):\s*(\d+)", re.MULTILINE)
_PAGE_TABLE_SIZE = re.compile(rb"^VmPTE:\s*(\d+)", re.MULTILINE)
_PROCESS_GONE = (FileNotFoundError, ProcessLookupError, PermissionError)


@dataclass(frozen=True)
class Usage:
    """One sample of all processes in a sandbox."""

    cpu_seconds: float
    """Since the sandbox started, including processes that have exited."""
    process_count: int
    thread_count: int
    memory_bytes: int | None
    """None if it was not measured."""
    temporary_bytes: int
    temporary_file_count: int


class UsageMeter:
    """Samples the sandbox whose `/proc` and `/tmp` are open as the two descriptors."""

    def __init__(self, proc_descriptor: int, tmp_descriptor: int, memory_limit_bytes: int) -> None:
        self._proc_descriptor, self._tmp_descriptor = proc_descriptor, tmp_descriptor
        self._memory_limit_bytes = memory_limit_bytes
        self._own_ticks: dict[tuple[str, bytes], int] = {}
        self._exited_ticks = self._total_ticks = 0
        self._known_threads: set[str] = set()

    def sample_usage(self, *, is_quick: bool) -> Usage:
        """Take a sample. If `is_quick`, memory is measured only if the resident sets exceed the limit."""
        own_ticks, pids = {}, []
        child_ticks = thread_count = resident_pages = 0
        for pid in self._list_ids("."):  # parents first, so that a child that is reaped meanwhile counts once
            if fields := self._read_stat(pid):
                own_ticks[pid, fields[_START_TIME]] = sum(map(int, fields[_USER_TIME : _USER_TIME + 2]))
                child_ticks += sum(map(int, fields[_CHILD_USER_TIME : _CHILD_USER_TIME + 2]))
                if pid != _INIT_PID:
                    thread_count += max(1, int(fields[_THREAD_COUNT]))
                    resident_pages += int(fields[_RESIDENT_PAGES])
                    pids.append(pid)
        # The kernel adds a child's time to its parent's only if the parent waits for it, so the last
        # sample of each exited process is kept as a second lower bound.
        self._exited_ticks += sum(ticks for key, ticks in self._own_ticks.items() if key not in own_ticks)
        self._own_ticks = own_ticks
        total_ticks = sum(own_ticks.values()) + max(child_ticks, self._exited_ticks)
        self._total_ticks = max(self._total_ticks, total_ticks)

        memory_bytes = None
        if not is_quick or resident_pages * mmap.PAGESIZE > self._memory_limit_bytes:
            memory_bytes = sum(self._measure_memory(pid, is_proportional=False) for pid in pids)
            if memory_bytes > self._memory_limit_bytes and len(pids) > 1:  # forked processes share pages
                memory_bytes = sum(self._measure_memory(pid, is_proportional=True) for pid in pids)
        tmpfs = os.statvfs(self._tmp_descriptor)
        return Usage(
            self._total_ticks / os.sysconf("SC_CLK_TCK"),
            len(pids),
            thread_count,
            memory_bytes,
            (tmpfs.f_blocks - tmpfs.f_bfree) * tmpfs.f_frsize,
            tmpfs.f_files - tmpfs.f_ffree,
        )

    def is_runnable(self) -> bool:
        """Return whether a thread is running, or waiting for a core or a disk.

        Only threads that the previous call also saw count, since the time of others may go unmeasured.
        """
        known_threads = self._known_threads
        self._known_threads = {path for pid in self._list_ids(".") for path in self._list_threads(pid)}
        stats = map(self._read_stat, known_threads & self._known_threads)
        return any(fields and fields[_STATE] in (b"R", b"D") for fields in stats)

    def _measure_memory(self, pid: str, *, is_proportional: bool) -> int:
        """Return the bytes of private memory and page tables of `pid`. Mapped files are not counted."""
        path, status = pid, self._read_file(f"{pid}/status")
        if not _PAGE_TABLE_SIZE.search(status):  # the main thread has exited, but others may be running
            for path in self._list_threads(pid):
                if _PAGE_TABLE_SIZE.search(status := self._read_file(f"{path}/status")):
                    break
        sizes = (
            _PROPORTIONAL_SIZES.findall(self._read_file(f"{path}/smaps_rollup")) if is_proportional else []
        )
        return 1024 * sum(
            map(int, (sizes or _RESIDENT_SIZES.findall(status)) + _PAGE_TABLE_SIZE.findall(status))
        )

    def _list_threads(self, pid: str) -> Iterator[str]:
        return (f"{pid}/task/{thread_id}" for thread_id in self._list_ids(f"{pid}/task"))

    def _list_ids(self, path: str) -> list[str]:
        try:
            descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY, dir_fd=self._proc_descriptor)
            try:
                return sorted(filter(str.isdigit, os.listdir(descriptor)), key=int)  # noqa: PTH208
            finally:
                os.close(descriptor)
        except _PROCESS_GONE:
            return []

    def _read_stat(self, path: str) -> list[bytes]:
        return self._read_file(f"{path}/stat").rpartition(b")")[2].split()  # the name may hold any character

    def _read_file(self, path: str) -> bytes:
        try:
            descriptor = os.open(path, os.O_RDONLY, dir_fd=self._proc_descriptor)
            try:
                return os.read(descriptor, 8192)
            finally:
                os.close(descriptor)
        except _PROCESS_GONE:
            return b""


def count_out_of_memory_kills() -> int:
    """Return how many processes the kernel has killed for lack of memory since it booted."""
    match = re.search(rb"^oom_kill (\d+)", Path("/proc/vmstat").read_bytes(), re.MULTILINE)
    return int(match[1]) if match else 0
