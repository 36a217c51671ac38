"""The built-in pacing agents, which use only the SDK's messages."""

AGENTS = {
    "starter": "bidhall.pacing.starter:Starter",
    "fixed": f"{__name__}.fixed:Fixed",
    "feedback": f"{__name__}.feedback:Feedback",
    "pid": f"{__name__}.pid:Pid",
    "dqn": f"{__name__}.learned:Dqn",
    "ddpg": f"{__name__}.learned:Ddpg",
    "champion": f"{__name__}.champion:PacingChampion",
}
