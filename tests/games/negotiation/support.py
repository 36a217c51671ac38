"""A small scenario with easily verified utilities, and a scripted agent."""

from bidhall.negotiation import Agent
from bidhall_games import Seating, get_game_type, play

GAME_TYPE = get_game_type("negotiation")
SIDES = ["first", "second"]
RENTAL_SCENARIO = {
    "issues": [
        {"name": "rent", "values": ["low", "fair", "high"]},
        {"name": "pets", "values": ["yes", "no"]},
    ],
    "profiles": [
        {"weights": [0.6, 0.4], "utilities": [[1, 0.5, 0], [1, 0]], "reservation": 0.25},
        {"weights": [0.9, 0.1], "utilities": [[0, 0.6, 1], [0, 1]], "reservation": 0.125},
    ],
}


class ScriptedNegotiator(Agent):
    """Returns `actions` in order, and then repeats the last one."""

    def __init__(self, *actions):
        self.actions, self.turns, self.refusals = actions, [], []

    def start(self, setup):
        self.setup = setup

    def act(self, turn):
        self.turns.append(turn)
        return self.actions[min(turn.round, len(self.actions) - 1)]

    def refused(self, message):
        self.refusals.append(message)

    def finish(self, result):
        self.result = result


def play_negotiation(first, second, seed=0, **rules):
    return play("negotiation", [first, second], seed, rules, roles=SIDES)


def create_setups(seed=0, **rules):
    """Return the `Setup` messages of the sides `first` and `second`."""
    game = GAME_TYPE.new_game(GAME_TYPE.parse_rules(rules, 2), Seating(seed, SIDES, SIDES))
    return game.setup(0), game.setup(1)
