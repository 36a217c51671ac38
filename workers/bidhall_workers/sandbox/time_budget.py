"""How a sandboxed agent's time is charged, and when its process is stopped."""

from dataclasses import dataclass, replace

from bidhall.timing import FREE_SECONDS, Clock
from bidhall_workers.sandbox.channel import Times

STARTUP_CPU_SECONDS = 10.0
"""Free on the first turn, for starting the runtime and importing. Connected play does not count them."""
MIN_OVERRUN_SECONDS = 2.0
OVERRUN_DEADLINES = 2
"""How many deadlines of CPU time an agent's late answers may overrun by, in total, before it is stopped."""
BLOCKED_GRACE_SECONDS = 5.0
WALL_FACTOR, WALL_BASE_SECONDS = 20, 600.0
"""The last resort: a cap on all waiting, at this multiple of all the time allowed, plus this base."""


@dataclass
class _Allowance:
    """A clock, and the seconds by which all turns together may exceed it."""

    clock: Clock
    overrun_seconds: float

    def get_limit(self) -> float:
        return self.clock.get_allowed_seconds() + self.overrun_seconds

    def charge_seconds(self, seconds: float) -> None:
        excess_seconds = max(0.0, seconds - self.clock.get_allowed_seconds())
        self.overrun_seconds = max(0.0, self.overrun_seconds - excess_seconds)
        self.clock.charge_seconds(seconds)


class TimeBudget:
    """Charges CPU time to a copy of `clock`. Blocked time makes no turn late, but has a like allowance."""

    def __init__(self, clock: Clock, overrun_deadlines: float = OVERRUN_DEADLINES) -> None:
        self.used = Times()
        self._initial_clock = clock
        self._cpu = _Allowance(replace(clock), max(MIN_OVERRUN_SECONDS, overrun_deadlines * clock.deadline))
        self._blocked = _Allowance(replace(clock), BLOCKED_GRACE_SECONDS)
        self._turn_count = 0

    def get_allowed_seconds(self) -> float:
        """Return the CPU seconds after which the next answer is late."""
        return self._cpu.clock.get_allowed_seconds()

    def get_limits(self) -> Times:
        """Return the totals at which the process is stopped if it has not given its next answer."""
        return Times(
            self.used.cpu + self._get_free_seconds() + self._cpu.get_limit(),
            self.used.blocked + self._blocked.get_limit(),
            compute_wall_limit(self._initial_clock, self._turn_count + 1),
        )

    def charge_turn(self, times: Times) -> float:
        """Charge the use between the previous answer and the totals `times`. Return its CPU seconds."""
        cpu_seconds = max(0.0, times.cpu - self.used.cpu - self._get_free_seconds())
        self._cpu.charge_seconds(cpu_seconds)
        self._blocked.charge_seconds(times.blocked - self.used.blocked)
        self.used = times
        self._turn_count += 1
        return cpu_seconds

    def _get_free_seconds(self) -> float:
        return 0.0 if self._turn_count else STARTUP_CPU_SECONDS


def compute_wall_limit(clock: Clock, turn_count: int) -> float:
    """Return the most wall-clock seconds that a game waits for one seat in its first `turn_count` turns."""
    allowed_seconds = min(clock.bank + FREE_SECONDS * turn_count, clock.deadline * turn_count)
    return WALL_BASE_SECONDS + WALL_FACTOR * (allowed_seconds + OVERRUN_DEADLINES * clock.deadline)
