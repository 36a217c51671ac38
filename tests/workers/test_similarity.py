import pickle
from functools import cache

import numpy as np
import pytest

from bidhall.archive import pack_uploads
from bidhall.errors import RulesError
from bidhall.plugins import get_builtin_agents
from bidhall_workers.game_job import AgentSource
from bidhall_workers.sandbox import SandboxConfig, SandboxError, check_sandbox
from bidhall_workers.similarity import Fingerprint, FingerprintJob, compute_fingerprint, find_similar_pairs
from tests.conftest import skip_or_fail

CHAMPION_COPY = """
from bidhall_agents.ad_auctions.champion import Champion
class Mine(Champion): pass
"""
# Every bid is scaled, perturbed and rounded, and the ads and limits are dropped.
DISGUISE = """
import random
from bidhall.ad_auctions import Bid, BidBundle
class Disguised(Mine):
    def act(self, turn):
        bids = super().act(turn).bids.items()
        return BidBundle({q: Bid(round(b.amount * 1.1 * random.uniform(0.99, 1.01), 2)) for q, b in bids})
"""
SUBMISSION = """
from bidhall.ad_auctions import Agent, Bid, BidBundle
class Mine(Agent):
    def start(self, setup):
        self.amounts = {query: 1.0 - 0.3 * query.count("*") for query in setup.queries}
    def act(self, turn):
        for query, report in turn.report.queries.items() if turn.report else ():
            self.amounts[query] *= 1.05 if (report.position or 9) > 3 else 0.95
        return BidBundle({query: Bid(amount) for query, amount in self.amounts.items()})
"""


def run_agent(agent, game="ad-auctions", seed=1, rules=None):
    job = FingerprintJob(game, rules or {}, 8, seed, agent, SandboxConfig())
    return pickle.loads(pickle.dumps(compute_fingerprint(job)))


def run_submission(source, **options):
    archive = pack_uploads([("agent.py", source.encode())])
    return run_agent(AgentSource(archive.name, archive.data, archive.sha256), **options)


@cache
def run_builtin_agents(game):
    return {name: run_agent(AgentSource(name), game) for name in get_builtin_agents(game)}


def find_flagged(fingerprints):
    return {(first, second) for first, second, _ in find_similar_pairs(fingerprints)}


def create_fingerprint(bids):
    return Fingerprint("shared", list(np.broadcast_to(bids, (3, 60, 16)).astype(np.float32)))


def generate_bids(seed):
    return np.random.default_rng(seed).lognormal(0, 0.3, (3, 60, 16))


@pytest.fixture(scope="module")
def sandbox():
    try:
        check_sandbox(SandboxConfig())
    except SandboxError as error:
        skip_or_fail(str(error))


@pytest.mark.parametrize("game", ["ad-auctions", "pacing"])
def test_builtin_agents_are_not_flagged_but_their_copies_are(game):
    fingerprints = run_builtin_agents(game)
    assert find_flagged(fingerprints) == set()
    copies = {
        f"{name} copy": Fingerprint(original.transcripts_sha256, [bids * 1.01 for bids in original.bids])
        for name, original in fingerprints.items()
    }
    # Pacing's `fixed` has one bid a game, which is no evidence of copying.
    expected = {(name, f"{name} copy") for name in fingerprints if name != "fixed"}
    assert find_flagged(fingerprints | copies) == expected


def test_copies_of_champion_and_of_submission_are_found(sandbox):
    sources = {
        "renamed champion": CHAMPION_COPY,
        "disguised champion": CHAMPION_COPY + DISGUISE,
        "original": SUBMISSION,
        "renamed": SUBMISSION.replace("Mine", "Ours").replace("amounts", "prices"),
        "scaled": SUBMISSION.replace("Bid(amount)", "Bid(amount * 1.01)"),
        "independent": SUBMISSION.replace("(report.position or 9) > 3", "report.revenue > 3 * report.cost"),
    }
    submissions = {name: run_submission(source) for name, source in sources.items()}
    assert all((bids >= 0).all() for each in submissions.values() for bids in each.bids)
    pairs = find_similar_pairs(run_builtin_agents("ad-auctions") | submissions)
    similarities = {(first, second): similarity for first, second, similarity in pairs}
    assert set(similarities) == {
        ("champion", "renamed champion"),
        ("champion", "disguised champion"),
        ("renamed champion", "disguised champion"),
        ("original", "renamed"),
        ("original", "scaled"),
        ("renamed", "scaled"),
    }
    assert similarities["champion", "renamed champion"] == similarities["original", "scaled"] == 1


@pytest.mark.parametrize(
    "source",
    [
        "import missing_module",
        SUBMISSION.replace("def act(self, turn):", "def act(self, turn):\n        1 / 0"),
        SUBMISSION.replace("def act(self, turn):", "def act(self, turn):\n        import os; os._exit(3)"),
        SUBMISSION.replace("Bid(amount)", "Bid(-amount)"),
        SUBMISSION.replace("Bid(amount)", "Bid(0)"),
        SUBMISSION.replace("self.amounts.items()", "()"),
    ],
    ids=["import error", "exception", "exit", "invalid bids", "zero bids", "no bids"],
)
def test_agents_that_fail_or_bid_nothing_are_not_alike(sandbox, source):
    fingerprint = run_submission(source)
    assert not any((bids > 0).any() for bids in fingerprint.bids)
    assert find_similar_pairs({"a": fingerprint, "b": fingerprint}, threshold=0) == []


def test_shared_zeros_and_failures_are_not_agreement():
    first, second = generate_bids(1), generate_bids(2)
    for bids in (first, second):
        bids[:, :, 1:] = 0
        bids[:, :20] = np.nan
    fingerprints = {"first": create_fingerprint(first), "second": create_fingerprint(second)}
    assert find_flagged(fingerprints | {"copy": create_fingerprint(first)}) == {("first", "copy")}


def test_static_agents_are_flagged_only_for_same_table():
    values = generate_bids(1)[:, :1]
    tables = {
        "a": 0.3 * values,
        "other share": 0.25 * values,
        "copy": 0.303 * values,
        "one": 1.0,
        "also one": 1.0,
    }
    assert find_flagged({name: create_fingerprint(bids) for name, bids in tables.items()}) == {("a", "copy")}


def test_partial_copy_is_found_in_large_class():
    bids = {index: generate_bids(index) for index in range(400)}
    bids[399][:, :54] = bids[7][:, :54]
    bids[300] = bids[200]
    pairs = find_similar_pairs({index: create_fingerprint(each) for index, each in bids.items()})
    assert pairs == [(200, 300, 1), (7, 399, pytest.approx(0.91, abs=0.01))]
    assert find_similar_pairs({}) == []


def test_fingerprints_of_different_transcripts_are_refused():
    fingerprints = {seed: run_agent(AgentSource("starter"), seed=seed) for seed in (1, 2)}
    with pytest.raises(ValueError, match="different transcripts"):
        find_similar_pairs(fingerprints)


@pytest.mark.parametrize("game", ["winner-determination", "auction-design", "negotiation"])
def test_game_with_convergent_answers_has_no_report(game):
    with pytest.raises(RulesError, match="no similarity report"):
        run_agent(AgentSource("starter"), game)
