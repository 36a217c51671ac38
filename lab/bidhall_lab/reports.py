"""The base class of every tool's results, which can be printed, plotted, or saved as CSV or JSON."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import msgspec

from bidhall.formatting import format_number as format_number
from bidhall.formatting import strip_control_characters
from bidhall.terminal import print_table
from bidhall_games.plots import escape_plotly_text
from bidhall_games.tables import Column, Table
from bidhall_games.tabular.csv_writer import to_csv
from bidhall_lab.arena import PathName
from bidhall_lab.fixtures import FailedGame, Fixture, get_game_summary
from bidhall_lab.output import prepare_output_path
from bidhall_lab.warning_counter import WarningCounter, format_count

MAX_FAILURES_SHOWN = 5
REPEAT_PREFIX = "  To reproduce: "


class Report(ABC):
    """Holds the results of a tool or a study. `failures` lists the games in which something failed."""

    def __init__(self) -> None:
        self.failures: list[FailedGame] = []
        self.failure_score = 0.0
        """The score of an agent that failed in a game: the lowest score so far, and at most 0."""
        self._refused = WarningCounter("refused action")

    @abstractmethod
    def tables(self) -> list[Table]:
        """Return the summary as tables for a terminal."""

    @abstractmethod
    def rows(self) -> Iterable[Mapping[str, Any]]:
        """Return the raw results as rows with equal keys, as `pandas.DataFrame` accepts them."""

    @abstractmethod
    def data(self) -> dict[str, Any]:
        """Return the summary as JSON-compatible values."""

    @abstractmethod
    def figure(self) -> Any:
        """Return the summary as a plotly figure."""

    def get_conclusion(self) -> str:
        """Return the text to print below the tables."""
        return ""

    def record_outcome(self, fixture: Fixture, outcome: object) -> None:
        """Record the failures and refused actions in `outcome`. Call this for every `fixture` played."""
        if isinstance(outcome, FailedGame):
            self.failures.append(outcome)
        if summary := get_game_summary(outcome):
            self.failure_score = min(self.failure_score, *summary.scores)
            for seat, message in summary.first_refusals.items():
                self._refused.add(fixture.agents[seat].name, fixture.seed, message, summary.refused[seat])

    def has_failures(self) -> bool:
        """Return whether anything failed, in which case a command exits with status 1."""
        return bool(self.failures)

    def summarize_failures(self) -> list[dict[str, Any]]:
        """Return a row for each agent that failed, with its number of failed games and the first cause."""
        rows: dict[str, dict[str, Any]] = {}
        for failed in self.failures:
            causes = {
                failed.get_agent_name(seat): failure.cause for seat, failure in failed.seat_failures.items()
            }
            for name, cause in causes.items():
                rows.setdefault(name, {"agent": name, "games": 0, "first cause": cause})["games"] += 1
        return list(rows.values())

    def list_warnings(self, options: Sequence[str] = ()) -> list[str]:
        """Return warnings about refused actions and failed games.

        `options` are the arguments that set the rules in the commands that reproduce a failure.
        """
        return self._refused.list_warnings() + self._list_failure_warnings(options)

    def show(self, warnings: bool = True) -> None:
        """Print the tables and the conclusion, followed by the warnings if `warnings` is true."""
        tables = list(self.tables())
        if failure_rows := self.summarize_failures():
            tables.append(build_table("Agents that failed", failure_rows))
        for table in tables:
            columns = table.to_lists()
            print_table(list(columns), zip(*columns.values(), strict=True), table.title)
        for text in filter(None, [self.get_conclusion(), *(self.list_warnings() if warnings else ())]):
            print("\n".join(map(strip_control_characters, text.splitlines())))

    def to_json(self) -> bytes:
        """Encode `data()` as JSON, with the failures and each agent's number of refused actions."""
        problems = {
            "failures": [failed.to_dict() for failed in self.failures],
            "refused": self._refused.counts,
        }
        return msgspec.json.encode(self.data() | problems, enc_hook=lambda array: array.tolist())

    def save_csv(self, path: PathName) -> None:
        """Write `rows()` to `path` as CSV. Raises `LabError` if the file cannot be written."""
        rows = iter(self.rows())
        first_rows = list(islice(rows, 1))
        headers = list(first_rows[0]) if first_rows else []
        with prepare_output_path(Path(path)):
            Path(path).write_bytes(
                to_csv(headers, ([row[name] for name in headers] for row in chain(first_rows, rows)))
            )

    def save_plot(self, path: PathName) -> None:
        """Write `figure()` to `path` as self-contained HTML. Raises `LabError` if it cannot be written."""
        with prepare_output_path(Path(path)):
            self.figure().write_html(path, include_plotlyjs=True)

    def _list_failure_warnings(self, options: Sequence[str]) -> list[str]:
        if not self.failures:
            return []
        heading = f"Warning: {format_count(len(self.failures), 'game')} failed."
        if any(failed.seat_failures for failed in self.failures):
            heading += f" Each counts as {format_number(self.failure_score)} for the agent that failed."
        if unfinished_count := sum(not failed.seat_failures for failed in self.failures):
            heading += f" {unfinished_count:,} did not reach a result, and count for no agent."
        lines = [heading]
        for index, failed in enumerate(self.failures[:MAX_FAILURES_SHOWN]):
            causes = [
                f"{failed.get_agent_name(seat)}: {failure.cause}"
                for seat, failure in failed.seat_failures.items()
            ]
            cause = "; ".join(dict.fromkeys(causes)) or failed.failure.cause
            lines.append(f"Seed {failed.fixture.seed}: {cause}")
            if index == 0 and failed.failure.traceback:
                lines.append(failed.failure.traceback.rstrip())
            lines.append(f"{REPEAT_PREFIX}{failed.format_command(options)}")
        if len(self.failures) > MAX_FAILURES_SHOWN:
            lines.append("The JSON output lists all of them under `failures`.")
        return lines

    def _ipython_display_(self) -> None:
        self.show()


def create_figure(title: str, x_label: str, y_label: str) -> Any:
    """Create an empty plotly figure with `title` and axis labels, in the lab's style."""
    from plotly.graph_objects import Figure

    labels = {"title": title, "xaxis_title": x_label, "yaxis_title": y_label}
    escaped_labels = {name: escape_plotly_text(text) for name, text in labels.items()}
    return Figure().update_layout(template="plotly_white", **escaped_labels)


def add_band(figure: Any, x: Column, lows: Column, highs: Column, name: str) -> Any:
    """Shade the area of `figure` between the curves `lows` and `highs`, and return the figure."""
    figure.add_scatter(x=x, y=highs, mode="lines", line_width=0, showlegend=False, name=name)
    fill_color = "rgba(99, 110, 250, 0.2)"
    return figure.add_scatter(
        x=x, y=lows, mode="lines", line_width=0, fill="tonexty", fillcolor=fill_color, name=name
    )


def build_error_bars(
    means: Sequence[float | None], lows: Sequence[float | None], highs: Sequence[float | None]
) -> dict[str, Any]:
    """Return the intervals from `lows` to `highs` in the format of plotly's `error_x` and `error_y`."""

    def compute_distances(bounds: Sequence[float | None]) -> list[float | None]:
        return [
            None if mean is None or bound is None else abs(mean - bound)
            for mean, bound in zip(means, bounds, strict=True)
        ]

    return {"array": compute_distances(highs), "arrayminus": compute_distances(lows), "symmetric": False}


def build_table(title: str, rows: Sequence[Mapping[str, Any]]) -> Table:
    """Build a table from `rows` with equal keys. A column whose values are all `None` is omitted."""
    columns = {name: [row[name] for row in rows] for name in (rows[0] if rows else ())}
    nonempty_columns = {
        name: cells for name, cells in columns.items() if any(cell is not None for cell in cells)
    }
    return Table(title, nonempty_columns, "all")
