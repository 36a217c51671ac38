import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bidhall import load_agent
from bidhall.auction_design import MESSAGES, Turn
from bidhall_agents.auction_design import AGENTS
from bidhall_games import play
from bidhall_theory.auction_design import Exponential, Mixture, Uniform, expected_revenue, optimal_revenue

GAME = "auction-design"
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
value_strategy = st.sampled_from([0.0, 1.0, 2.0]) | st.floats(1e-9, 1e12)


def get_agent_auction(agent, samples):
    turn = Turn(0, tuple(map(tuple, np.array(samples, float).tolist())), None)
    return MESSAGES.check(load_agent(GAME, agent)().act(turn), None, turn)


def compute_revenue_share(agent, bidders, sample_count):
    rng = np.random.default_rng(0)
    auction = get_agent_auction(agent, [bidder.sample(rng, sample_count) for bidder in bidders])
    return expected_revenue(auction, bidders) / optimal_revenue(bidders)


@settings(max_examples=30)
@given(
    st.integers(1, 6).flatmap(
        lambda count: st.lists(
            st.lists(value_strategy, min_size=count, max_size=count), min_size=1, max_size=5
        )
    )
)
@example([[0.0], [0.0]])
@example([[5.0] * 200, [1e-9] * 200, [1e12] * 200])
def test_every_agent_returns_valid_auction_for_any_samples(samples):
    for agent in AGENTS:
        assert (
            get_agent_auction(agent, samples)
            .run([2 * max(bidder_samples) + 1 for bidder_samples in samples])
            .winner
            is not None
        )


@pytest.mark.parametrize(
    ("agent", "reserve"),
    [
        ("second-price", 0),
        ("single-sample", 6),
        ("empirical-reserve", 1000),
        ("guarded-reserve", 5),
        ("guarded-reserve,guard=0", 1000),
        ("empirical-myerson", 5),
        ("discretised", 5),
    ],
)
def test_method_sets_expected_reserve(agent, reserve):
    assert get_agent_auction(agent, [[6, 1, 1000, 5, 7]]).curves[0].reserve == reserve


@pytest.mark.parametrize("agent", ["empirical-myerson", "discretised", "champion"])
def test_virtual_value_methods_beat_common_reserve_on_asymmetric_bidders(agent):
    bidders = [Uniform(0, 1), Exponential(0.3), Mixture((Uniform(1, 1.1), Uniform(3, 3.1)), (0.8, 0.2))] * 2
    assert (
        compute_revenue_share(agent, bidders[1:], 3000)
        > 0.985
        > 0.9
        > compute_revenue_share("guarded-reserve", bidders[1:], 3000)
    )


def test_champion_pools_only_similar_bidders():
    rng = np.random.default_rng(0)
    first, second = rng.random((2, 300))
    identical_curves, scaled_curves = (
        get_agent_auction("champion", [first, scale * second]).curves for scale in (1, 2)
    )
    assert identical_curves[0].reserve == pytest.approx(identical_curves[1].reserve, rel=0.001)
    assert [curve.reserve for curve in scaled_curves] == pytest.approx([0.5, 1], rel=0.1)


def test_champion_learns_shape_outside_its_prior():
    multimodal = Mixture(tuple(Uniform(low, low + 0.05) for low in range(1, 7)), (1,) * 6)
    assert compute_revenue_share("champion", [multimodal] * 2, 3000) > 0.99


def test_champion_has_lowest_loss():
    names = [name for name in AGENTS if name != "starter"]
    losses = dict(
        zip(names, 1 - np.array(play(GAME, names, seed=3, rules={"rounds": 42}).scores), strict=True)
    )
    assert losses.pop("champion") < 0.75 * min(losses.values())
