"""Forward selection of least-squares terms, and each term's cost of omission."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bidhall_theory.winner_determination.packing import Floats

MAX_TERMS = 20
OMISSION_SUBSET_SIZES = {"linear": 7, "quadratic": 6}
"""For each model, the size of the subset whose costs of omission are computed."""


class SelectedTerm(NamedTuple):
    """One step of forward selection. The field names are keys in the report's JSON."""

    name: str
    rmse: float
    """The held-out error with this term and all earlier ones."""
    omission: float | None
    """The increase in the subset's error without this term, as a percentage of the largest increase."""


def select_terms(
    model: str,
    feature_names: Sequence[str],
    features: Floats,
    is_training: NDArray[np.bool_],
    targets: Floats,
    compute_test_rmse: Callable[[Floats], float],
) -> list[SelectedTerm]:
    """Select among `features` and, if `model` is "quadratic", their pairwise products.

    Selection uses only the rows in `is_training`, to which `targets` belong. `compute_test_rmse` evaluates
    predictions for the other rows.
    """
    term_names, columns = list(feature_names), features
    if model == "quadratic":
        left, right = np.triu_indices(len(feature_names))
        pairs = zip(left.tolist(), right.tolist(), strict=True)
        term_names += [f"{feature_names[first]} × {feature_names[second]}" for first, second in pairs]
        columns = np.hstack([features, features[:, left] * features[:, right]])
    centered = columns - columns[is_training].mean(axis=0)

    def compute_error(terms: list[int]) -> float:
        coefficients = np.linalg.lstsq(centered[:, terms][is_training], targets - targets.mean())[0]
        return compute_test_rmse(targets.mean() + centered[:, terms][~is_training] @ coefficients)

    selected = _select_columns(centered[is_training], targets)
    subset = selected[: OMISSION_SUBSET_SIZES[model]]
    costs = {
        term: compute_error([other for other in subset if other != term]) - compute_error(subset)
        for term in subset
    }
    max_cost = max([*costs.values(), 1e-9])
    return [
        SelectedTerm(
            term_names[term],
            compute_error(selected[:size]),
            100 * costs[term] / max_cost if term in costs else None,
        )
        for size, term in enumerate(selected, 1)
    ]


def _select_columns(columns: Floats, targets: Floats) -> list[int]:
    """Return indices of the centered `columns`, each the one that most reduces the remaining error."""
    selected: list[int] = []
    tolerances = 1e-9 * (columns**2).sum(axis=0) + 1e-18
    while len(selected) < min(MAX_TERMS, len(targets) // 2):
        squared_norms = (columns**2).sum(axis=0)
        is_collinear = squared_norms < tolerances
        if is_collinear.all():
            break
        reductions = (targets @ columns) ** 2 / np.where(is_collinear, np.inf, squared_norms)
        best = int(np.where(is_collinear, -1, reductions).argmax())
        selected.append(best)
        columns = columns - np.outer(columns[:, best], columns[:, best] @ columns / squared_norms[best])
    return selected
