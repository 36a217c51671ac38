"""A seat's time limits. The server enforces them, and local play warns when they are exceeded."""

from dataclasses import dataclass
from typing import Self

DEFAULT_DEADLINE = 10.0
DEFAULT_BANK_DEADLINES = 12
"""The default size of the time bank, as a multiple of the deadline."""
FREE_SECONDS = 0.25
"""The part of each turn that is not charged to the time bank, so that latency does not deplete it."""


@dataclass
class Clock:
    """One seat's time in one game, in seconds: a `deadline` for each turn, and a `bank` for all its turns."""

    deadline: float
    bank: float

    @classmethod
    def from_settings(cls, deadline: float | None, time_bank: float | None) -> Self:
        """Return a full clock for `deadline` and `time_bank`, in seconds. None selects the default."""
        deadline = DEFAULT_DEADLINE if deadline is None else deadline
        return cls(deadline, DEFAULT_BANK_DEADLINES * deadline if time_bank is None else time_bank)

    def get_allowed_seconds(self) -> float:
        """Return the seconds that the next turn may take."""
        return min(self.deadline, FREE_SECONDS + self.bank)

    def charge_seconds(self, seconds: float) -> None:
        """Deduct a turn's thinking time, `seconds`, from the bank."""
        self.bank = max(0.0, self.bank - max(0.0, min(seconds, self.deadline) - FREE_SECONDS))
