"""The sandbox's system-call filter, as a classic BPF program (see seccomp(2))."""

import errno
import struct
from functools import cache

AUDIT_ARCHITECTURES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
"""By `platform.machine()`. Each pair of system-call numbers below is in this order."""

UNAVAILABLE_CALLS = {
    # New namespaces, which would allow new mounts. The flags of clone3 cannot be inspected.
    "unshare": (272, 97),
    "setns": (308, 268),
    "clone3": (435, 435),
    # State that namespaces do not isolate, or that all seats would draw from one quota.
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    "syslog": (103, 116),
    "inotify_init": (253, None),
    "inotify_init1": (294, 26),
    "fanotify_init": (300, 262),
    "io_setup": (206, 0),
    # Memory that appears in no process's resident set.
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    "shmget": (29, 194),
    "semget": (64, 190),
    "msgget": (68, 186),
    "mq_open": (240, 180),
    "vmsplice": (278, 75),
    # Control of the sandbox's init process.
    "ptrace": (101, 117),
    "process_vm_readv": (310, 270),
    "process_vm_writev": (311, 271),
    "pidfd_getfd": (438, 438),
    # Large kernel interfaces that no agent needs.
    "bpf": (321, 280),
    "perf_event_open": (298, 241),
    "userfaultfd": (323, 282),
    "io_uring_setup": (425, 425),
}
IGNORED_CALLS = {
    "setsid": (112, 157),  # a new session would leave the worker's low-priority scheduling group
    "setpriority": (141, 140),
    "sched_setscheduler": (144, 119),
    "sched_setattr": (314, 274),
    "sched_setaffinity": (203, 122),
    "ioprio_set": (251, 30),
}
"""These succeed without effect, so that an agent can neither starve itself nor target another's core."""
INSPECTED_CALLS = {"clone": (56, 220), "mmap": (9, 222), "socket": (41, 198)}

_LOAD, _AND, _JUMP_IF_EQUAL, _JUMP_IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_ALLOW, _FAIL_WITH_ERRNO, _KILL_PROCESS = 0x7FFF0000, 0x00050000, 0x80000000
_NUMBER_OFFSET, _ARCHITECTURE_OFFSET, _ARGUMENTS_OFFSET = 0, 4, 16
_X32_CALL_BIT = 0x40000000
_CLONE_NEWUSER = 0x10000000
_MAP_SHARED_ANONYMOUS = 0x01 | 0x20
_ALLOWED_SOCKET_FAMILIES = (1, 2, 10, 16)  # Unix, IPv4, IPv6, netlink; vsock ignores network namespaces

_Instruction = tuple[int, int, int, int]
"""The operation, the instructions to skip if true and if false, and the operand."""


@cache
def build_filter(machine: str) -> bytes:
    """Return the program for `machine`, a key of `AUDIT_ARCHITECTURES`."""
    column = list(AUDIT_ARCHITECTURES).index(machine)
    program = [
        (_LOAD, 0, 0, _ARCHITECTURE_OFFSET),
        (_JUMP_IF_EQUAL, 1, 0, AUDIT_ARCHITECTURES[machine]),
        (_RETURN, 0, 0, _KILL_PROCESS),
        (_LOAD, 0, 0, _NUMBER_OFFSET),
        (_JUMP_IF_AT_LEAST, 0, 1, _X32_CALL_BIT),
        _fail_with(errno.ENOSYS),
    ]
    for calls, error_number in ((UNAVAILABLE_CALLS, errno.ENOSYS), (IGNORED_CALLS, 0)):
        for numbers in calls.values():
            if (number := numbers[column]) is not None:
                program += [(_JUMP_IF_EQUAL, 0, 1, number), _fail_with(error_number)]
    rules = {
        "clone": _refuse_flags(0, _CLONE_NEWUSER),
        "mmap": _refuse_flags(3, _MAP_SHARED_ANONYMOUS),  # its pages can leave the resident set
        "socket": _allow_values(0, _ALLOWED_SOCKET_FAMILIES, errno.EAFNOSUPPORT),
    }
    for name, rule in rules.items():
        program += [(_JUMP_IF_EQUAL, 0, len(rule), INSPECTED_CALLS[name][column]), *rule]
    program.append((_RETURN, 0, 0, _ALLOW))
    return b"".join(struct.pack("=HBBI", *instruction) for instruction in program)


def _fail_with(error_number: int) -> _Instruction:
    return _RETURN, 0, 0, _FAIL_WITH_ERRNO | error_number


def _load_argument(index: int) -> _Instruction:
    return _LOAD, 0, 0, _ARGUMENTS_OFFSET + 8 * index  # the low 32 bits, on a little-endian machine


def _refuse_flags(argument_index: int, flags: int) -> list[_Instruction]:
    """Return a rule that fails a call whose argument has all of `flags`, and allows any other."""
    return [
        _load_argument(argument_index),
        (_AND, 0, 0, flags),
        (_JUMP_IF_EQUAL, 0, 1, flags),
        _fail_with(errno.EPERM),
        (_RETURN, 0, 0, _ALLOW),
    ]


def _allow_values(argument_index: int, values: tuple[int, ...], error_number: int) -> list[_Instruction]:
    """Return a rule that allows a call whose argument is one of `values`, and fails any other."""
    comparisons = [(_JUMP_IF_EQUAL, len(values) - index, 0, value) for index, value in enumerate(values)]
    return [_load_argument(argument_index), *comparisons, _fail_with(error_number), (_RETURN, 0, 0, _ALLOW)]
