"""Compare the rounds per CPU second of local play with NegMAS's, on the same scenarios and strategies.

python -m benchmarks.negotiation_speed [--games 90]

bidhall's time includes generating the scenario and building the record. A round is a turn for each side.
"""

import argparse
from itertools import product
from time import process_time

from negmas.sao import AspirationNegotiator

from benchmarks.negotiation_negmas import create_mechanism
from bidhall_games import Seating, get_game_type, play

EXPONENTS = {"boulware": 0.2, "linear": 1.0, "conceder": 2.0}
SIDES = ["first", "second"]
SETTINGS = {
    "default": {},
    "100 rounds": {"rounds": 100},
    "small": {"issues": [3, 4], "outcomes": [20, 100]},
    "large": {"outcomes": [50_000, 100_000]},
}


def time_game(pair, seed, rules):
    """Return each platform's round count and CPU seconds for one game, and whether their deals are equal."""
    start_time = process_time()
    record = play("negotiation", pair, seed, rules, roles=SIDES)
    seconds = process_time() - start_time

    game_type = get_game_type("negotiation")
    game = game_type.new_game(game_type.parse_rules(rules, 2), Seating(seed, pair, SIDES))
    setups = [game.setup(0), game.setup(1)]
    start_time = process_time()
    negotiators = [AspirationNegotiator(aspiration_type=1 / EXPONENTS[name]) for name in pair]
    state = create_mechanism(negotiators, setups).run()
    negmas_seconds = process_time() - start_time
    is_same_deal = (
        bool(state.agreement) and [setup.utility(state.agreement) for setup in setups] == record.scores
    )
    return record.figures[0]["rounds"], seconds, state.step, negmas_seconds, is_same_deal


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=90)
    default_game_count = parser.parse_args().games
    time_game(["linear", "linear"], 0, {})  # keeps import time out of the measurements
    pairs = list(product(EXPONENTS, repeat=2))
    print("rules        games   bidhall    NegMAS   ratio   mean rounds  same deal")
    for name, rules in SETTINGS.items():
        game_count = default_game_count if name == "default" else len(pairs)
        games = [time_game(list(pairs[seed % len(pairs)]), seed, rules) for seed in range(game_count)]
        rounds, seconds, negmas_rounds, negmas_seconds, same_deal_count = map(sum, zip(*games, strict=True))
        rate, negmas_rate = rounds / seconds, negmas_rounds / negmas_seconds
        mean_rounds = f"{rounds / game_count:.0f}, {negmas_rounds / game_count:.0f}"
        print(
            f"{name:12}{game_count:6}{rate:10,.0f}{negmas_rate:10,.0f}{rate / negmas_rate:7.1f}x"
            f"{mean_rounds:>14}{same_deal_count:11.0f}"
        )


if __name__ == "__main__":
    main()
