"""Training of the pacing agents `dqn` and `ddpg`."""
