"""Install the example plug-in for the duration of one test module."""

import os
import sys
import tomllib

import pytest

from bidhall import plugins
from tests.conftest import ROOT

PLUGIN_DIRECTORY = ROOT / "examples" / "plugin"


def clear_plugin_caches():
    for cached_function in (
        plugins._read_entry_points,
        plugins.load_game_plugin,
        plugins.get_builtin_agents,
    ):
        cached_function.cache_clear()


@pytest.fixture(scope="module", autouse=True)
def haggle_installed(tmp_path_factory):
    """Register `haggle` from its pyproject.toml, as `pip install -e` would, also for child processes."""
    project = tomllib.loads((PLUGIN_DIRECTORY / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    site_directory = tmp_path_factory.mktemp("site")
    dist_info = site_directory / "bidhall_haggle-0.dist-info"
    dist_info.mkdir()
    (dist_info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {project['name']}\nVersion: 0\n")
    groups = [
        f"[{group}]\n" + "".join(f"{name} = {import_path}\n" for name, import_path in entries.items())
        for group, entries in project["entry-points"].items()
    ]
    (dist_info / "entry_points.txt").write_text("".join(groups))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", [*sys.path, str(site_directory), str(PLUGIN_DIRECTORY)])
        patch.setenv(
            "PYTHONPATH", os.pathsep.join([str(site_directory), str(PLUGIN_DIRECTORY)]), prepend=os.pathsep
        )
        clear_plugin_caches()
        yield
    clear_plugin_caches()
