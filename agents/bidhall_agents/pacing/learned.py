"""The paper's two learned policies, as trained by `bidhall lab train-pacing`. Inference uses only NumPy."""

from pathlib import Path

from bidhall_agents.pacing.encoding import DiscreteEncoding, PacingEncoding
from bidhall_agents.policy import Network, PolicyAgent


class Dqn(PolicyAgent):
    """Deep Q-learning, over 13 steps in the bid and 50 pacing rates."""

    ENCODING = DiscreteEncoding
    policy = Network.load(Path(__file__).with_name("dqn.npz"))


class Ddpg(PolicyAgent):
    """Deep deterministic policy gradient, with both controls continuous."""

    ENCODING = PacingEncoding
    policy = Network.load(Path(__file__).with_name("ddpg.npz"))
