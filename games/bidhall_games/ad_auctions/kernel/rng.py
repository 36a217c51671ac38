"""Random numbers from SplitMix64, whose state is one integer that can stay in a CPU register."""

import math
from typing import Any

import numpy as np

from bidhall_games.ad_auctions.kernel.inlining import mark_inlined

RngState = Any
_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MULTIPLIER = np.uint64(0x94D049BB133111EB)
_UINT32_SCALE = 2.0**-32
_LOG_FACTORIALS = np.array([math.lgamma(n + 1) for n in range(2000)])


@mark_inlined
def draw_uniform_pair(state: RngState) -> tuple[RngState, float, float]:
    """Return the next `state` and two uniform numbers in [0, 1), each with 32 random bits."""
    state += _INCREMENT
    bits = (state ^ (state >> np.uint64(30))) * _FIRST_MULTIPLIER
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND_MULTIPLIER
    bits ^= bits >> np.uint64(31)
    return state, np.uint32(bits >> np.uint64(32)) * _UINT32_SCALE, np.uint32(bits) * _UINT32_SCALE


@mark_inlined
def draw_hypergeometric(marked: int, total: int, draws: int, state: RngState) -> tuple[RngState, int]:
    """Return the next `state` and the number of `marked` items in `draws` of `total`, without replacement."""
    if total in (draws, marked):
        return state, min(marked, draws)
    marked_count = 0
    for drawn in range(draws):
        state, draw, _ = draw_uniform_pair(state)
        marked_count += draw * (total - drawn) < marked - marked_count
    return state, marked_count


@mark_inlined
def draw_binomial(trials: int, probability: float, state: RngState) -> tuple[RngState, int]:
    """Return the next `state` and the number of successes in `trials` trials with `probability`.

    The distribution is exact. One call into NumPy would cost as much as hundreds of calls to this function.
    """
    smaller_probability = min(probability, 1 - probability)
    if smaller_probability <= 0 or trials == 0:
        count = 0
    elif trials * smaller_probability < 10:
        state, count = _draw_binomial_by_inversion(trials, smaller_probability, state)
    else:
        state, count = _draw_binomial_by_rejection(trials, smaller_probability, state)
    return state, count if probability <= 0.5 else trials - count


@mark_inlined
def _draw_binomial_by_inversion(n: int, p: float, state: RngState) -> tuple[RngState, int]:
    state, draw, _ = draw_uniform_pair(state)
    count, mass, ratio = 0, (1 - p) ** n, p / (1 - p)
    while draw >= mass and count < n:
        draw -= mass
        count += 1
        mass *= ratio * (n - count + 1) / count
    return state, count


@mark_inlined
def _draw_binomial_by_rejection(n: int, p: float, state: RngState) -> tuple[RngState, int]:
    """Draw by Hörmann's transformed rejection (BTRS, 1993), in the paper's notation."""
    standard_deviation = math.sqrt(n * p * (1 - p))
    b = 1.15 + 2.53 * standard_deviation
    a = -0.0873 + 0.0248 * b + 0.01 * p
    while True:
        state, u, v = draw_uniform_pair(state)
        edge = 0.5 - abs(u - 0.5)
        point = (2 * a / edge + b) * (u - 0.5) + n * p + 0.5
        if not 0 <= point < n + 1:
            continue
        k = int(point)
        if edge >= 0.07 and v <= 0.92 - 4.2 / b:
            return state, k
        mode = int((n + 1) * p)
        height = v * (2.83 + 5.1 / b) * standard_deviation / (a / edge**2 + b)
        log_coefficient_ratio = (
            _compute_log_factorial(mode)
            + _compute_log_factorial(n - mode)
            - _compute_log_factorial(k)
            - _compute_log_factorial(n - k)
        )
        if math.log(height) <= log_coefficient_ratio + (k - mode) * math.log(p / (1 - p)):
            return state, k


@mark_inlined
def _compute_log_factorial(n: int) -> Any:
    return _LOG_FACTORIALS[n] if n < len(_LOG_FACTORIALS) else math.lgamma(n + 1)
