from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from bidhall import load_agent
from bidhall.memory import DiskMemory, Memory


@pytest.fixture(params=["in memory", "on disk"])
def memory(request, tmp_path):
    return Memory() if request.param == "in memory" else DiskMemory(tmp_path / "new" / "notes.sqlite")


def test_recall_returns_copies_by_topic_in_insertion_order(memory):
    note = {"offers": [1]}
    memory.remember("Ünïcode 队'; --", note)
    note["offers"].append(2)
    memory.remember("Ünïcode 队'; --", np.arange(2))
    memory.recall("Ünïcode 队'; --")[0].clear()
    assert memory.recall("Ünïcode 队'; --") == [{"offers": [1]}, [0, 1]]
    assert memory.recall("unknown topic") == []


def test_non_json_note_is_rejected(memory):
    with pytest.raises(TypeError, match="not object"):
        memory.remember("topic", object())
    assert memory.recall("topic") == []


def test_concurrent_writers_lose_no_note(tmp_path):
    path = tmp_path / "notes.sqlite"
    assert DiskMemory(path).recall("rival") == [] and not path.exists()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: DiskMemory(path).remember("rival", number), range(20)))
    assert sorted(DiskMemory(path).recall("rival")) == list(range(20))


def test_new_agent_has_empty_memory():
    factory = load_agent("ad-auctions", "baseline")
    agent = factory()
    agent.memory.remember("rival", 1)
    assert (agent.memory.recall("rival"), factory().memory.recall("rival")) == ([1], [])
