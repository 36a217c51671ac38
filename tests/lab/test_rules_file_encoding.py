from pathlib import Path

import pytest

from bidhall_lab import Arena


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("filename", "text"),
    [
        ("rules.toml", "# règles\r\nauctions = 50\r\n"),
        ("rules.json", '{"name": "Enchères", "rules": {"auctions": 50}}'),
        ("competition.toml", 'name = "Enchères"\ngame = "pacing"\n[rules]\nauctions = 50\n'),
    ],
)
def test_rules_file_is_decoded(filename, text, encoding):
    Path(filename).write_bytes(text.encode(encoding))
    assert Arena.from_files(filename, game="pacing").rules == {"auctions": 50}
