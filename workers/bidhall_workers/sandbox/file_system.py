"""The files and environment variables that a sandboxed process sees. Everything else is absent."""

import os
import site
import sys
import tempfile
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from bidhall.agent_modules.installed import get_editable_directories
from bidhall.plugins import get_entry_points
from bidhall_workers.sandbox.config import SandboxConfig, SandboxError
from bidhall_workers.sandbox.requirements import SYSTEM_PATH

AGENT_DIRECTORY = "/agent"
KERNEL_CACHE_DIRECTORY = "/run/kernels"

# Not all of /usr and /usr/local: applications and their data often live in /usr/src and /usr/local/var.
_SYSTEM_PATTERNS = (
    *("bin", "sbin", "lib", "lib64"),
    *(f"usr/{name}" for name in ("bin", "sbin", "include", "lib", "lib64", "libexec", "share")),
    *(f"usr/local/{name}" for name in ("bin", "include", "lib", "lib64")),
    *(f"etc/{name}" for name in ("alternatives", "ld.so.cache", "java", "java-*", "crypto-policies", "R")),
    "sys/devices/system/cpu",
)
# Reading /dev/full gives zeros too, but it cannot be mapped as shared memory.
_DEVICES = {"null": "null", "zero": "full", "full": "full", "random": "random", "urandom": "urandom"}
_DEVICE_LINKS = {
    "fd": "/proc/self/fd",
    "stdin": "/proc/self/fd/0",
    "stdout": "/proc/self/fd/1",
    "stderr": "/proc/self/fd/2",
    "shm": "/tmp",
}
_PUBLIC_PACKAGES = (
    "bidhall",
    *(f"bidhall_{name}" for name in ("agents", "games", "lab", "theory", "workers")),
)
_THREAD_POOLS = ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON")


def build_mount_arguments(
    config: SandboxConfig, directory: Path, kernel_caches: Sequence[str], tmpfs_options: Sequence[str]
) -> list[str]:
    """Return bubblewrap's arguments for a file system in which `directory` is `AGENT_DIRECTORY`.

    `kernel_caches` are directories of compiled code, and `tmpfs_options` apply to `/tmp`, the only writable
    directory. Raises `SandboxError` for an unusable entry of `config.extra_paths`.
    """
    arguments = ["--proc", "/proc", "--remount-ro", "/proc", "--dir", "/dev"]
    for name, source in _DEVICES.items():
        arguments += ["--dev-bind", f"/dev/{source}", f"/dev/{name}"]
    for name, target in _DEVICE_LINKS.items():
        arguments += ["--symlink", target, f"/dev/{name}"]
    arguments += [*tmpfs_options, "--perms", "1777", "--tmpfs", "/tmp"]

    visible_paths = _remove_nested([*_get_installation_paths(), *_get_extra_paths(config)])
    mounts = {path: path.resolve() for path in visible_paths}
    mounts |= {
        Path(KERNEL_CACHE_DIRECTORY, str(index)): Path(path) for index, path in enumerate(kernel_caches)
    }
    mounts[Path(AGENT_DIRECTORY)] = directory
    links = [link for link in _follow_links(Path(sys.executable)) if not _is_within(link, visible_paths)]
    # bubblewrap would create a mount's missing parents without permissions for other users.
    for parent in sorted({parent for path in (*mounts, *links) for parent in path.parents[:-1]}):
        arguments += ["--dir", str(parent)]
    for destination, source_path in mounts.items():
        arguments += ["--ro-bind", str(source_path), str(destination)]
    for link in links:
        arguments += ["--symlink", str(link.resolve()), str(link)]
    hidden_paths = _get_hidden_paths(config)
    for destination in visible_paths:
        arguments += _build_mask_arguments(mounts[destination], destination, hidden_paths)
    return [*arguments, "--remount-ro", "/", "--chdir", AGENT_DIRECTORY]


def build_environment(config: SandboxConfig) -> dict[str, str]:
    """Return all of the sandbox's environment variables. None is copied from this process."""
    extra_paths = config.extra_paths
    program_directories = [directory for path in extra_paths for directory in (f"{path}/bin", path)]
    roots = {path.parent for path in _get_uninstalled_packages()} - get_editable_directories()
    environment = {
        "PATH": ":".join([str(Path(sys.executable).parent), *program_directories, SYSTEM_PATH]),
        "HOME": "/tmp",
        "USER": "agent",
        "LANG": "C.UTF-8",
        "PYTHONPATH": ":".join([*sorted(map(str, roots)), *extra_paths]),
        "PYTHONHASHSEED": "0",
        "PYTHONUNBUFFERED": "1",  # also of C's stdout, whose buffer a killed process would lose
        "PYTHONDONTWRITEBYTECODE": "1",
        "NUMBA_CACHE_DIR": "/tmp/numba",
        "BIDHALL_KERNEL_CACHES": KERNEL_CACHE_DIRECTORY,
        "NODE_PATH": ":".join(f"{path}/node_modules" for path in extra_paths),
        # Both runtimes would size their heaps and thread pools for the whole machine.
        "NODE_OPTIONS": f"--max-old-space-size={config.memory_mb * 3 // 4} --v8-pool-size=1",
        "JAVA_TOOL_OPTIONS": f"-XX:MaxRAM={config.memory_mb}m -XX:MaxRAMPercentage=70 "
        "-XX:ActiveProcessorCount=1 -XX:-UsePerfData",
        "GOMAXPROCS": "1",
        "LOKY_MAX_CPU_COUNT": "1",
        **{f"{pool}_NUM_THREADS": "1" for pool in _THREAD_POOLS},
    }
    if site.ENABLE_USER_SITE:
        environment["PYTHONUSERBASE"] = site.getuserbase()
    return environment


@cache
def _get_installation_paths() -> list[Path]:
    """Return the paths of the system's programs and libraries, of Python, and of its packages."""
    paths = [path for pattern in _SYSTEM_PATTERNS for path in Path("/").glob(pattern)]
    # Only these parts of a prefix, because `python -m venv .` makes a project's directory the prefix.
    for prefix in {sys.prefix, sys.base_prefix, sys.base_exec_prefix}:
        paths += [Path(prefix, name) for name in ("bin", "lib", "lib64", "pyvenv.cfg")]
    paths += [Path(sys.executable).resolve(), *_get_site_directories(), *_get_uninstalled_packages()]
    existing_paths = [path for path in paths if path.exists()]
    return [*existing_paths, *(path.resolve() for path in existing_paths)]


def _get_site_directories() -> list[Path]:
    return [path for path in map(Path, sys.path) if path.name in ("site-packages", "dist-packages")]


@cache
def _get_uninstalled_packages() -> list[Path]:
    """Return bidhall's and its plug-ins' packages outside site-packages, as in an editable install."""
    groups = ("messages", "games", "agents", "encodings")
    plugin_names = {entry.module.partition(".")[0] for group in groups for entry in get_entry_points(group)}
    paths: list[Path] = []
    for name in sorted({*_PUBLIC_PACKAGES, *plugin_names}):
        if spec := find_spec(name):
            paths += map(Path, spec.submodule_search_locations or filter(None, [spec.origin]))
    return [path for path in paths if not _is_within(path, _get_site_directories())]


def _get_extra_paths(config: SandboxConfig) -> Iterator[Path]:
    for path in map(Path, config.extra_paths):
        if not (path.is_absolute() and path.is_dir()) or ":" in str(path):
            raise SandboxError(
                f"--sandbox-path {path} must be the absolute path, without a colon, of a directory that "
                "exists on every worker"
            )
        for reserved in ("/tmp", "/proc", "/dev", "/sys", "/run", AGENT_DIRECTORY, tempfile.gettempdir()):
            if Path(reserved).resolve().is_relative_to(path.resolve()):
                raise SandboxError(
                    f"--sandbox-path {path} would expose {reserved}; give the directory of one runtime"
                )
        yield from (Path(os.path.normpath(path)), path.resolve())


def _get_hidden_paths(config: SandboxConfig) -> list[Path]:
    names = [*config.hidden_paths, os.environ.get("BIDHALL_DATA"), tempfile.gettempdir()]
    return [Path(name).resolve() for name in names if name and Path(name).exists()]


def _build_mask_arguments(source: Path, destination: Path, hidden_paths: Sequence[Path]) -> Iterator[str]:
    """Yield the arguments that cover each of `hidden_paths` within `source`, mounted at `destination`."""
    for path in _remove_nested([path for path in hidden_paths if path.is_relative_to(source)]):
        mask = str(destination / path.relative_to(source))
        yield from (
            ("--tmpfs", mask, "--remount-ro", mask) if path.is_dir() else ("--ro-bind", os.devnull, mask)
        )


def _follow_links(path: Path) -> Iterator[Path]:
    """Yield `path` and each further symbolic link that leads from it to a file."""
    while path.is_symlink():
        yield path
        path = Path(os.path.normpath(path.parent / path.readlink()))


def _remove_nested(paths: Sequence[Path]) -> list[Path]:
    outer_paths: list[Path] = []
    for path in sorted(set(paths)):
        if not (outer_paths and path.is_relative_to(outer_paths[-1])):
            outer_paths.append(path)
    return outer_paths


def _is_within(path: Path, directories: Sequence[Path]) -> bool:
    return any(path.is_relative_to(directory) for directory in directories)
