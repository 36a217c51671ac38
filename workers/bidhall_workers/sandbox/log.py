"""A sandboxed agent's log, of bounded size."""

import threading

from bidhall.formatting import strip_control_characters
from bidhall_workers.sandbox.config import MAX_LOG_BYTES

_PART_BYTES = MAX_LOG_BYTES // 2


class BoundedLog:
    """Keeps the beginning and the end of what is written to it, from any thread."""

    def __init__(self) -> None:
        self._head, self._tail = bytearray(), bytearray()
        self._byte_count = 0
        self._lock = threading.Lock()

    def write_bytes(self, data: bytes) -> None:
        with self._lock:
            self._byte_count += len(data)
            head_room = _PART_BYTES - len(self._head)
            self._head += data[:head_room]
            self._tail += data[head_room:]
            del self._tail[:-_PART_BYTES]

    def get_text(self) -> str:
        """Return the log as text that is safe to store and print: no control character but newlines."""
        with self._lock:
            omitted_count = self._byte_count - len(self._head) - len(self._tail)
            notice = f"\n[{omitted_count:,} bytes omitted]\n".encode() if omitted_count else b""
            text = (self._head + notice + self._tail).decode(errors="replace")
        return "".join(f"{strip_control_characters(line)}\n" for line in text.splitlines())
