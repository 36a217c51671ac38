"""House agents, which run in worker processes so that they never block the event loop."""
