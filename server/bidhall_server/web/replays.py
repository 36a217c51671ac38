"""The replay page, for a server's game and for a local file."""

import re
from dataclasses import replace
from typing import Annotated, Any

from fastapi import Query, Request
from fastapi.responses import HTMLResponse
from pydantic import BaseModel

from bidhall_games.charts import Chart, Section
from bidhall_games.replay import Replay
from bidhall_games.tables import Table
from bidhall_server.web.filters import create_column_formatter
from bidhall_server.web.rendering import Context, render_page

MAX_SHEET_ROWS = 200


class ReplayQuery(BaseModel):
    """What a replay's URL selects. A value that the game lacks is replaced by the default."""

    section: str | None = None
    seat: int | None = None
    choice: str | None = None
    turn: int | None = None


ReplayQueryDep = Annotated[ReplayQuery, Query()]


def render_replay(
    request: Request,
    replay: Replay,
    query: ReplayQuery,
    template: str,
    own_seat: int | None = None,
    **context: Any,
) -> HTMLResponse:
    """Render one section of `replay` with `template`, which extends `replay.html`."""
    sections = {_to_slug(section.title): section for section in replay.list_sections()}
    slug = query.section if query.section in sections else next(iter(sections))
    section = sections[slug]
    seat = query.seat if query.seat in range(len(replay.players)) else None
    if replay.only_seat is not None:
        seat = replay.only_seat
    elif seat is None and section.versus:
        seat = own_seat or 0
    choices = {str(value): value for value in replay.list_choices(section)}
    default_choice = str(replay.get_default_choice(section)) if choices else ""
    choice = query.choice if query.choice in choices else default_choice
    rows = replay.select_rows(section, seat or 0, choices.get(choice))
    items = [
        (
            item,
            replay.build_figure(item, rows)
            if isinstance(item, Chart)
            else _format_sheet(rows[item.table], section),
        )
        for item in section.items
    ]
    traces = (trace for _, figure in items for trace in figure.get("data", ()))
    turns = {turn for trace in traces for turn in trace.get("customdata", ())}
    return render_page(
        request,
        template,
        replay=replay,
        sections=sections,
        section=section,
        choices=choices,
        items=items,
        has_steps=len(turns) > 1,
        own_seat=own_seat,
        selection={"section": slug, "seat": seat, "choice": choice, "turn": query.turn},
        **context,
    )


def _to_slug(title: str) -> str:
    return "-".join(re.findall(r"\w+", title.lower()))


def _format_sheet(table: Table, section: Section) -> Context:
    """Format the first rows of `table`, without the column that `section` filters by."""
    visible = {
        name: values[:MAX_SHEET_ROWS] for name, values in table.columns.items() if name != section.choose
    }
    columns = replace(table, columns=visible).to_lists()
    numeric = {name for name, cells in columns.items() if {int, float} & set(map(type, cells))} - {"seat"}
    formatted = {
        name: cells if name == "seat" else map(create_column_formatter(cells), cells)
        for name, cells in columns.items()
    }
    rows = [dict(zip(formatted, row, strict=True)) for row in zip(*formatted.values(), strict=True)]
    return {"title": table.title, "rows": rows, "numeric": numeric, "more": len(table) - len(rows)}
