"""Measuring the time and the memory that a call takes."""

import threading
import time
import tracemalloc
from contextlib import ExitStack, suppress

import psutil

SAMPLE_INTERVAL_SECONDS = 0.005


def time_call(function, *arguments):
    """Return the wall-clock seconds that `function(*arguments)` takes."""
    start_time = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start_time


def measure_peak_allocation(function):
    """Return the most bytes that Python and NumPy have allocated at once during `function()`."""
    tracemalloc.start()
    function()
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak_bytes


class MemoryMonitor(ExitStack):
    """Samples the resident memory of the process `pid` into `peak_bytes`, until the `with` block ends."""

    def __init__(self, pid):
        super().__init__()
        self.peak_bytes, stop_event = 0, threading.Event()
        thread = threading.Thread(target=self._sample_memory, args=(psutil.Process(pid), stop_event))
        thread.start()
        self.callback(thread.join)
        self.callback(stop_event.set)

    def _sample_memory(self, process, stop_event):
        with suppress(psutil.NoSuchProcess):
            while not (self.peak_bytes and stop_event.wait(SAMPLE_INTERVAL_SECONDS)):
                self.peak_bytes = max(self.peak_bytes, process.memory_info().rss, 1)
