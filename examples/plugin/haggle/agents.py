"""The built-in agents, as `module:Class` by name. Each is imported only when it is used."""

AGENTS = {"yielder": "haggle.starter:Yielder"}
