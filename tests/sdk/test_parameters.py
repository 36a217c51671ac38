import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bidhall import load_agent, parameter
from bidhall.ad_auctions import Agent
from bidhall.errors import AgentError
from bidhall.parameters import get_parameters


class TunableAgent(Agent):
    share = parameter(0.3, 0.0, 1.0)
    widened = parameter(1, 0.5, 2)
    days = parameter(3, 1, 10)
    style = parameter("calm", choices=["calm", "bold"])
    verbose = False
    table = (1, 2)
    _private = 1

    def act(self, turn): ...


def test_parameters_are_converted_to_default_types():
    agent = TunableAgent(share="1", days=np.int64(4), verbose="true")
    values = [agent.share, agent.widened, agent.days, agent.style, agent.verbose]
    assert values == [1, 1, 4, "calm", True]
    assert list(map(type, values)) == [float, float, int, str, bool]
    assert TunableAgent().share == 0.3
    assert list(get_parameters(TunableAgent)) == ["share", "widened", "days", "style", "verbose"]


def test_subclass_overrides_default_and_inherits_range():
    class OverridingAgent(TunableAgent):
        share = 0.8

    share = get_parameters(OverridingAgent)["share"]
    assert (share.default, share.low, share.high) == (0.8, 0, 1)


def test_custom_init_sees_overridden_values():
    class CustomInitAgent(TunableAgent):
        def __init__(self, scale=2.0):
            self.product = scale * self.share

    assert load_agent(None, CustomInitAgent).copy_with_values({"scale": "3", "share": 0.5})().product == 1.5


@given(st.floats(0, 1))
def test_float_round_trips_through_text(share):
    assert TunableAgent(share=repr(share)).share == share


@pytest.mark.parametrize(
    ("values", "expected_message"),
    [
        ({"share": 1.5}, "share must be from 0 to 1, not 1.5"),
        ({"share": "nan"}, "share must be from 0 to 1, not nan"),
        ({"share": "high"}, "share takes a number, not 'high'"),
        ({"days": 2.5}, "days takes a whole number"),
        ({"verbose": "maybe"}, "verbose takes true or false"),
        ({"style": "bald"}, "did you mean 'bold'"),
        ({"table": 1}, "has no parameter 'table'"),
    ],
)
def test_invalid_value_error_names_cause(values, expected_message):
    with pytest.raises(AgentError, match=expected_message):
        TunableAgent(**values)
