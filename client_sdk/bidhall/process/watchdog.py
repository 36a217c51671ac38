"""Kills an agent's process tree when standard input closes, as it does if the parent is killed.

It runs as a script, `python -I -S watchdog.py PID`, so it imports only the standard library.
"""

import os
import sys


def kill_process_tree(pid: int) -> None:
    """Kill the process `pid`, which leads its process group on POSIX, and its descendants."""
    if sys.platform == "win32":
        import subprocess

        subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True, check=False)
    else:
        try:  # noqa: SIM105 (importing contextlib would double the startup time)
            os.killpg(pid, 9)
        except (ProcessLookupError, PermissionError):  # macOS raises the latter for a group of zombies
            pass


if __name__ == "__main__":
    sys.stdin.buffer.read()
    kill_process_tree(int(sys.argv[1]))
