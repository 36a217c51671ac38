"""Pure mathematics that games, agents and the lab share."""
