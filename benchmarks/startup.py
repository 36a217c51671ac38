"""Compare the start-up time of commands with that of the imports that they require.

python -m benchmarks.startup
"""

import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from benchmarks.measurement import time_call
from harness.servers import ProcessServer, build_command

RUN_COUNT = 7
IMPORT_COMMAND = [sys.executable, "-c", "import click, httpx, msgspec, websockets.asyncio.client"]
KERNEL_SOURCE = "import numba\n\n@numba.njit(cache=True)\ndef double(x):\n    return 2 * x\n\ndouble(1)\n"


def build_numba_command(directory):
    """Return a command that imports numba and calls one cached function, from a script in `directory`."""
    if not (script := Path(directory, "one_kernel.py")).exists():  # rewriting it would invalidate its cache
        script.write_text(KERNEL_SOURCE, encoding="utf-8")
    return [sys.executable, script]


def time_connection(command, directory):
    start_time = time.perf_counter()
    with subprocess.Popen(
        command, cwd=directory, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        first_line = process.stdout.readline()
        seconds = time.perf_counter() - start_time
        process.kill()
    assert first_line.startswith(b"Connected"), first_line
    return seconds


def time_command(command, directory):
    return time_call(lambda: subprocess.run(command, cwd=directory, capture_output=True, check=True))


def main():
    with tempfile.TemporaryDirectory() as directory, closing(ProcessServer(Path(directory))) as server:
        server.create_competition(game="ad-auctions")
        server.add_teams("A")
        time_command(build_command("new", "mine.py"), directory)
        connect_command = build_command(
            "connect", "mine.py", "--server", server.url, "--token", server.tokens["A"]
        )
        cases = [
            ("bidhall --help", time_command, build_command("--help"), IMPORT_COMMAND),
            (
                "bidhall connect, until the server welcomes it",
                time_connection,
                connect_command,
                IMPORT_COMMAND,
            ),
            (
                "bidhall play, one game",
                time_command,
                build_command("play", "mine.py"),
                build_numba_command(directory),
            ),
        ]
        for name, timer, command, baseline_command in cases:
            pairs = [
                (timer(command, directory), time_command(baseline_command, directory))
                for _ in range(RUN_COUNT + 1)
            ]
            seconds, baseline_seconds = map(median, zip(*pairs[1:], strict=True))  # the first run may compile
            print(
                f"{name}: {1000 * seconds:.0f} ms, baseline {1000 * baseline_seconds:.0f} ms: "
                f"{seconds / baseline_seconds:.2f} times"
            )


if __name__ == "__main__":
    main()
