"""Reinforcement learning: environments around the referee, and the export of policies as agents.

`single` requires Gymnasium and `parallel` requires PettingZoo: `pip install 'bidhall[envs]'`.
"""
