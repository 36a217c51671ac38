"""The game against measurements and logs of the official server."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("script", "expected"),
    [("compare.py", "6 of 6 cases agree"), ("replay_logged.py", "1540 of 1540 logged auctions agree")],
)
def test_engine_matches_official_server(shared, script, expected):
    result = subprocess.run(
        [sys.executable, shared / "ad-auctions" / script], capture_output=True, text=True, check=False
    )
    assert expected in result.stdout, result.stdout + result.stderr
