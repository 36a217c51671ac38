"""Agents and instances for the ad-auctions tests."""

import random

from bidhall.ad_auctions import ADS, QUERIES, Agent, Bid, BidBundle


class ScriptedAgent(Agent):
    """Returns `script(day)` as its action, and records every message that it receives."""

    def __init__(self, script):
        self.script, self.turns, self.reports = script, [], []

    def start(self, setup):
        self.setup = setup

    def act(self, turn):
        self.turns.append(turn)
        self.reports += [turn.report] if turn.report else []
        return self.script(turn.day)

    def finish(self, result):
        self.result = result
        self.reports += result.reports


def create_constant_agent(bid, query="*:*", limit=None):
    return ScriptedAgent(lambda day: BidBundle({query: bid}, limit))


def create_random_agent(seed, max_limit=400):
    """Return an agent that draws every bid, ad and limit again each day.

    `max_limit` bounds a query's limit.
    """
    rng = random.Random(seed)
    return ScriptedAgent(
        lambda day: BidBundle(
            {
                query: Bid(rng.uniform(0.6, 3), rng.choice(ADS), rng.uniform(0, max_limit))
                for query in QUERIES
            },
            rng.uniform(3 * max_limit, 9 * max_limit),
        )
    )


def create_unweighted_rules(seat_count, promoted_slots=0, **settings):
    """Return rules under which a score equals its bid, and the reserves are 0.5 and 2."""
    instance = {
        "squashing": 0,
        "promoted_slots": promoted_slots,
        "regular_reserve": [0.5] * 3,
        "promoted_reserve": [2] * 3,
        "advertisers": [{"capacity": 450}] * seat_count,
    }
    return {"days": 4, "instance": instance} | settings
