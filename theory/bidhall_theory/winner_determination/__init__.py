"""Combinatorial auctions: generating them, solving them, and forecasting how long that will take."""

from bidhall_theory.winner_determination.forecast import Forecast
from bidhall_theory.winner_determination.generation import generate
from bidhall_theory.winner_determination.solving import SOLVERS, Solution, solve

__all__ = ["SOLVERS", "Forecast", "Solution", "generate", "solve"]
