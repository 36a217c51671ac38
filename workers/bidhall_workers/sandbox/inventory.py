"""Prints the runtimes and Python packages that work here, as JSON. It runs inside the sandbox."""

import json
import platform
import re
import subprocess
from contextlib import suppress
from importlib import import_module
from importlib.metadata import Distribution, distributions

RUNTIMES = ("node", "java", "javac", "deno", "bun", "dotnet", "julia", "Rscript", "ruby")


def list_runtimes() -> dict[str, str]:
    runtimes = {"python": platform.python_version()}
    for program in RUNTIMES:
        with suppress(OSError, subprocess.CalledProcessError):
            result = subprocess.run([program, "--version"], capture_output=True, check=True)
            if version := re.search(rb"\d+(\.\d+)+", result.stdout or result.stderr):
                runtimes[program] = version[0].decode()
    return runtimes


def list_packages() -> dict[str, str]:
    # The first of several versions on the path is the one that is imported.
    metadata = [each.metadata for each in reversed(list(distributions())) if _is_visible(each)]
    packages = {entry["Name"]: entry["Version"] for entry in metadata if "Name" in entry}
    return dict(sorted(packages.items(), key=lambda item: item[0].lower()))


def _is_visible(distribution: Distribution) -> bool:
    """Return False for an editable install whose source is not in the sandbox."""
    origin = json.loads(distribution.read_text("direct_url.json") or "{}")
    is_editable = origin.get("dir_info", {}).get("editable")
    return not is_editable or any(entry.group.startswith("bidhall.") for entry in distribution.entry_points)


if __name__ == "__main__":
    for name in ("bidhall.process_host", "numpy"):
        import_module(name)
    print(json.dumps({"runtimes": list_runtimes(), "packages": list_packages()}))
