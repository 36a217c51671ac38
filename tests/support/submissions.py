"""Submissions of winner determination, which score 100% and 0% of the starter."""

from harness.waiting import wait_until

FULL_MARKS_SOURCE = """from bidhall.winner_determination.starter import Starter

class Mine(Starter):
    def act(self, turn):
        print("private note")
        return super().act(turn)
"""
ZERO_SOURCE = """from bidhall.winner_determination import Allocation
from bidhall.winner_determination.starter import Starter

class Mine(Starter):
    def act(self, turn):
        return Allocation([])
"""


def upload_source(server, holder, source, **fields):
    """Submit `source` with the token of `holder`, and return the submission."""
    return server.create_client(holder).upload_files(
        "/submissions", [("agent.py", source.encode())], **fields
    )


def wait_for_validation(server, submission):
    path = f"/submissions/{submission['id']}"
    wait_until(lambda: server.admin.get(path)["status"] != "validating")
    return server.admin.get(path)
