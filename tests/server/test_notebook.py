"""An agent class in a real Jupyter kernel, where an event loop is already running."""

import pytest
from jupyter_client.manager import start_new_kernel

from harness.waiting import TIMEOUT_SECONDS, wait_until

CELL = """
import asyncio, bidhall, bidhall_games
from bidhall.ad_auctions import Agent, Bid, BidBundle

class Mine(Agent):
    def act(self, turn):
        return BidBundle({"*:*": Bid(1.0)})

assert asyncio.get_running_loop()
"""


@pytest.fixture
def kernel(tmp_path):
    manager, client = start_new_kernel(cwd=str(tmp_path), startup_timeout=TIMEOUT_SECONDS)
    yield manager, client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def test_notebook_plays_locally_and_live_and_stops_on_interrupt(sqlite_server, kernel):
    manager, client = kernel

    def execute_cell(code):
        reply = client.execute(code, reply=True, timeout=TIMEOUT_SECONDS)["content"]
        assert reply["status"] == "ok", reply.get("evalue")

    sqlite_server.create_competition()
    sqlite_server.add_teams("A")
    connect_arguments = f"{sqlite_server.url!r}, {sqlite_server.tokens['A']!r}"
    sqlite_server.start_scrimmage("A", seed=5)
    execute_cell(CELL)
    execute_cell(f"(live,) = bidhall.connect(Mine, {connect_arguments}, games=1)")
    execute_cell(
        "assert live.scores == bidhall_games.play('ad-auctions', [Mine], 5, {'days': 6}, seats=4).scores"
    )
    client.execute(f"bidhall.connect(Mine, {connect_arguments})")
    sqlite_server.wait_until_ready("A")
    manager.interrupt_kernel()
    assert client.get_shell_msg(timeout=TIMEOUT_SECONDS)["content"]["ename"] == "KeyboardInterrupt"
    wait_until(lambda: sqlite_server.admin.get("/agents") == [])
