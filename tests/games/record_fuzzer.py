"""A fuzzer that corrupts records, loads them, and runs every operation on those that load.

For a long run with memory and time limits (on Linux): python -m tests.games.record_fuzzer [RECORDS_PER_GAME]
"""

import faulthandler
import gzip
import math
import random
import sys
import warnings
from collections import Counter
from contextlib import suppress

import msgspec
from msgspec.msgpack import Ext

from bidhall import BidhallError
from bidhall_games import Record, get_game_type, list_game_names, play, verify
from bidhall_games.replay import Replay

SHORT_GAME_RULES = {
    "ad-auctions": {"days": 3},
    "auction-design": {"rounds": 2, "samples": [10]},
    "negotiation": {"rounds": 5, "outcomes": [50, 100]},
    "pacing": {"slots": 4, "auctions": 500},
    "winner-determination": {"rounds": 2, "goods": 8, "bids": 10},
}
UNEXPECTED_VALUES = [
    None,
    True,
    -1,
    0,
    7,
    10**9,
    2**63,
    -1e308,
    math.nan,
    math.inf,
    "",
    "9" * 5000,
    b"\0",
    [],
    [[]],
    {},
    {1: 2},
]
SHAPES = [[], [0], [1], [-1], [1, -1], [-1, 1], [10**9, 0], [10**6, 16, 0], [2**62]]
DTYPES = ["|b1", "|i1", "<u8", "<f2", "<f8", "<c16", "<U1", "O", "V0", "i4,i4", "(9,)i8", "(", ""]


def iter_locations(value):
    """Yield (container, key) for every element nested in `value`, but only the first three of a list."""
    keys = list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else []
    for key in keys if isinstance(value, dict) else keys[:3]:
        yield value, key
        yield from iter_locations(value[key])


def mutate_record(encoded, rng):
    """Return the `encoded` record's file, with changed bytes or one element deleted, doubled or replaced."""
    if rng.random() < 0.2:
        changed = bytearray(encoded)
        for _ in range(rng.randint(1, 3)):
            changed[rng.randrange(len(changed))] = rng.randrange(256)
        return gzip.compress(changed, 1)
    decoded = msgspec.msgpack.decode(encoded)
    part = rng.choice(
        [{"all": decoded}, decoded["history"], decoded["instance"] or decoded, decoded["rules"]]
    )
    container, key = rng.choice(list(iter_locations(part)))
    if isinstance(original := container[key], Ext) and rng.random() < 0.8:
        dtype, shape, data = msgspec.msgpack.decode(original.data)
        arrays = [
            (rng.choice(DTYPES), shape, data),
            (dtype, rng.choice(SHAPES), rng.choice([data, b""])),
            (dtype, shape, rng.randbytes(len(data))),
        ]
        container[key] = Ext(original.code, msgspec.msgpack.encode(rng.choice(arrays)))
    elif rng.random() < 0.2:
        del container[key]
    else:
        container[key] = (
            original * 2
            if isinstance(original, list) and rng.random() < 0.5
            else rng.choice(UNEXPECTED_VALUES)
        )
    return gzip.compress(msgspec.msgpack.encode(decoded), 1)


def run_record_operations(record):
    repr(record)
    with suppress(BidhallError):
        record.to_json()
    with suppress(BidhallError):
        verify(record)
    with suppress(BidhallError):
        for table in Replay.from_record(record, 0).tables.values():
            table.to_lists()


def run_fuzzer(game, seeds):
    """Count the corrupted records of `game` that load and that are rejected. Other exceptions propagate."""
    seats = max(2, get_game_type(game).seat_range.start)
    record = play(game, ["starter"] * seats, 1, SHORT_GAME_RULES.get(game))
    record.seconds *= 0  # timings vary, and each seed must give the same mutation
    encoded, outcomes = gzip.decompress(record.to_bytes()), Counter()
    for seed in seeds:
        try:
            with warnings.catch_warnings(action="ignore"):
                run_record_operations(Record.from_bytes(mutate_record(encoded, random.Random(seed))))
            outcomes["loaded"] += 1
        except BidhallError:
            outcomes["rejected"] += 1
        except Exception as error:
            error.add_note(f"This was {game}, corrupted with seed {seed}.")
            raise
    return outcomes


def iter_with_timeout(seeds, seconds):
    for seed in seeds:
        faulthandler.dump_traceback_later(seconds, exit=True)
        yield seed
    faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    import resource

    resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
    record_count = int(sys.argv[1]) if sys.argv[1:] else 2000
    for name in list_game_names():
        print(name, dict(run_fuzzer(name, iter_with_timeout(range(record_count), 5))), flush=True)
