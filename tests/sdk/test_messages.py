import re
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bidhall.errors import ActionError
from bidhall.messages import number
from bidhall.plugins import get_messages
from tests.lab.example_game import haggle_installed  # noqa: F401


@pytest.mark.parametrize("value", [2, 2.0, np.float32(2), np.int64(2), Fraction(2)], ids=repr)
def test_real_number_is_converted_to_float(value):
    checked = number(value, "the bid", 0, 10)
    assert checked == 2 and type(checked) is float


@pytest.mark.parametrize(
    ("value", "expected_message"),
    [
        (np.float64("nan"), "is NaN (0/0?)"),
        (float("inf"), "is infinite"),
        pytest.param(10**400, "is infinite", id="huge"),
        (-1, "is -1, below 0"),
        (1e308, "is 1e+308, above 10"),
        ("1.5", "is '1.5', not a number"),
        (None, "is None, not a number"),
        (True, "is True, not a number"),
        (np.ones(500), "..., not a number"),
    ],
)
def test_invalid_number_error_names_field_and_cause(value, expected_message):
    with pytest.raises(ActionError, match=re.escape(expected_message)) as caught:
        number(value, "the bid", 0, 10, "flat:tv")
    assert caught.value.field == "flat:tv" and len(str(caught.value)) < 80


@given(st.floats() | st.integers() | st.text())
def test_accepted_number_is_within_bounds(value):
    try:
        assert 0 <= number(value, "it", 0, 10) <= 10
    except ActionError:
        assert isinstance(value, str) or not 0 <= value <= 10


def test_fault_message_uses_turn_name_and_consequence():
    messages = get_messages("haggle")
    assert (
        messages.format_fault(3, "it is NaN", "price")
        == "round 3, price: it is NaN; the round passes without an offer"
    )
    assert messages.format_fault(3, "no answer").startswith("round 3: no answer;")


def test_action_is_decoded_by_tag():
    messages = get_messages("haggle")
    assert messages.decode_action(b'{"type": "offer", "price": 5}').price == 5
    with pytest.raises(ActionError, match="price"):
        messages.decode_action(b'{"type": "offer", "price": null}')
