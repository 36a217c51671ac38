"""Agents as directories, for tests of agent processes and of the sandbox."""

import json
import shutil
import sys
from textwrap import dedent, indent

import psutil

from tests.conftest import skip_or_fail

RULES = {"days": 5}

PYTHON_AGENT = """\
import os, subprocess, sys, time
from pathlib import Path
from bidhall.ad_auctions import Agent, Bid, BidBundle
{module_code}
class Mine(Agent):
    def start(self, setup):
        self.setup = setup

    def act(self, turn):
{turn_code}
        return BidBundle({{query: Bid(0.5 + self.setup.seed % 7 / 10) for query in self.setup.queries}})
"""

FRAME_AGENT = """\
import json, os, subprocess, sys, time
def send(frame):
    print(json.dumps(frame), flush=True)
for frame in map(json.loads, sys.stdin):
    if frame["type"] == "start":
        setup = frame["setup"]
    elif frame["type"] == "turn" and frame["seconds"] > 0:
        bids = {{query: {{"amount": 0.5 + setup["seed"] % 7 / 10}} for query in setup["queries"]}}
        turn = frame["turn"]
        answer = {{"type": "action", "game_id": frame["game_id"], "turn": turn, "action": {{"bids": bids}}}}
{turn_code}
        send(answer)
    else:
        print("received", frame["type"], frame.get("message", ""), file=sys.stderr)
"""

JAVASCRIPT_AGENT = """\
let setup;
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const frame = JSON.parse(line);
  if (frame.type === "start") setup = frame.setup;
  if (frame.type !== "turn" || frame.seconds === 0) return;
  console.log({ debug: frame.turn });
  const bids = Object.fromEntries(setup.queries.map((q) => [q, { amount: 0.5 + (setup.seed % 7) / 10 }]));
  console.log(JSON.stringify({ type: "action", game_id: frame.game_id, turn: frame.turn, action: { bids } }));
});
"""


def write_python_agent(directory, turn_code="", module_code=""):
    """Write an `agent.py` that runs `turn_code` on every turn before it bids."""
    directory.mkdir(parents=True)
    source = PYTHON_AGENT.format(
        turn_code=indent(dedent(turn_code), " " * 8), module_code=dedent(module_code)
    )
    (directory / "agent.py").write_text(source, encoding="utf-8")
    return directory


def write_command_agent(directory, command, files=None, game="ad-auctions"):
    directory.mkdir(parents=True, exist_ok=True)
    manifest = f'game = "{game}"\ncommand = {json.dumps(command)}\n'
    for name, text in {"bidhall.toml": manifest, **(files or {})}.items():
        (directory / name).write_text(text, encoding="utf-8")
    return directory


def write_frame_agent(directory, turn_code=""):
    """Write an agent without the SDK, which bids as `write_python_agent` does and may change `answer`."""
    source = FRAME_AGENT.format(turn_code=indent(dedent(turn_code), " " * 8))
    return write_command_agent(directory, [sys.executable, "main.py"], {"main.py": source})


def write_javascript_agent(directory):
    require_program("node")
    return write_command_agent(directory, ["node", "agent.js"], {"agent.js": JAVASCRIPT_AGENT})


def require_program(name):
    if not shutil.which(name):
        skip_or_fail(f"{name} is not installed")


def find_processes(marker):
    """Return the running processes that have `marker` in an argument."""
    return [
        process
        for process in psutil.process_iter(["cmdline"])
        if any(marker in argument for argument in process.info["cmdline"] or ())
    ]
