"""The charts of one finished game: its sections, the rows that each shows, and their figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import msgspec

from bidhall.errors import RecordError, brief, suggest_name
from bidhall_games.charts import Chart, Section, Series, Sheet
from bidhall_games.plots import PlotlyDict, plot_chart
from bidhall_games.tables import Table

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

TIMING_TABLE = "thinking"
FAULT_TABLE = "faults"


@dataclass(frozen=True)
class ChartSet:
    """A game's chart definitions, bound to the tables and results of one record."""

    game_sections: Sequence[Section]
    tables: Mapping[str, Table]
    player_names: Sequence[str]
    scores: Sequence[float]
    turn_name: str
    turns: int
    """The number of turns that were played."""

    @cached_property
    def names(self) -> list[str]:
        """The players' names, with the seat appended to any name that is not unique."""
        names = self.player_names
        return [name if names.count(name) == 1 else f"{name} ({seat})" for seat, name in enumerate(names)]

    @property
    def ranking(self) -> list[int]:
        """The seats in descending order of score."""
        return sorted(range(len(self.scores)), key=lambda seat: -self.scores[seat])

    def get_rival(self, seat: int) -> int:
        """Return the seat that `seat` is compared with: the winner, or the runner-up if `seat` won."""
        return next((other for other in self.ranking if other != seat), seat)

    def list_sections(self) -> list[Section]:
        """Return the game's sections and the diagnostics section, without items whose tables are absent."""
        sections = []
        for section in (*self.game_sections, _build_diagnostics_section(self.turn_name)):
            if items := tuple(item for item in section.items if self._get_tables(item)):
                sections.append(msgspec.structs.replace(section, items=items))
        return sections

    def list_choices(self, section: Section) -> list[Any]:
        """Return the distinct values of the column `section.choose`, from which a viewer selects one."""
        column = section.choose
        tables = self._get_tables(*section.items).values()
        choices = []
        for table in tables:
            if column and column in table.columns:
                choices += table.list_distinct_values(column)
        return list(dict.fromkeys(choices))

    def get_default_choice(self, section: Section) -> Any:
        """Return the value of `section.choose` that is selected initially, or None if there is none."""
        choices = self.list_choices(section)
        return section.default if section.default in choices else next(iter(choices), None)

    def select_rows(self, section: Section, seat: int, choice: object) -> dict[str, Table]:
        """Return `section`'s tables, filtered by `choice` and, with `versus`, by `seat` and its rival."""
        tables = self._get_tables(*section.items)
        for name, table in tables.items():
            if section.choose and section.choose in table.columns:
                tables[name] = table.where(section.choose, choice)
            if section.versus and "seat" in table.columns:
                tables[name] = tables[name].where("seat", seat, self.get_rival(seat))
        return tables

    def build_figure(self, chart: Chart, tables: Mapping[str, Table]) -> PlotlyDict:
        """Return the figure of `chart` as a dict. `tables` is the result of `select_rows`."""
        names = {seat: self.names[seat] for seat in self.ranking}
        return plot_chart(chart, tables, names, self.turn_name, self.turns)

    def build_plotly_figures(self, seat: int, choices: Mapping[str, object]) -> "dict[str, Figure]":
        """Return every chart's figure by title. Raises `RecordError` if `seat` or `choices` is invalid.

        `choices` maps a section's `choose` column to the selected value. Other sections use their default.
        """
        from plotly.graph_objects import Figure  # slow to import, and only notebooks need it

        sections = self.list_sections()
        columns = {section.choose for section in sections if section.choose}
        if unknown_columns := choices.keys() - columns:
            column = min(unknown_columns)
            raise RecordError(
                f"no chart is chosen by {brief(column)}; {suggest_name(column, sorted(columns))}"
            )
        if seat not in range(len(self.player_names)):
            raise RecordError(f"this game has seats 0 to {len(self.player_names) - 1}, not {brief(seat)}")
        figures: dict[str, Figure] = {}
        for section in sections:
            tables = self.select_rows(section, seat, self._resolve_choice(section, choices))
            for chart in section.items:
                if isinstance(chart, Chart):
                    title = f"{section.title}: {chart.title}" if chart.title in figures else chart.title
                    figure = Figure(self.build_figure(chart, tables))
                    figures[title] = figure.update_layout(title=title, template="plotly_white")
        return figures

    def _resolve_choice(self, section: Section, choices: Mapping[str, object]) -> object:
        valid_choices = self.list_choices(section)
        choice = choices.get(section.choose or "", self.get_default_choice(section))
        if valid_choices and choice not in valid_choices:
            suggestion = suggest_name(choice, map(str, valid_choices))
            raise RecordError(f"this game has no {section.choose} {brief(choice)}; {suggestion}")
        return choice

    def _get_tables(self, *items: Chart | Sheet) -> dict[str, Table]:
        """Return the tables that `items` refer to, omitting those that are absent."""
        names = []
        for item in items:
            names += [series.table for series in item.series] if isinstance(item, Chart) else [item.table]
        return {name: self.tables[name] for name in names if name in self.tables}


def _build_diagnostics_section(turn_name: str) -> Section:
    times = Series(TIMING_TABLE, turn_name, "milliseconds", "area", "seat")
    return Section(
        "Errors and timing",
        (
            Chart("Thinking time", (times,), turn_name, "milliseconds", lanes=True),
            Sheet(FAULT_TABLE, "Each message is the one that the agent received."),
        ),
    )
