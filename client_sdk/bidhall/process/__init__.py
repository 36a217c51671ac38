"""Agents that run as a process, in any language, and exchange the protocol's frames on standard streams."""
