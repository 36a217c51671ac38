import pytest
from msgspec.structs import replace

from bidhall.errors import AgentError, BidhallError, RecordError
from bidhall_games import play, verify
from tests.lab.example_game import haggle_installed  # noqa: F401


@pytest.fixture
def yielder():
    from haggle.starter import Yielder

    return Yielder


def test_instances_classes_names_and_fillers_give_same_record(yielder):
    record = play("haggle", [yielder(), yielder])
    repeated_record = play("haggle", ["yielder"], record.seed, seats=2)
    assert not record.list_differences(repeated_record)
    assert (record.names, repeated_record.names) == (["Yielder"] * 2, ["yielder"] * 2)
    assert play("haggle", [yielder] * 2).seed != record.seed


def test_agent_receives_refusals_and_result(yielder, caplog):
    class InvalidActionAgent(yielder):
        def act(self, turn):
            return None

        def finish(self, result):
            self.result = result

    agent = InvalidActionAgent()
    record = play("haggle", [yielder, agent], rules={"rounds": 2})
    assert caplog.messages == [f"InvalidActionAgent: {record.faults[0].message}"]
    assert agent.result.scores == (0, 0)


def test_agent_exception_propagates_with_seat_and_seed(yielder):
    class RaisingAgent(yielder):
        def act(self, turn):
            raise KeyError("oops")

    with pytest.raises(KeyError, match=r"seat 1 \(RaisingAgent\), round 1, with seed 9"):
        play("haggle", [yielder, RaisingAgent], 9)


def test_invalid_agent_list_is_rejected(yielder):
    with pytest.raises(AgentError, match="one instance cannot hold two seats"):
        play("haggle", [yielder()] * 2)
    for agents, seats, expected_message in [
        ("yielder", None, "give a list of agents"),
        ([yielder], None, "pass seats=2"),
        ([yielder] * 3, 2, "3 agents do not fit in 2 seats"),
    ]:
        with pytest.raises(BidhallError, match=expected_message):
            play("haggle", agents, seats=seats)


def test_verify_reports_modified_fields():
    record = play("haggle", ["yielder"] * 2, 1)
    actions = record.raw_actions
    assert verify(record) == []
    assert verify(replace(record, scores=record.scores[::-1])) == ["scores"]
    assert "instance" in verify(replace(record, seed_text="2"))
    for forged in (actions[:-1], actions + actions, actions[1:], [{"0": {"type": "bribe"}}]):
        assert verify(replace(record, raw_actions=forged)) == ["actions"]
    with pytest.raises(RecordError, match="only that version can play it again"):
        verify(replace(record, engine=0))
