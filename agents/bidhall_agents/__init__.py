"""The built-in agents, a folder per game. They see only what the SDK gives a student."""
