import sys
import textwrap
from pathlib import Path

import pytest
from click.testing import CliRunner

from bidhall.cli import main
from bidhall_lab import Workers
from tests.lab.example_game import haggle_installed  # noqa: F401


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    """Run each test in an empty directory, which also holds the cache of interrupted runs."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    for name in ("XDG_CONFIG_HOME", "LOCALAPPDATA"):
        monkeypatch.setenv(name, str(tmp_path / "config"))


@pytest.fixture
def run_cli():
    """Return a function that runs a `bidhall` command line in this process."""
    return lambda command_line: CliRunner().invoke(
        main, command_line.split(), prog_name="bidhall", catch_exceptions=False
    )


@pytest.fixture
def in_process_workers():
    """Return workers that run jobs in this process."""
    return Workers(0)


@pytest.fixture
def write_haggle_agent():
    """Return a function that writes an agent file: a `Yielder` that first runs `body` on each turn."""

    def write_file(name, body, module_code=""):
        path = Path(name)
        path.parent.mkdir(exist_ok=True)
        path.write_text(
            "import ctypes, os, random, sys, time\nfrom bidhall import parameter\n"
            f"from haggle import Accept, Offer, starter\n{module_code}\n\n"
            "class GeneratedAgent(starter.Yielder):\n"
            f"    def act(self, turn):\n{textwrap.indent(body, ' ' * 8)}\n        return super().act(turn)\n",
            encoding="utf-8",
        )
        return name

    return write_file
