"""Many agents in one process, which use the wire protocol directly and measure the latency of each turn."""

import asyncio
import random
import time
from collections import defaultdict

from websockets.asyncio.client import connect

from bidhall import protocol
from bidhall.ad_auctions import QUERIES, Bid, BidBundle


class LoadGenerator:
    """One agent for each of `tokens`. `draw_thinking_seconds(rng)` returns the delay before an answer.

    A turn's latency starts at its last answer, or at its deadline if an answer is missing. It ends when the
    last of its seats receives the next turn.
    """

    def __init__(self, url, tokens, draw_thinking_seconds):
        self._url, self._tokens = f"ws{url[4:]}{protocol.PATH}", tokens
        self._draw_thinking_seconds = draw_thinking_seconds
        self._due_times, self._close_times = defaultdict(float), defaultdict(float)
        self.timely_answers, self.refused_answers = set(), set()
        """Sets of (agent index, game id, turn)."""

    async def play_games(self, game_count):
        """Play until every agent has finished `game_count` games."""
        await asyncio.gather(
            *(self._run_agent(index, token, game_count) for index, token in enumerate(self._tokens))
        )

    def get_latencies(self):
        """Return the latency of each closed turn in seconds, in ascending order."""
        closed_turns = self._due_times.keys() & self._close_times.keys()
        return sorted(self._close_times[turn] - self._due_times[turn] for turn in closed_turns)

    async def _run_agent(self, agent_index, token, game_count):
        rng, headers = random.Random(agent_index), {"Authorization": f"Bearer {token}"}
        bundle = protocol.encode_raw(
            BidBundle({query: Bid(rng.uniform(0.3, 1), limit=200.0) for query in QUERIES})
        )
        async with connect(
            self._url, additional_headers=headers, compression=None, proxy=None, open_timeout=60
        ) as socket:
            await socket.send(protocol.encode(protocol.Hello(protocol.PROTOCOL, "ad-auctions")), text=True)
            for _ in range(game_count):
                await socket.send(protocol.encode(protocol.Ready()), text=True)
                await self._play_game(agent_index, socket, rng, bundle)

    async def _play_game(self, agent_index, socket, rng, bundle):
        async with asyncio.TaskGroup() as tasks:
            while True:
                frame = protocol.server_frames.decode(await socket.recv(decode=False))
                if isinstance(frame, protocol.End | protocol.Aborted):
                    return
                if isinstance(frame, protocol.Refused):
                    self.refused_answers.add((agent_index, frame.game_id, frame.turn))
                elif isinstance(frame, protocol.Turn):
                    receive_time = self._close_times[frame.game_id, frame.turn - 1] = time.monotonic()
                    delay = self._draw_thinking_seconds(rng)
                    tasks.create_task(
                        self._send_answer(agent_index, socket, frame, delay, bundle, receive_time)
                    )

    async def _send_answer(self, agent_index, socket, turn, delay, bundle, receive_time):
        deadline, key = receive_time + turn.seconds, (turn.game_id, turn.turn)
        await asyncio.sleep(delay)
        send_time = time.monotonic()
        self._due_times[key] = max(self._due_times[key], min(send_time, deadline))
        if send_time <= deadline:
            self.timely_answers.add((agent_index, *key))
        await socket.send(protocol.encode(protocol.Action(*key, bundle)), text=True)


def get_quantile_ms(sorted_seconds, fraction):
    """Return the quantile `fraction` of `sorted_seconds`, in milliseconds."""
    return 1000 * sorted_seconds[min(len(sorted_seconds) - 1, int(fraction * len(sorted_seconds)))]


def measure_turn_latency(server, teams, game_count=12):
    """Play `game_count` games among `teams`, which answer in 10 ms, and return a summary of the latencies."""
    generator = LoadGenerator(server.url, [server.tokens[team] for team in teams], lambda rng: 0.01)
    server.start_scrimmage(*teams, games=game_count)
    asyncio.run(generator.play_games(game_count))
    latencies = generator.get_latencies()
    return f"median {get_quantile_ms(latencies, 0.5):.1f} ms, p99 {get_quantile_ms(latencies, 0.99):.1f} ms"
