"""The built-in auction-design agents: published methods that learn from samples, and a champion."""

AGENTS = {
    "starter": "bidhall.auction_design.starter:Starter",
    "second-price": f"{__name__}.reserves:SecondPrice",
    "single-sample": f"{__name__}.reserves:SingleSample",
    "empirical-reserve": f"{__name__}.reserves:EmpiricalReserve",
    "guarded-reserve": f"{__name__}.reserves:GuardedReserve",
    "empirical-myerson": f"{__name__}.virtual_values:EmpiricalMyerson",
    "discretised": f"{__name__}.virtual_values:Discretised",
    "champion": f"{__name__}.champion:DesignChampion",
}
