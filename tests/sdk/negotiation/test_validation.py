import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bidhall.errors import ActionError
from bidhall.negotiation import MESSAGES, Accept, Offer, Turn, WalkAway
from tests.games.negotiation.support import RENTAL_SCENARIO, create_setups

SETUP = create_setups(scenario=RENTAL_SCENARIO)[0]
FIRST_TURN = Turn(round=0, time=0.0, offers_left=10, offer=None)


@pytest.mark.parametrize(
    "outcome",
    [
        ("fair", "no"),
        ["fair", "no"],
        {"pets": "no", "rent": "fair"},
        np.array(["fair", "no"]),
        tuple(np.array(["fair", "no"])),
    ],
)
def test_every_outcome_form_is_normalized_to_tuple_of_str(outcome):
    checked = MESSAGES.check(Offer(outcome), SETUP, FIRST_TURN)
    assert checked == Offer(("fair", "no"))
    assert set(map(type, checked.outcome)) == {str}


@pytest.mark.parametrize(
    ("action", "field", "message"),
    [
        (Offer(("fiar", "no")), "rent", "there is no value 'fiar'; did you mean 'fair'"),
        (Offer(("no", "fair")), "rent", "there is no value 'no'"),
        (Offer(("fair", 1)), "pets", "the value is 1, not a string such as 'yes'"),
        (Offer(("fair", ["no"])), "pets", "not a string"),
        (Offer(("fair",)), None, "1 values for 2 issues"),
        (Offer(("fair", "no", "no")), None, "3 values for 2 issues"),
        (Offer({"rent": "fair"}), "pets", "no value for this issue"),
        (Offer({"rent": "fair", "pet": "no"}), None, "no issue 'pet'; did you mean 'pets'"),
        (Offer(None), None, "the offer is None"),
        (Accept(), None, "no offer to accept"),
        (WalkAway, None, r"write WalkAway\(\)"),
        (("fair", "no"), None, r"not Offer\(outcome\)"),
    ],
)
def test_action_error_names_cause_and_issue(action, field, message):
    with pytest.raises(ActionError, match=message) as caught:
        MESSAGES.check(action, SETUP, FIRST_TURN)
    assert caught.value.field == field


NAMES = st.sampled_from(["rent", "pets", "fair", "no"])
ARBITRARY_VALUES = st.recursive(
    NAMES | st.none() | st.floats(),
    lambda inner: st.lists(inner, max_size=3) | st.tuples(inner, inner) | st.dictionaries(NAMES, inner),
    max_leaves=4,
)


@given(ARBITRARY_VALUES)
def test_arbitrary_offer_is_rejected_or_valid(outcome):
    try:
        checked = MESSAGES.check(Offer(outcome), SETUP, FIRST_TURN)
    except ActionError:
        return
    assert checked.outcome in set(SETUP.outcomes())


@pytest.mark.parametrize(
    ("text", "action"),
    [
        (b'{"type": "offer", "outcome": ["low", "yes"]}', Offer(("low", "yes"))),
        (b'{"type": "offer", "outcome": {"pets": "yes", "rent": "low"}}', Offer(("low", "yes"))),
        (b'{"type": "accept"}', Accept()),
        (b'{"type": "walk away"}', WalkAway()),
    ],
)
def test_json_actions_decode(text, action):
    assert MESSAGES.check(MESSAGES.decode_action(text), SETUP, Turn(0, 0.1, 9, ("low", "no"))) == action


def test_setup_computes_utilities_and_stays_picklable():
    assert list(map(SETUP.utility, SETUP.outcomes())) == pytest.approx([1, 0.6, 0.7, 0.3, 0.4, 0])
    assert pickle.loads(pickle.dumps(SETUP)).utility(("fair", "no")) == 0.3
