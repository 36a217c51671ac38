"""Single-item auction theory: value distributions, Myerson's optimal auction and expected revenue."""

from bidhall_theory.auction_design.demand import Demand
from bidhall_theory.auction_design.distributions import (
    Distribution,
    Exponential,
    LogNormal,
    Mixture,
    Pareto,
    Uniform,
    Weibull,
)
from bidhall_theory.auction_design.myerson import iron_demand, myerson, optimal_auction, optimal_revenue
from bidhall_theory.auction_design.revenue import expected_revenue

__all__ = [
    "Demand",
    "Distribution",
    "Exponential",
    "LogNormal",
    "Mixture",
    "Pareto",
    "Uniform",
    "Weibull",
    "expected_revenue",
    "iron_demand",
    "myerson",
    "optimal_auction",
    "optimal_revenue",
]
