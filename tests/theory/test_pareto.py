from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bidhall_theory.pareto import ParetoFront

# Utilities are multiples of 0.1, so that ties are common and sums of floats are inexact.
ISSUES = st.lists(
    st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=1, max_size=4), min_size=1, max_size=4
)


@given(ISSUES)
def test_front_matches_pairwise_comparison_of_outcomes(issues):
    points = {tuple(map(sum, zip(*outcome, strict=True))) for outcome in product(*issues)}
    expected = sorted(p for p in points if not any(q != p and q[0] >= p[0] and q[1] >= p[1] for q in points))
    front = ParetoFront.from_utilities(
        *([[value[side] / 10 for value in issue] for issue in issues] for side in (0, 1))
    )
    assert front.utilities * 10 == pytest.approx(np.array(expected))
    recomputed = [
        np.sum([issue[index] for issue, index in zip(issues, row, strict=True)], 0)
        for row in front.value_indices
    ]
    assert np.array_equal(recomputed, expected)


def test_bargaining_solutions_and_distance_for_one_issue():
    front = ParetoFront.from_utilities([[0.0, 0.5, 0.7, 1.0, 0.4]], [[1.0, 0.6, 0.5, 0.3, 0.4]])
    assert (front.find_kalai_index(), front.find_nash_index(), front.find_max_welfare_index()) == (1, 2, 3)
    assert front.compute_distance([0.5, 0.6]) == 0
    assert front.compute_distance([0.4, 0.4]) == pytest.approx(0.05**0.5)


def test_nash_point_uses_gains_and_ignores_product_of_losses():
    front = ParetoFront.from_utilities([[0.0, 0.5, 0.7, 1.0]], [[1.0, 0.6, 0.5, 0.3]])
    assert front.find_nash_index([0.0, 0.55]) == 1
    assert front.find_nash_index([0.75, 0.0]) == 3
    assert front.find_nash_index([0.9, 0.9]) == 1
