"""Which modules belong to the Python installation, so that a file beside an agent cannot shadow them."""

import os
import re
import site
import sys
import sysconfig
from functools import cache
from pathlib import Path

from bidhall.agent_modules.proxy import find_host_spec
from bidhall.plugins import get_entry_points

BIDHALL_MODULE = re.compile(r"bidhall(_(agents|games|lab|migrations|server|theory|workers))?(\.|$)")


def is_reserved_name(name: str) -> bool:
    """Return whether `name` is a top-level module of the standard library, bidhall or a game's plug-in."""
    if name in sys.stdlib_module_names or BIDHALL_MODULE.match(name):
        return True
    # A plug-in is importable. Testing that first saves most agents from reading every package's metadata.
    return (name in sys.modules or find_host_spec(name) is not None) and name in _get_plugin_names()


@cache
def is_installed_path(path: str) -> bool:
    """Return whether `path` is in the standard library or in a site-packages directory."""
    return any(Path(path).is_relative_to(directory) for directory in _get_installation_directories())


@cache
def get_editable_directories() -> frozenset[Path]:
    """Return the directories that `.pth` files add to `sys.path`, as editable installs do."""
    return frozenset(
        Path(os.path.normpath(directory / os.fsdecode(line).strip()))
        for directory in _get_installation_directories()
        for file in directory.glob("*.pth")
        for line in file.read_bytes().splitlines()
    )


@cache
def _get_installation_directories() -> tuple[Path, ...]:
    # On Windows, `getsitepackages` also lists the environment's root, which may be the user's project.
    site_directories = [path for path in site.getsitepackages() if path.endswith("-packages")]
    return tuple(map(Path, (*site_directories, site.getusersitepackages(), sysconfig.get_path("stdlib"))))


@cache
def _get_plugin_names() -> frozenset[str]:
    groups = ("messages", "games", "agents")
    return frozenset(entry.module.partition(".")[0] for group in groups for entry in get_entry_points(group))
