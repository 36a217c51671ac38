"""The agent's side of live play: a connection that reconnects by itself, under synchronous agents."""
