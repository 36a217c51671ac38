"""Validation and comparison of user-chosen names, such as team names."""

import re
import unicodedata

from bidhall.errors import BidhallError, brief

MAX_NAME_LENGTH = 80

# Control characters, lone surrogates and bidirectional overrides.
_FORBIDDEN_CHARACTERS = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")
# Invisible characters outside Unicode's category Cf: variation selectors, fillers and blanks.
_INVISIBLE_CHARACTERS = re.compile("[\u034f\u115f\u1160\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]")


class InvalidNameError(BidhallError, ValueError):
    """A name is empty, too long or unsafe to display."""


def clean_name(text: str, max_length: int = MAX_NAME_LENGTH) -> str:
    """Return `text` in NFC, trimmed and with single spaces. Raise `InvalidNameError` if it is not a name."""
    name = " ".join(text.split())
    # NFC shortens text by at most a factor of 4, and is slow on long runs of combining marks.
    if len(name) <= 4 * max_length:
        name = unicodedata.normalize("NFC", name)
    if len(name) > max_length:
        raise InvalidNameError(f"the name {brief(name)} has {len(name)} characters; the most is {max_length}")
    if match := _FORBIDDEN_CHARACTERS.search(name):
        raise InvalidNameError(f"the name {brief(name)} holds the control character U+{ord(match[0]):04X}")
    if not get_name_key(name):
        raise InvalidNameError("a name cannot be empty")
    return name


def get_name_key(text: str) -> str:
    """Return a key that is equal for names that differ only in case, spacing, width or invisible text."""
    characters = _INVISIBLE_CHARACTERS.sub("", text)
    visible = "".join(character for character in characters if unicodedata.category(character) != "Cf")
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKD", visible).casefold())
    return " ".join(folded.split())
