"""The entry point of a house worker, which serves requests on its standard streams.

Each request runs in its own thread, so a slow agent shares the CPU with other games instead of queueing them.
"""

import os
import signal
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import BinaryIO

import msgspec

from bidhall.live.agent_runner import AgentRunner
from bidhall.loader import AgentFactory, load_agent
from bidhall.memory import Memory
from bidhall.timing import Clock
from bidhall_games import Record, play
from bidhall_games.record import Player
from bidhall_server.live.house.protocol import (
    LENGTH_PREFIX,
    ActRequest,
    Call,
    ReferenceRequest,
    ReleaseRequest,
    Request,
    Response,
    StartRequest,
    encode_message,
)
from bidhall_workers.game_job import AgentSource, GameJob, open_agent, play_game_job

MAX_THREADS = 1000


class RequestHandler:
    def __init__(self, output: BinaryIO) -> None:
        self._output, self._output_lock = output, threading.Lock()
        self._runners: dict[int, dict[int, AgentRunner]] = {}
        self._sandboxes: dict[int, ExitStack] = {}

    def handle_call(self, call: Call) -> None:
        try:
            response = Response(call.id, self._run_request(call.request))
        except BaseException:  # includes SystemExit, since the server is waiting for a response
            response = Response(call.id, None, traceback.format_exc())
        with self._output_lock:
            self._output.write(encode_message(response))
            self._output.flush()

    def _run_request(self, request: Request) -> object:
        match request:
            case ActRequest():
                runners = self._runners[request.game_id]
                return {
                    seat: runners[seat].answer_turn(request.turn, view)
                    for seat, view in request.views.items()
                }
            case StartRequest():
                factories = {seat: self._open_factory(request, spec) for seat, spec in request.agents.items()}
                self._runners[request.game_id] = {
                    seat: AgentRunner(factory, request.game_id, request.setups[seat], Memory())
                    for seat, factory in factories.items()
                }
                return {seat: factory.sha256 for seat, factory in factories.items()}
            case ReferenceRequest():
                return _play_reference_game(request).scores
            case ReleaseRequest():
                self._runners.pop(request.game_id, None)
                self._sandboxes.pop(request.game_id, ExitStack()).close()
                return None

    def _open_factory(self, request: StartRequest, spec: str) -> AgentFactory:
        staff = request.staff_agents
        if staff is None or spec not in staff.sources:
            return load_agent(request.game, spec)
        clock = Clock.from_settings(staff.deadline, staff.time_bank)
        stack = self._sandboxes.setdefault(request.game_id, ExitStack())
        return stack.enter_context(open_agent(request.game, staff.sources[spec], staff.sandbox, clock))


def _play_reference_game(request: ReferenceRequest) -> Record:
    if (staff := request.staff_agents) is None:
        return play(request.game, request.agents, int(request.seed), request.rules, roles=request.roles)
    job = GameJob(
        game=request.game,
        rules=request.rules,
        seed=int(request.seed),
        roles=request.roles,
        players=[Player(spec, spec, house=True) for spec in request.agents],
        agents=[staff.sources.get(spec, AgentSource(spec)) for spec in request.agents],
        deadline=staff.deadline,
        time_bank=staff.time_bank,
        sandbox=staff.sandbox,
    )
    return Record.from_bytes(play_game_job(job).record)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server handles Ctrl-C
    sys.setswitchinterval(0.001)
    handler = RequestHandler(os.fdopen(os.dup(1), "wb"))
    os.dup2(2, 1)  # keeps what an agent or its solver prints out of the response stream
    executor, stdin = ThreadPoolExecutor(MAX_THREADS), sys.stdin.buffer
    while prefix := stdin.read(LENGTH_PREFIX.size):
        (size,) = LENGTH_PREFIX.unpack(prefix)
        executor.submit(handler.handle_call, msgspec.msgpack.decode(stdin.read(size), type=Call))
    os._exit(0)  # the server has exited, so running agents are not waited for


if __name__ == "__main__":
    main()
