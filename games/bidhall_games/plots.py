"""Conversion of a chart to a plotly figure as a dict, for both web pages and notebooks."""

import html
import itertools
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from bidhall_games.charts import Chart, Series
from bidhall_games.tables import Table

SEAT_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#e3d43a", "#787878")
"""The Okabe-Ito colour-blind-safe palette, with yellow and black adjusted for light and dark themes."""
OTHER_COLOURS = ("#8a5cf5", "#22b3b8", "#b5336f", "#b08a5a", "#9aa3b2", "#e5484d")
"""The colours of traces that are not seats, so that a seat's colour is unambiguous."""
HOVER_FORMAT = ",.5~r"
MAX_LANE_LABEL_LENGTH = 16

PlotlyDict = dict[str, Any]


def get_seat_colour(seat: int) -> str:
    """Return the colour of `seat`. Colours repeat after eight seats, which then differ by line or marker."""
    return SEAT_COLOURS[seat % len(SEAT_COLOURS)]


def plot_chart(
    chart: Chart, tables: Mapping[str, Table], names: Mapping[int, str], turn_name: str, turn_count: int
) -> PlotlyDict:
    """Return the figure of `chart`, drawn from `tables`.

    A trace's `meta` is its seat, and its `customdata` is the turn of each point. Only a time series has a
    fixed x range, of `turn_count` turns. `names` holds the seats' names in the order of their lanes.
    """
    other_colours = itertools.cycle(OTHER_COLOURS)
    visible_series = [series for series in chart.series if series.table in tables]
    traces = [
        trace
        for series in visible_series
        for trace in _iter_traces(series, tables[series.table], names, turn_name, other_colours)
    ]
    is_time_series = all(series.x == turn_name for series in visible_series)
    is_categorical = any(isinstance(x, str) for trace in traces for x in trace["x"][:1])
    layout: PlotlyDict = {
        "xaxis": {
            "title": {"text": escape_plotly_text(chart.x_label)},
            "type": "category" if is_categorical else "linear",
        },
        "yaxis": {
            "title": {"text": escape_plotly_text(chart.y_label)},
            "autorange": "reversed" if chart.y_down else True,
            "rangemode": "normal" if any(any(trace["y"]) for trace in traces) else "nonnegative",
            "hoverformat": HOVER_FORMAT,
        },
        "hovermode": "x unified" if is_time_series or is_categorical else "closest",
    }
    if is_time_series and turn_count > 1:  # a fixed range aligns all charts of one game
        margin = 0.5 if any(series.mark == "bars" for series in visible_series) else turn_count / 100
        layout["xaxis"]["range"] = [-margin, turn_count - 1 + margin]
    seats = {trace.get("meta") for trace in traces}
    if chart.lanes and len(seats) > 1 and None not in seats:
        _split_into_lanes(
            traces, layout, {seat: names[seat] for seat in names if seat in seats}, chart.y_label
        )
    return {"data": traces, "layout": layout}


def _split_into_lanes(
    traces: Sequence[PlotlyDict], layout: PlotlyDict, names: Mapping[int, str], y_label: str
) -> None:
    """Give each seat in `names` its own y-axis, labelled with its name. All axes have the same range."""
    values = [0, *(y for trace in traces for y in trace["y"] if y is not None)]
    low, high = float(f"{min(values):.3g}"), float(f"{max(values):.3g}")
    lane_height = 1 / len(names)
    axis_suffixes = {seat: str(lane + 1) if lane else "" for lane, seat in enumerate(names)}
    for lane, (seat, name) in enumerate(names.items()):
        layout[f"yaxis{axis_suffixes[seat]}"] = {
            "domain": [max(1 - (lane + 1) * lane_height, 0), 1 - (lane + 0.12) * lane_height],
            "range": [low, high + (high - low) / 25],
            "tickvals": [(low + high) / 2],
            "ticktext": [escape_plotly_text(_truncate_label(name))],
            "showgrid": False,
            "fixedrange": True,
            "hoverformat": HOVER_FORMAT,
        }
    for trace in traces:
        trace["yaxis"] = f"y{axis_suffixes[trace['meta']]}"
        if trace.get("mode") == "lines" and trace["line"]["dash"] != "dash":
            trace["fill"] = "tozeroy"  # the fill shows which lane a line belongs to
    scale_label = escape_plotly_text(f"{y_label}, from {low:,.12g} to {high:,.12g} in each row").replace(
        " -", " −"
    )
    corner = {"xref": "paper", "yref": "paper", "x": 1, "y": 1, "xanchor": "right", "yanchor": "bottom"}
    layout |= {"annotations": [corner | {"text": scale_label, "showarrow": False}], "hoversubplots": "axis"}
    layout["xaxis"]["anchor"] = f"y{len(names)}"


def _truncate_label(name: str) -> str:
    if len(name) <= MAX_LANE_LABEL_LENGTH:
        return name
    return f"{name[: MAX_LANE_LABEL_LENGTH - 6]}…{name[-5:]}"


def _iter_traces(
    series: Series, table: Table, names: Mapping[int, str], turn_name: str, other_colours: Iterator[str]
) -> Iterator[PlotlyDict]:
    values: list[Any] = [None] if series.by is None else table.list_distinct_values(series.by)
    for value in values:
        points = _extract_points(
            series, table if series.by is None else table.where(series.by, value), turn_name
        )
        if all(y is None for y in points["y"]):
            continue
        if series.by == "seat":
            yield points | {
                **_build_style(
                    series.mark,
                    get_seat_colour(value),
                    points["y"],
                    is_colour_reused=value >= len(SEAT_COLOURS),
                ),
                "name": escape_plotly_text(
                    f"{names[value]}, {series.label}" if series.label else names[value]
                ),
                "meta": value,
            }
        else:
            name = ", ".join(str(part) for part in (series.label, value) if part is not None) or series.y
            yield (
                points
                | _build_style(series.mark, next(other_colours), points["y"])
                | {"name": escape_plotly_text(name)}
            )


def _extract_points(series: Series, table: Table, turn_name: str) -> PlotlyDict:
    columns = {"x": series.x, "y": series.y}
    if turn_name in table.columns:
        columns["customdata"] = turn_name
    return {key: [_format_value(value) for value in table.values(column)] for key, column in columns.items()}


def _build_style(
    mark: str, colour: str, y_values: Sequence[Any], is_colour_reused: bool = False
) -> PlotlyDict:
    if mark == "bars":
        return {
            "type": "bar",
            "marker": {"color": colour, "pattern": {"shape": "/" if is_colour_reused else ""}},
        }
    if mark == "crosses":
        return {"mode": "markers", "marker": {"color": colour, "symbol": "x", "size": 12}}
    if mark == "points":
        symbol = "diamond" if is_colour_reused else "circle"
        size = 4 if len(y_values) > 200 else 6
        return {"mode": "markers", "marker": {"color": colour, "symbol": symbol, "size": size}}
    dash = "dot" if is_colour_reused else "solid"
    return {
        "mode": "lines+markers"
        if None in y_values or len(y_values) == 1
        else "lines",  # an isolated point needs a marker
        "marker": {"color": colour, "size": 3},
        "line": {
            "color": colour,
            "width": {"dashed": 1.25, "area": 1.5}.get(mark, 2),
            "dash": "dash" if mark == "dashed" else dash,
            "shape": "hv" if mark == "step" else "linear",
        },
        "fill": "tozeroy" if mark == "area" else "none",
        "fillcolor": "rgba({}, {}, {}, 0.2)".format(*bytes.fromhex(colour[1:])),
    }


def _format_value(value: Any) -> Any:
    if isinstance(value, float):
        return round(value, 2) if abs(value) >= 100 else float(f"{value:.4g}")
    return "<br>".join(map(escape_plotly_text, textwrap.wrap(value, 14))) if isinstance(value, str) else value


def escape_plotly_text(text: str) -> str:
    """Escape `text` for a plotly label, which interprets tags, `%{templates}` and `$formulas$`."""
    return html.escape(text, quote=False).replace("%", "&#37;").replace("$", "&#36;")
