"""Measure the time of one game in each environment, relative to local play with the same settings.

python -m benchmarks.lab_environments
"""

import time
from statistics import median

import numpy as np

from bidhall_lab import Arena
from bidhall_lab.learning.parallel import ParallelEnv
from bidhall_lab.learning.single import GymEnv

ARENA = Arena("ad-auctions")
GYM_ENV, PARALLEL_ENV = GymEnv(ARENA), ParallelEnv(ARENA)
ACTION = np.full(17, 0.1, np.float32)
BASELINES, SHADES = ARENA.fill([]), ARENA.against("shade").fill([])


def play_gym_episode(seed):
    GYM_ENV.reset(seed=seed)
    while not GYM_ENV.step(ACTION)[2]:
        pass


def play_parallel_episode(seed):
    PARALLEL_ENV.reset(seed=seed)
    while PARALLEL_ENV.agents:
        PARALLEL_ENV.step(dict.fromkeys(PARALLEL_ENV.agents, ACTION))


CASES = {
    "local play, 8 baselines": lambda seed: ARENA.play(BASELINES, seed),
    "local play, 8 shades": lambda seed: ARENA.play(SHADES, seed),
    "Gymnasium, 1 learner": play_gym_episode,
    "PettingZoo, 8 learners": play_parallel_episode,
}

if __name__ == "__main__":
    seconds = {name: [] for name in CASES}
    for seed in range(100):
        for name, play_game in CASES.items():
            start_time = time.process_time()
            play_game(seed)
            seconds[name].append(time.process_time() - start_time)
    local_seconds = median(seconds["local play, 8 baselines"])
    for name, times in seconds.items():
        print(f"{name}: {median(times) * 1000:.1f} ms per game, {median(times) / local_seconds:.2f} times")
