"""The built-in ad-auctions agents and their components. They use only the SDK's messages."""

AGENTS = {
    "baseline": f"{__name__}.baseline:Baseline",
    "starter": "bidhall.ad_auctions.starter:Starter",
    "shade": f"{__name__}.shade:Shade",
    "equate-roi": f"{__name__}.equate:EquateRoi",
    "equate-margin": f"{__name__}.equate:EquateMargin",
    "risk-adaptive": f"{__name__}.risk_adaptive:RiskAdaptive",
    "genetic": f"{__name__}.genetic:Genetic",
    "q-learning": f"{__name__}.reinforcement:QLearning",
    "sarsa": f"{__name__}.reinforcement:Sarsa",
    "neural": f"{__name__}.reinforcement:Neural",
    "knapsack": f"{__name__}.knapsack:Knapsack",
    "tactex": f"{__name__}.tactex:TacTex",
    "attac": f"{__name__}.attac:Attac",
    "hybrid": f"{__name__}.hybrid:Hybrid",
    "champion": f"{__name__}.champion:Champion",
}
WARM_UP_TURNS = {"champion": 4, "attac": 4}
"""By agent, the turns that it must play to compile the kernels that sandboxed agents may import."""
