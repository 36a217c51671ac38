"""Summarize a problem that can occur on every turn in one warning per agent."""

from collections import Counter

MAX_LISTED_AGENTS = 10


def format_count(count: int, noun: str) -> str:
    """Return `count` followed by `noun`, in the plural unless `count` is 1."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


class WarningCounter:
    """Counts one kind of problem by agent. A warning names it as `noun`, followed by `qualifier`."""

    def __init__(self, noun: str, qualifier: str = "") -> None:
        self._noun, self._qualifier = noun, qualifier
        self.counts: Counter[str] = Counter()
        self._first_messages: dict[str, str] = {}

    def add(self, agent: str, seed: int, message: str, count: int = 1) -> None:
        """Count `count` occurrences for `agent` in the game with `seed`. `message` describes the first."""
        self.counts[agent] += count
        self._first_messages.setdefault(agent, f"seed {seed}, {message}")

    def list_warnings(self) -> list[str]:
        """Return a warning for each of the agents with the highest counts."""
        lines = [
            f"Warning: {agent} had {format_count(count, self._noun)}{self._qualifier}. "
            f"First occurrence: {self._first_messages[agent]}"
            for agent, count in self.counts.most_common(MAX_LISTED_AGENTS)
        ]
        if unlisted_count := len(self.counts) - len(lines):
            lines.append(f"The same warning applies to {format_count(unlisted_count, 'more agent')}.")
        return lines
