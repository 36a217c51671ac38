import math

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bidhall.ad_auctions import ADS, MESSAGES, QUERIES, Bid, BidBundle
from bidhall.errors import ActionError


def validate_action(action):
    return MESSAGES.check(action, None, None)


def validate_json(text):
    return validate_action(MESSAGES.decode_action(msgspec.Raw(text)))


def get_error_message(validate, action):
    with pytest.raises(ActionError) as caught:
        validate(action)
    return MESSAGES.format_fault(3, str(caught.value), caught.value.field)


def create_bundle(bid):
    return BidBundle({"*:*": Bid(1.0), "flat:tv": bid})


def create_bundle_json(bid):
    return '{"bids": {"*:*": {"amount": 1}, "flat:tv": ' + bid + "}}"


def test_error_names_day_query_cause_and_consequence():
    assert get_error_message(validate_action, create_bundle(Bid(np.float64("nan")))) == (
        "day 3, flat:tv: the bid is NaN (0/0?); yesterday's bundle stays in force"
    )


@pytest.mark.parametrize(
    ("action", "text", "cause"),
    [
        (create_bundle(Bid(math.nan)), create_bundle_json('{"amount": null}'), "flat:tv: the bid is NaN"),
        (create_bundle(Bid(math.inf)), create_bundle_json('{"amount": 1e999}'), "the bid is infinite"),
        (create_bundle(Bid(-1.0)), create_bundle_json('{"amount": -1}'), "the bid is -1, below 0"),
        (create_bundle(Bid(1e308)), create_bundle_json('{"amount": 1e308}'), "the bid is 1e+308, above"),
        (
            create_bundle(Bid("1.5")),
            create_bundle_json('{"amount": "1.5"}'),
            "the bid is '1.5', not a number",
        ),
        (create_bundle(Bid(True)), create_bundle_json('{"amount": true}'), "the bid is True, not a number"),
        (
            create_bundle(Bid(1.0, "flat:tb")),
            create_bundle_json('{"amount": 1, "ad": "flat:tb"}'),
            "did you mean 'flat:tv'?",
        ),
        (create_bundle(Bid(1.0, None)), create_bundle_json('{"amount": 1, "ad": null}'), "the ad is None"),
        (create_bundle(Bid(1.0, [])), create_bundle_json('{"amount": 1, "ad": []}'), "the ad is []"),
        (
            create_bundle(Bid(1.0, limit=math.nan)),
            create_bundle_json('{"amount": 1, "limit": null}'),
            "the limit is NaN",
        ),
        (
            create_bundle(Bid(1.0, limit=-5.0)),
            create_bundle_json('{"amount": 1, "limit": -5}'),
            "for no limit, leave the field out",
        ),
        (create_bundle(1.5), create_bundle_json("1.5"), "flat:tv: the entry is 1.5, not a Bid"),
        (BidBundle({}, math.nan), '{"bids": {}, "limit": null}', "day 3: the total limit is NaN"),
        (BidBundle({"flat": Bid(1.0)}), '{"bids": {"flat": {"amount": 1}}}', "did you mean 'flat:*'?"),
        (BidBundle([]), '{"bids": []}', "the bids are [], not a dict"),
        (None, "null", "the action is None"),
    ],
)
def test_python_and_json_bundles_give_same_error(action, text, cause):
    assert cause in get_error_message(validate_action, action)
    assert get_error_message(validate_json, text) == get_error_message(validate_action, action)


@pytest.mark.parametrize(
    ("validate", "action", "cause"),
    [
        (validate_action, create_bundle(Bid(None)), "the bid is None, not a number"),
        (validate_action, {"*:*": Bid(1.0)}, "not a BidBundle"),
        (
            validate_json,
            create_bundle_json('{"amount": 1, "limt": 5}'),
            "flat:tv: a Bid has no field 'limt'; did you mean",
        ),
        (validate_json, create_bundle_json("{}"), "needs the field 'amount'"),
        (validate_json, '{"*:*": {"amount": 1}}', "a BidBundle has no field '*:*'"),
        (validate_json, '{"bids": {', "not valid JSON"),
        (validate_json, b'{"bids": {"\xff": {"amount": 1}}}', "not valid JSON"),
        pytest.param(validate_json, "[" * 100_000, "not valid JSON", id="deep"),
    ],
)
def test_malformed_action_error_names_cause(validate, action, cause):
    assert cause in get_error_message(validate, action)


def test_numpy_values_are_converted_to_builtins():
    bundle = BidBundle({np.str_("*:*"): Bid(np.float32(0.5), np.str_("pg:tv"), np.int64(7))}, np.int64(9))
    assert msgspec.json.encode(validate_action(bundle)) == (
        b'{"bids":{"*:*":{"amount":0.5,"ad":"pg:tv","limit":7.0}},"limit":9.0}'
    )


def test_validated_bundle_is_independent_copy():
    bids = {"*:*": Bid(1.0)}
    checked = validate_action(BidBundle(bids))
    bids["*:*"] = Bid(math.nan)
    assert checked == BidBundle({"*:*": Bid(1.0)})


limits = st.none() | st.floats(0, 1e9)
bids = st.builds(Bid, st.floats(0, 1e6) | st.integers(0, 9), st.sampled_from(ADS), limits)


@given(st.builds(BidBundle, st.dictionaries(st.sampled_from(QUERIES), bids), limits))
def test_valid_bundle_round_trips_through_json(bundle):
    text = msgspec.json.encode(validate_action(bundle))
    assert b"null" not in text
    assert validate_json(text) == bundle


keys = st.sampled_from(["bids", "limit", "amount", "ad", "*:*", "x"])
leaves = st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["generic", ""])


@given(
    st.recursive(
        leaves, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner), max_leaves=6
    )
)
def test_arbitrary_json_is_valid_or_raises_action_error(value):
    for sent in (value, {"bids": value}, {"bids": {"*:*": value}}):
        try:
            bundle = validate_json(msgspec.json.encode(sent))
        except ActionError:
            continue
        assert validate_action(bundle) == bundle
