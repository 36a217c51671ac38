"""Train an ad-auctions agent with Stable-Baselines3, and save it as an ordinary agent file.

pip install 'bidhall[train]'
python train_ppo.py trained.py 150000
bidhall lab compare trained.py shade
"""

import sys

from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from bidhall_agents.ad_auctions.encoding import AdEncoding
from bidhall_lab import Arena
from bidhall_lab.learning.export import network_of, save_agent
from bidhall_lab.learning.single import GymEnv


def train(path: str, steps: int) -> None:
    arena = Arena("ad-auctions", house=["baseline"])
    environments = make_vec_env(lambda: GymEnv(arena), n_envs=16, seed=0)
    model = PPO(
        "MlpPolicy",
        VecNormalize(environments, norm_obs=False, gamma=0.9),
        n_steps=120,
        batch_size=240,
        n_epochs=5,
        gamma=0.9,  # a sale counts against capacity for only five days
        gae_lambda=0.9,
        learning_rate=lambda progress_remaining: 6e-4 * progress_remaining,
        policy_kwargs={"log_std_init": -1.5},  # very high bids cause large losses, so explore little
        seed=0,
        device="cpu",
        verbose=1,
    )
    model.learn(steps, log_interval=10)
    save_agent(network_of(model), AdEncoding, path)


if __name__ == "__main__":
    train(sys.argv[1], int(sys.argv[2]))
