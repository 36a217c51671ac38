"""Replacements for an agent's socket and for a running game, which record what they receive."""

from msgspec import Raw

from bidhall.protocol import PROTOCOL, Goodbye, Hello, Start
from bidhall.timing import Clock
from bidhall_server.course.principal import Principal
from bidhall_server.live.agent_registry import AgentKey
from bidhall_server.live.seat import RemoteSeat

GAME = "ad-auctions"
PAYLOAD = Raw(b"{}")


class FakeConnection:
    def __init__(self, team_id=1, **hello_fields):
        self.principal = Principal(f"T{team_id}", team_id=team_id)
        self.hello = Hello(PROTOCOL, GAME, **hello_fields)
        self.frames = []

    def send_frame(self, frame):
        self.frames.append(frame)

    def send_goodbye(self, reason, message):
        self.frames.append(Goodbye(reason, message))


class FakeGame:
    def __init__(self):
        self.answers, self.timer_update_count = [], 0

    def handle_answer(self, seat, frame):
        self.answers.append((seat, frame))

    def update_timer(self):
        self.timer_update_count += 1


def connect_agent(registry, team_id=1, request_count=1, *, assignment_id=None, progress=None, **hello_fields):
    """Register a `FakeConnection` that requests `request_count` games, and return its agent."""
    connection = FakeConnection(team_id, **hello_fields)
    practice_process = connection.hello.process if connection.hello.practice else None
    key = AgentKey(team_id, GAME, assignment_id, practice_process)
    agent = registry.register_connection(key, connection, progress)
    for _ in range(request_count):
        agent.request_game()
    return agent


def create_seat(agent, game_id=1, *, game=None, bank=100.0, is_ranked=False, waits_for_time_bank=False):
    """Seat `agent` in a game with a deadline of 10 s."""
    clock, game = Clock(10.0, bank), game or FakeGame()
    return RemoteSeat(
        game_id, 0, agent, clock, game, is_ranked=is_ranked, waits_for_time_bank=waits_for_time_bank
    )


def start_game(agent, game_id=1, **options):
    """Seat `agent`, send it the game's `Start` frame, and return the seat."""
    seat = create_seat(agent, game_id, **options)
    seat.send_frame(Start(game_id, "ads", None, "practice", PAYLOAD))
    return seat
