"""Decoding of the text files that users supply."""

import math

from charset_normalizer import from_bytes

from bidhall.errors import RulesError

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""The supported encodings, in order of preference. UTF-16 requires a byte-order mark."""


def decode_text(data: bytes, name: str = "the file") -> str:
    """Return `data`, which is UTF-8, UTF-16 or Windows-1252, as text without a byte-order mark.

    Raises `RulesError` for binary data. Its message refers to the file as `name`.
    """
    # The library's plausibility scores misjudge short lists of names: they reject valid Windows-1252, and
    # rank it above valid UTF-8. So no candidate is rejected by its score, and `ENCODINGS` ranks them.
    matches = from_bytes(data, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    match = min(matches, key=lambda match: ENCODINGS.index(match.encoding), default=None)
    if match is None or "\0" in (text := str(match)):
        raise RulesError(
            f"{name} is not text in UTF-8, Windows-1252 or UTF-16 with a byte-order mark; save it as UTF-8"
        )
    return text
