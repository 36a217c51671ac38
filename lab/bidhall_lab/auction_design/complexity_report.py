"""The results of the sample-complexity study, as tables, JSON and plots."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import cycle
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from bidhall_games.plots import SEAT_COLOURS, escape_plotly_text
from bidhall_games.statistics import compute_margin
from bidhall_games.tables import Table
from bidhall_lab.fixtures import FailedGame
from bidhall_lab.reports import REPEAT_PREFIX, Report, build_error_bars, build_table

Row = dict[str, Any]
_MEASURE_LABELS = {
    "share": "share of optimal revenue",
    "representation": "representation error",
    "generalisation": "generalisation error",
}


class MarketTrial(NamedTuple):
    """One agent's result on one market. Revenues are fractions of the optimum."""

    agent: str
    family: str
    samples: int
    market: int
    bidders: int
    seed: int
    """The seed of the game in which the market was a round."""
    share: float
    best_in_class: float | None
    """The revenue of the best auction in the agent's class, or None unless the agent is a `Method`."""
    refusal: str | None


class ComplexityReport(Report):
    """The study's results.

    `curves` has a row per agent, family and sample count, and `overall` a row per agent.
    """

    def __init__(self, trials: Sequence[MarketTrial], failures: Sequence[FailedGame]) -> None:
        super().__init__()
        self.trials, self.failures = trials, list(failures)
        for trial in trials:
            if trial.refusal:
                self._refused.add(trial.agent, trial.seed, trial.refusal)
        self.curves = _summarize_groups(trials, "agent", "family", "samples")
        self.overall = sorted(_summarize_groups(trials, "agent"), key=lambda row: -row["share"])
        self._families = list(dict.fromkeys(trial.family for trial in trials))
        self._agents = list(dict.fromkeys(trial.agent for trial in trials))

    def data(self) -> dict[str, Any]:
        causes = [game.failure.cause for game in self.failures]
        return {"overall": self.overall, "curves": self.curves, "lost": causes}

    def rows(self) -> Iterator[Row]:
        return (trial._asdict() for trial in self.trials)

    def tables(self) -> list[Table]:
        tables = []
        for family in self._families:
            rows = []
            for agent in self._agents:
                curve = self._get_curve(agent, family)
                measures = [
                    name for name in _MEASURE_LABELS if any(point[name] is not None for point in curve)
                ]
                for name in measures:
                    cells = {f"{point['samples']:,}": _to_percent(point[name]) for point in curve}
                    rows.append({"agent": agent if name == "share" else "", "% of optimum": name} | cells)
            tables.append(build_table(f"{family}, by number of samples", rows))
        overall = [
            {"agent": row["agent"], "loss": _to_percent(1 - row["share"]), "±": _to_percent(row["margin"])}
            | {name: _to_percent(row[name]) for name in ("representation", "generalisation")}
            for row in self.overall
        ]
        return [*tables, build_table("Overall, in % of the optimum", overall)]

    def get_conclusion(self) -> str:
        return (
            "Representation error is the loss of the best auction in a method's class on the true "
            "distributions.\nGeneralisation error is the additional loss from learning on samples. ± is a "
            "95% confidence interval."
        )

    def list_warnings(self, options: Sequence[str] = ()) -> list[str]:
        # The study's rules are in no file, so no `bidhall play` command repeats one of its games.
        return [line for line in super().list_warnings() if not line.startswith(REPEAT_PREFIX)]

    def figure(self) -> Any:
        from plotly.subplots import make_subplots

        titles = list(map(escape_plotly_text, self._families))
        figure = make_subplots(
            len(_MEASURE_LABELS), len(titles), shared_xaxes=True, shared_yaxes=True, column_titles=titles,
            vertical_spacing=0.04, horizontal_spacing=0.03,
        )  # fmt: skip
        for row, (measure, label) in enumerate(_MEASURE_LABELS.items(), 1):
            figure.update_yaxes(title=label, row=row, col=1)
            for column, family in enumerate(self._families, 1):
                for agent, colour in zip(self._agents, cycle(SEAT_COLOURS)):
                    trace = _build_trace(self._get_curve(agent, family), measure)
                    style = {"name": escape_plotly_text(agent), "legendgroup": agent, "line_color": colour}
                    figure.add_scatter(**trace, **style, showlegend=row == column == 1, row=row, col=column)
        figure.update_xaxes(type="log", tickvals=sorted({trial.samples for trial in self.trials}))
        figure.update_xaxes(title="samples per bidder", row=len(_MEASURE_LABELS))
        figure.update_yaxes(tickformat=".0%")
        return figure.update_layout(
            template="plotly_white", title="Learning an auction from samples", height=950
        )

    def _get_curve(self, agent: str, family: str) -> list[Row]:
        return [point for point in self.curves if (point["agent"], point["family"]) == (agent, family)]


def _group_trials(trials: Sequence[MarketTrial], *keys: str) -> dict[tuple[Any, ...], list[MarketTrial]]:
    groups = defaultdict(list)
    for trial in trials:
        groups[tuple(getattr(trial, key) for key in keys)].append(trial)
    return groups


def _summarize_groups(trials: Sequence[MarketTrial], *keys: str) -> list[Row]:
    groups = _group_trials(trials, *keys)
    return [
        dict(zip(keys, values, strict=True)) | _summarize_trials(group) for values, group in groups.items()
    ]


def _summarize_trials(trials: Sequence[MarketTrial]) -> Row:
    # A market is reused for every sample count, so the independent observations are the markets.
    market_means = [
        fmean(trial.share for trial in group) for group in _group_trials(trials, "family", "market").values()
    ]
    share, market_count = fmean(trial.share for trial in trials), len(market_means)
    best_shares = [trial.best_in_class for trial in trials if trial.best_in_class is not None]
    margin = None
    if market_count > 1:
        margin = float(compute_margin(np.var(market_means, ddof=1) / market_count, np.array(market_count)))
    return {
        "markets": market_count,
        "share": share,
        "margin": margin,
        "representation": 1 - fmean(best_shares) if best_shares else None,
        "generalisation": fmean(best_shares) - share if best_shares else None,
    }


def _build_trace(curve: Sequence[Row], measure: str) -> dict[str, Any]:
    y = [point[measure] for point in curve]
    trace = {"x": [point["samples"] for point in curve], "y": y, "mode": "lines+markers"}
    if measure != "share":
        return trace
    lows, highs = ([point["share"] + side * (point["margin"] or 0) for point in curve] for side in (-1, 1))
    return trace | {"error_y": build_error_bars(y, lows, highs) | {"thickness": 1, "width": 0}}


def _to_percent(share: float | None) -> float | None:
    # Adding 0.0 turns a rounded -0.0 into 0.0.
    return None if share is None else round(100 * share, 1) + 0.0
