"""Polling for a condition, with a timeout."""

import time

TIMEOUT_SECONDS = 120
"""The default timeout of a wait. It is long because a first game compiles the engine."""


def wait_until(condition, timeout=TIMEOUT_SECONDS):
    """Poll `condition()` until it is true, and return its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"the condition was still false after {timeout} s"
        time.sleep(0.03)
    return value
