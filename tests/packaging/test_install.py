"""The two distributions, built and installed outside the repository."""

import shutil
import subprocess
import sys
import tomllib
from contextlib import closing
from pathlib import Path

import pytest

from harness.servers import ThreadServer
from harness.waiting import TIMEOUT_SECONDS
from tests.conftest import ROOT

UV = [sys.executable, "-m", "uv", "--quiet"]
HEAVY_MODULES = ["numpy", "numba", "fastapi", "sqlalchemy", "scipy"]


def install_packages(directory, *requirements):
    """Install into a new environment, and return a function that runs its programs in `directory`."""
    subprocess.run([*UV, "venv", "--python", sys.executable, directory / "env"], check=True)
    subprocess.run([*UV, "pip", "install", "--python", directory / "env", *requirements], check=True)
    scripts_directory = directory / "env" / Path(sys.executable).parent.name

    def run_program(program, *arguments):
        command = [shutil.which(program, path=scripts_directory), *arguments]
        return subprocess.check_output(
            command, cwd=directory, stdin=subprocess.DEVNULL, text=True, timeout=3 * TIMEOUT_SECONDS
        )

    return run_program


@pytest.mark.timeout(600)
def test_demo_runs_from_built_wheel(tmp_path):
    subprocess.run([*UV, "build", "--out-dir", tmp_path, ROOT], check=True)
    run_program = install_packages(tmp_path, *tmp_path.glob("*.whl"))
    output = run_program("bidhall", "demo", "--games", "1")
    assert "league (closed)" in output
    assert "/games/1" in output


def test_sdk_installs_without_heavy_modules_and_plays_live_game(tmp_path):
    run_program = install_packages(tmp_path, ROOT / "client_sdk")
    source = f"import importlib.util as u; print([name for name in {HEAVY_MODULES} if u.find_spec(name)])"
    assert run_program("python", "-c", source).strip() == "[]"
    run_program("bidhall", "new", "mine.py")
    with closing(ThreadServer(tmp_path)) as server:
        server.create_competition()
        server.add_teams("A")
        run_program(
            "bidhall",
            "connect",
            "mine.py",
            "--practice",
            "--server",
            server.url,
            "--token",
            server.tokens["A"],
        )
        assert server.get_record(1).faults == []


def test_distributions_agree_on_sdk_metadata():
    platform, sdk = (
        tomllib.loads((directory / "pyproject.toml").read_text("utf-8"))["project"]
        for directory in (ROOT, ROOT / "client_sdk")
    )
    sdk_entry_points = {}
    for group, entries in platform["entry-points"].items():
        for name, import_path in entries.items():
            if import_path.startswith("bidhall."):
                sdk_entry_points.setdefault(group, {})[name] = import_path
    assert (sdk["entry-points"], sdk["version"]) == (sdk_entry_points, platform["version"])
    assert set(sdk["dependencies"]) <= set(platform["dependencies"])


@pytest.mark.parametrize("arguments", [["--help"], ["connect", "--help"], ["lab", "--help"]])
def test_help_imports_no_heavy_module(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "bidhall", *arguments]
    trace = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {row.rpartition("|")[2].strip() for row in trace.splitlines()}
    assert "click" in imported
    assert not imported.intersection(HEAVY_MODULES)
