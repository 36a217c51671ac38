"""The hardness study's figure."""

from collections.abc import Mapping, Sequence
from typing import Any

from bidhall_lab.winner_determination.analysis import HardnessAnalysis
from bidhall_lab.winner_determination.feature_selection import SelectedTerm
from bidhall_theory.winner_determination.solvers import EXACT_SOLVERS

_LOG_AXIS = {"type": "log", "dtick": 1}
_PANELS = (
    ("Hardness by family", "", "seconds"),
    ("Held-out predictions", "actual log10 seconds", "predicted log10 seconds"),
    ("Subset selection", "terms", "held-out RMSE"),
    ("Tuned generation", "", "seconds"),
    ("Cost of omission: linear", "% of the largest", ""),
    ("Cost of omission: quadratic", "% of the largest", ""),
)
"""The title, x-axis label and y-axis label of each row."""


def plot_study(
    analysis: HardnessAnalysis,
    solver: str,
    subsets: Mapping[str, Sequence[SelectedTerm]],
    seconds_by_method: Mapping[str, Sequence[float]],
) -> Any:
    """Return a plotly figure of `analysis`, the `subsets` of `solver`, and each generation method's times."""
    from plotly.colors import qualitative
    from plotly.subplots import make_subplots

    titles = [title for title, _, _ in _PANELS]
    figure = make_subplots(len(_PANELS), 1, subplot_titles=titles, vertical_spacing=0.05)
    for row, (_, x_label, y_label) in enumerate(_PANELS, 1):
        figure.update_xaxes(title=x_label, row=row)
        figure.update_yaxes(title=y_label, row=row, **_LOG_AXIS if y_label == "seconds" else {})
    colors = dict(zip([*EXACT_SOLVERS, *analysis.fits], qualitative.Plotly, strict=False))

    def get_style(name: str, row: int, show_legend: bool = False) -> dict[str, Any]:
        style = {"marker_color": colors.get(name, "grey"), "legendgroup": name, "showlegend": show_legend}
        return {"name": name, "row": row, "col": 1} | style

    for name, seconds in zip(EXACT_SOLVERS, analysis.seconds.T, strict=True):
        figure.add_box(x=analysis.families, y=seconds, offsetgroup=name, **get_style(name, 1, True))
    actual = analysis.log_seconds[solver][analysis.is_held_out]
    limits = [actual.min(), actual.max()]
    figure.add_scatter(x=limits, y=limits, mode="lines", **get_style("exact", 2))
    for model in analysis.fits:
        predicted, labels = analysis.predictions[model][solver], analysis.families[analysis.is_held_out]
        figure.add_scatter(x=actual, y=predicted, text=labels, mode="markers", **get_style(model, 2, True))
    for method, times in seconds_by_method.items():
        figure.add_box(y=times, offsetgroup="all", boxpoints="all", **get_style(method, 4))
    for row, (model, terms) in enumerate(subsets.items(), 5):
        names, errors = [term.name for term in terms], [term.rmse for term in terms]
        figure.add_scatter(x0=1, y=errors, text=names, mode="lines+markers", **get_style(model, 3))
        ranked = sorted((term.omission, term.name) for term in terms if term.omission is not None)
        costs, ranked_names = [cost for cost, _ in ranked], [name for _, name in ranked]
        figure.add_bar(x=costs, y=ranked_names, orientation="h", **get_style(model, row))
    title = f"The hardness of winner determination for {solver}"
    return figure.update_layout(template="plotly_white", title=title, boxmode="group", height=2400)
