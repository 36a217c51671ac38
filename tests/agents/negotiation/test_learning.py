import math
from statistics import fmean

import numpy as np
import pytest

from bidhall.memory import DiskMemory, Memory
from bidhall_agents.negotiation.learning import Learning
from bidhall_agents.negotiation.opponent_history import SLOT_COUNT, OpponentHistory, OpponentNote
from tests.games.negotiation.support import ScriptedNegotiator, play_negotiation


def play_learning_agent(opponent, memory, seed=4, **rules):
    agent = Learning()
    agent.memory = memory
    return agent, play_negotiation(agent, opponent, seed, **{"rounds": 200, "outcomes": [500, 1000], **rules})


def create_note(offered, rejected=None, utility=0.8):
    rows = (np.broadcast_to(np.array(row), SLOT_COUNT).tolist() for row in (offered, rejected))
    return OpponentNote(utility, 0.5, *rows)


def test_unknown_opponent_uses_published_threshold():
    agent, record = play_learning_agent("hardliner", Memory())
    for time in (0, 0.5, 0.9, 1):
        concession = (
            (0.95 - 0.55 * 0.95 - 0.4 * 0.95 + 0.5 * 0.15**2) * math.expm1(10.7 * time) / math.expm1(10.7)
        )
        assert agent.compute_threshold(time) == pytest.approx(0.95 - concession)
    for turn in record.tables()["turns"].where("seat", 0).rows():
        assert turn["offered_utility"] >= agent.compute_threshold(turn["time"])


def test_second_phase_offers_favor_opponent():
    def compute_gain(seed):
        tables = play_learning_agent("hardliner", Memory(), seed, outcomes=[5000, 9000])[1].tables()
        opponent_utilities = np.array(tables["turns"].where("seat", 1).columns["received_utility"])
        return opponent_utilities[40:].mean() - opponent_utilities[:40].mean()

    assert fmean(map(compute_gain, range(8))) > 0.01


def test_opponent_threshold_matches_paper_example():
    assert OpponentHistory.from_notes([create_note(0.85)]).thresholds == pytest.approx([0.7] * SLOT_COUNT)
    assert OpponentHistory.from_notes([create_note(0.85, 0.8)]).thresholds == pytest.approx(
        [0.8] * SLOT_COUNT
    )


def test_later_games_weigh_more_and_empty_slots_keep_earlier_values():
    history = OpponentHistory.from_notes(
        [create_note(0.9, utility=0.9), create_note([0.8] * 20 + [None] * 20, utility=0.5)]
    )
    assert history.thresholds[[0, 16, 23, 39]] == pytest.approx([0.74, 0.74, 0.8, 0.8])
    assert history.thresholds[16] < history.thresholds[19] < history.thresholds[23]
    assert (history.mean_utility, history.utility_deviation, history.mean_best_received) == pytest.approx(
        (0.7, 0.2, 0.5)
    )


def test_alpha_increases_with_opponent_concession_time():
    times = np.linspace(0, 1, SLOT_COUNT)
    early, late, never = (
        OpponentHistory.from_notes([create_note(1 - concession)]).alpha
        for concession in (times**0.5, times**6, 0)
    )
    assert 0 < early < late
    assert never == 10.7


def test_notes_persist_on_disk_per_opponent(tmp_path):
    first, _ = play_learning_agent("hardliner", DiskMemory(tmp_path / "notes"))
    second, _ = play_learning_agent("hardliner", DiskMemory(tmp_path / "notes"))
    other, _ = play_learning_agent("boulware", DiskMemory(tmp_path / "notes"))
    assert 0.6 <= second.compute_threshold(1) < first.compute_threshold(1) - 0.1
    assert other.compute_threshold(1) == first.compute_threshold(1)


def test_missed_turn_stores_no_note():
    memory = Memory()
    agent, _ = play_learning_agent(ScriptedNegotiator(None), memory)
    assert memory.recall(agent.topic) == []


def test_memory_improves_score_against_high_threshold_opponent():
    memory = Memory()
    with_memory = fmean(
        play_learning_agent("random,least=0.8", memory, seed)[1].scores[0] for seed in range(12)
    )
    without_memory = fmean(
        play_learning_agent("random,least=0.8", Memory(), seed)[1].scores[0] for seed in range(12)
    )
    assert with_memory > without_memory + 0.05
