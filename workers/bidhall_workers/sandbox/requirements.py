"""What the sandbox needs from its machine, and the fix for each thing that is missing."""

import os
import platform
import re
import shutil
import sys
from pathlib import Path

from bidhall_workers.sandbox.config import SandboxError
from bidhall_workers.sandbox.seccomp import AUDIT_ARCHITECTURES

MIN_KERNEL_VERSION = (5, 14)
"""Earlier kernels count processes by user, not by sandbox, so one seat could exhaust another's limit."""
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
APPARMOR_RESTRICTION_FILE = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
CONTAINER_MARKER_FILES = (Path("/.dockerenv"), Path("/run/.containerenv"))

_CLUSTER_FIX = "or run the games on a Linux worker with `bidhall serve --cluster ADDRESS`"
_APPARMOR_FIX = (
    "AppArmor restricts user namespaces, as on Ubuntu 24.04. On the host, write "
    "`abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }` to /etc/apparmor.d/bwrap, "
    "and run `sudo apparmor_parser -r /etc/apparmor.d/bwrap`"
)
_CONTAINER_FIX = (
    "A default container refuses user namespaces. Use the worker of `docker compose --profile worker up`, or "
    "start the container with `--init --security-opt seccomp=unconfined --security-opt apparmor=unconfined "
    "--security-opt systempaths=unconfined`"
)
_SYSCTL_FIX = (
    "It needs user namespaces: run `sudo sysctl user.max_user_namespaces=10000` (and on Debian, "
    "`kernel.unprivileged_userns_clone=1`), and remove any RestrictNamespaces from the systemd unit"
)


def check_platform() -> None:
    """Raise `SandboxError` unless this operating system, kernel and processor can run the sandbox."""
    if (system := platform.system()) != "Linux":
        name, fix = ("macOS", "a Linux virtual machine") if system == "Darwin" else (system, "WSL 2")
        raise SandboxError(
            f"the sandbox needs Linux, and this is {name}; run the server in {fix}, "
            f"use `docker compose --profile worker up`, {_CLUSTER_FIX}"
        )
    if tuple(map(int, re.findall(r"\d+", platform.release())[:2])) < MIN_KERNEL_VERSION:
        raise SandboxError(
            f"the sandbox needs Linux {'.'.join(map(str, MIN_KERNEL_VERSION))} or later, and this is "
            f"{platform.release()}; upgrade the kernel, {_CLUSTER_FIX}"
        )
    if platform.machine() not in AUDIT_ARCHITECTURES or sys.maxsize < 2**32:
        raise SandboxError(
            f"the sandbox needs 64-bit Python on {' or '.join(AUDIT_ARCHITECTURES)}, and this is "
            f"{platform.machine()}; use such a machine, {_CLUSTER_FIX}"
        )


def find_program(name: str, package: str, search_path: str | None = SYSTEM_PATH) -> str:
    """Return the path of the program `name`. Raises `SandboxError`, which says to install `package`."""
    if path := shutil.which(name, path=search_path):
        return path
    raise SandboxError(
        f"the sandbox needs the program {name}; install {package}, as in `sudo apt install {package}`"
    )


def explain_start_failure(output: str) -> SandboxError:
    """Return the error for a sandbox that printed `output` and did not start."""
    output = " ".join(output.split())[-500:] or "no message"
    fixes = []
    if re.search(r"namespace|uid.map|not permitted|Permission denied", output, re.IGNORECASE):
        if any(path.exists() for path in CONTAINER_MARKER_FILES) or "container" in os.environ:
            fixes.append(_CONTAINER_FIX)
        if APPARMOR_RESTRICTION_FILE.exists() and APPARMOR_RESTRICTION_FILE.read_bytes().strip() == b"1":
            fixes.append(_APPARMOR_FIX)
        fixes = fixes or [_SYSCTL_FIX]
    return SandboxError(". ".join([f"the sandbox cannot start ({output})", *fixes]))
