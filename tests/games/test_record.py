import gzip
import json

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from msgspec.structs import replace

from bidhall.errors import RecordError
from bidhall_games import Record, list_game_names, play
from bidhall_games.record import FORMAT
from tests.games.record_fuzzer import run_fuzzer
from tests.lab.example_game import haggle_installed  # noqa: F401


@pytest.fixture(scope="module")
def record():
    return play("haggle", ["yielder"] * 2, seed=2**127 + 1)


def test_record_round_trips_through_file_and_json(record, tmp_path):
    record.save(tmp_path / "game.bidhall")
    loaded = Record.load(tmp_path / "game.bidhall")
    assert (loaded.seed, loaded.players, loaded.list_differences(record)) == (2**127 + 1, record.players, [])
    decoded = json.loads(record.to_json())
    assert decoded["seed"] == str(2**127 + 1) and decoded["seconds"][0][1] is None


@given(
    arrays.arrays(
        st.sampled_from(["?", "u1", "<i4", ">i8", "<f4", "<f8"]), arrays.array_shapes(min_dims=0, min_side=0)
    )
)
def test_numeric_array_round_trips(record, array):
    loaded = Record.from_bytes(replace(record, history={"a": array.T}).to_bytes()).history["a"]
    np.testing.assert_array_equal(loaded, array.T, strict=True)


def test_list_differences_names_fields_and_ignores_players_and_timings(record):
    assert not record.list_differences(
        replace(record, players=record.players[::-1], seconds=record.seconds + 1)
    )
    changed = replace(record, scores=[0.0, 0.0], history=record.history | {"price": 0})
    assert record.list_differences(changed) == ["scores", "history.price"]


@pytest.mark.parametrize("game", list_game_names())
def test_corrupted_record_loads_or_raises_record_error(game):
    outcomes = run_fuzzer(game, range(60))
    assert outcomes["rejected"] and outcomes["loaded"]


def test_invalid_data_error_names_cause(record):
    newer = gzip.compress(msgspec.msgpack.encode({"format": FORMAT + 1}))
    for data, expected_message in [
        (b"", "not a bidhall"),
        (record.to_bytes()[:-20], "damaged"),
        (newer, "upgrade"),
    ]:
        with pytest.raises(RecordError, match=expected_message):
            Record.from_bytes(data)


def test_compression_ratio_limit_rejects_bomb_but_not_saved_record(record):
    written = replace(record, history={"zeros": np.zeros(2**20)}).to_bytes()
    assert len(Record.from_bytes(written).history["zeros"]) == 2**20
    with pytest.raises(RecordError, match="unpacks to more than 4 MiB"):
        Record.from_bytes(gzip.compress(gzip.decompress(written)))
