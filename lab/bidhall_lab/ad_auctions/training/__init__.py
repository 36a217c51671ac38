"""Training the learning agents' weights files."""
