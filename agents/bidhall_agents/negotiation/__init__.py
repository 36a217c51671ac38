"""The built-in negotiators and their components. They use only the messages that the SDK defines."""

AGENTS = {
    "starter": "bidhall.negotiation.starter:Starter",
    "random": f"{__name__}.baselines:Random",
    "boulware": f"{__name__}.baselines:Boulware",
    "linear": f"{__name__}.baselines:Linear",
    "conceder": f"{__name__}.baselines:Conceder",
    "hardliner": f"{__name__}.baselines:Hardliner",
    "learning": f"{__name__}.learning:Learning",
    "champion": f"{__name__}.champion:NegotiationChampion",
}
