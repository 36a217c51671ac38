"""Live play: connected agents, matchmaking, the scheduler and running games."""
