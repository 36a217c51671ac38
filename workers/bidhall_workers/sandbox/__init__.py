"""Running an untrusted process under bubblewrap, with limits on what it can see and use."""

from bidhall_workers.sandbox.config import SandboxConfig, SandboxError
from bidhall_workers.sandbox.probe import SandboxInfo, check_sandbox

__all__ = ["SandboxConfig", "SandboxError", "SandboxInfo", "check_sandbox"]
