import numpy as np
import pytest

from bidhall.errors import ActionError
from bidhall.pacing import MESSAGES, Bid, Report, compute_jump


def validate_action(action):
    return MESSAGES.check(action, None, None)


@pytest.mark.parametrize(
    ("action", "field", "message"),
    [
        (None, None, "the action is None, not a Bid"),
        (9000.0, None, "the action is 9000.0, not a Bid"),
        ({"amount": 1}, None, "not a Bid"),
        (Bid(np.float64("nan")), "amount", "the bid is NaN"),
        (Bid(float("inf")), "amount", "the bid is infinite"),
        (Bid(1e308), "amount", "above 1e"),
        (Bid(-1), "amount", "the bid is -1, below 0"),
        (Bid("1.5"), "amount", "not a number"),
        (Bid(1, None), "rate", "the pacing rate is None"),
        (Bid(1, 50), "rate", "the pacing rate is 50, above 1"),
    ],
)
def test_error_names_field_and_cause(action, field, message):
    with pytest.raises(ActionError, match=message) as caught:
        validate_action(action)
    assert caught.value.field == field


def test_numpy_numbers_become_plain_floats():
    bid = validate_action(Bid(np.int64(9000), np.float32(0.5)))
    assert bid == Bid(9000.0, 0.5)
    assert type(bid.amount) is type(bid.rate) is float


def test_json_rate_is_optional_but_not_null_or_misspelled():
    assert MESSAGES.decode_action(b'{"amount": 9000}') == Bid(9000.0, 1.0)
    for payload in (b'{"amount": 1, "rate": null}', b'{"amount": 1, "rates": 0.5}'):
        with pytest.raises(ActionError, match="rate"):
            MESSAGES.decode_action(payload)


def test_jump_is_symmetric_and_zero_for_first_bid():
    assert (
        compute_jump(80, 100),
        compute_jump(100, 80),
        compute_jump(100, 0),
        compute_jump(0, 100),
        compute_jump(0, 0),
    ) == (0.2, 0.2, 1, 0, 0)


def test_cost_per_click_is_none_without_clicks():
    assert Report(9, 2, 1.5, 30.0).cost_per_click == 15
    assert Report(9, 0, 1.5, 30.0).cost_per_click is None
