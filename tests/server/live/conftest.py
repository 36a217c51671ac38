"""A manual clock and an empty registry, for unit tests of live play."""

from types import SimpleNamespace

import pytest

from bidhall_server.live import agent_registry, seat, tournament_planner


@pytest.fixture(autouse=True)
def fake_time(monkeypatch):
    """Replace `monotonic` with the attribute `seconds`, which only the test advances."""
    clock = SimpleNamespace(seconds=1000.0)
    for module in (agent_registry, seat, tournament_planner):
        monkeypatch.setattr(module, "monotonic", lambda: clock.seconds)
    return clock


@pytest.fixture
def registry():
    return agent_registry.AgentRegistry()
