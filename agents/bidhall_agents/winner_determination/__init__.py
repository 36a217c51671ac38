"""The built-in winner-determination agents. Each runs one solver for up to `rules.seconds`."""

AGENTS = {
    "starter": "bidhall.winner_determination.starter:Starter",
    "greedy": f"{__name__}.solver_agents:Greedy",
    "lp-rounding": f"{__name__}.solver_agents:LpRounding",
    "local-search": f"{__name__}.solver_agents:LocalSearch",
    "highs": f"{__name__}.solver_agents:Highs",
    "highs-no-presolve": f"{__name__}.solver_agents:HighsNoPresolve",
    "cp-sat": f"{__name__}.solver_agents:CpSat",
    "branch-and-bound": f"{__name__}.solver_agents:BranchAndBound",
    "portfolio": f"{__name__}.solver_agents:Portfolio",
}
WARM_UP_TURNS = {"branch-and-bound": 0}
"""By agent, the turns that it must play to compile the kernels that sandboxed agents may import."""
