from itertools import combinations
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bidhall.negotiation import Offer
from bidhall_agents.negotiation import AGENTS
from bidhall_agents.negotiation.models import MODELS, FrequencyModel
from bidhall_agents.negotiation.outcome_space import OutcomeSpace
from tests.games.negotiation.support import (
    RENTAL_SCENARIO,
    ScriptedNegotiator,
    create_setups,
    play_negotiation,
)

ONE_OUTCOME_SCENARIO = {
    "issues": [{"name": "only", "values": ["this"]}],
    "profiles": [{"weights": [1], "utilities": [[0.5]]}, {"weights": [1], "utilities": [[0]]}],
}
AGENTS_WITH_SWAPPED_COMPONENTS = [
    "boulware,model=frequency,accept=last-chance",
    "learning,model=log-frequency",
    "champion,model=frequency",
]
ANY_AGENT = st.sampled_from([*AGENTS, *AGENTS_WITH_SWAPPED_COMPONENTS])


def test_outcome_space_ranks_every_outcome():
    setup = create_setups(3, outcomes=[200, 400])[0]
    space = OutcomeSpace(setup)
    ranked = [space.get_outcome(rank) for rank in range(len(space))]
    assert ranked == sorted(setup.outcomes(), key=setup.utility, reverse=True)
    assert list(map(space.get_rank, ranked)) == list(range(len(space)))
    assert list(space.utilities) == pytest.approx(list(map(setup.utility, ranked)))
    assert [space.count_at_least(utility) for utility in (2, space.utilities[7], 0)] == [1, 8, len(space)]
    values = np.array([value for issue in setup.issues for value in issue.values])
    assert list(map(tuple, values[space.flat_indices])) == ranked


@given(
    ANY_AGENT,
    ANY_AGENT,
    st.sampled_from([1, 2, 7, 60]),
    st.sampled_from([0, 1, [0, 1]]),
    st.sampled_from([1, [0.1, 1]]),
    st.sampled_from(
        [{"outcomes": [16, 300]}, {"scenario": RENTAL_SCENARIO}, {"scenario": ONE_OUTCOME_SCENARIO}]
    ),
    st.integers(0, 999),
)
@settings(max_examples=250)
def test_no_agent_faults_or_agrees_below_reservation(
    first, second, rounds, reservation, discount, scenario_rules, seed
):
    record = play_negotiation(
        first, second, seed, rounds=rounds, reservation=reservation, discount=discount, **scenario_rules
    )
    assert not record.faults
    for deal in record.tables()["deal"].rows():
        for side, agent, profile in zip(
            ("first", "second"), (first, second), record.instance["profiles"], strict=True
        ):
            assert deal[f"to_{side}"] >= profile["reservation"] - 1e-9, agent


@pytest.mark.parametrize(("agent", "exponent"), [("boulware", 0.2), ("linear", 1), ("conceder", 2)])
def test_time_based_agents_follow_their_curves(agent, exponent):
    tables = play_negotiation(agent, "hardliner", 4, rounds=100, outcomes=[6000, 10_000], issues=10).tables()
    turns = tables["turns"].where("seat", 0).where("action", "offer").columns
    excess = turns["offered_utility"] - (1 - turns["time"] ** (1 / exponent))
    assert len(excess) > 20
    assert excess.min() >= -1e-9 and np.median(excess) < 0.002


def test_hardliner_repeats_best_offer_and_last_chance_accepts_it():
    record = play_negotiation("hardliner", "hardliner", 4, rounds=10)
    assert record.scores == [0, 0]
    assert record.tables()["turns"].values("offered_utility") == pytest.approx([1] * 20)
    record = play_negotiation("hardliner", "hardliner,accept=last-chance", 4, rounds=10)
    assert (record.scores[0], record.figures[0]["rounds"]) == (pytest.approx(1), 10)


def test_frequency_model_matches_paper():
    space = OutcomeSpace(create_setups(scenario=RENTAL_SCENARIO)[0])
    model = FrequencyModel(space)
    for outcome in [("high", "no")] * 2 + [("high", "yes"), ("fair", "no")]:
        model.observe_offer(space.get_rank(outcome))
    rent, pets = np.std([0, 1, 3]), np.std([1, 3])
    assert model.estimate_utilities(space.get_rank(("fair", "no"))) == pytest.approx(
        (rent / 3 + pets) / (rent + pets)
    )
    assert model.estimate_utilities(space.get_rank(("low", "yes"))) == pytest.approx(pets / 3 / (rent + pets))


@pytest.mark.parametrize("name", MODELS)
def test_model_learns_utility_of_conceding_opponent(name):
    correlations = []
    for seed in range(5):
        own_space, opponent_space = map(OutcomeSpace, create_setups(seed, outcomes=[1000, 2000]))
        model = MODELS[name](own_space)
        for rank in range(100):
            model.observe_offer(own_space.get_rank(opponent_space.get_outcome(rank)))
        ranks = np.array(
            [own_space.get_rank(opponent_space.get_outcome(rank)) for rank in range(len(opponent_space))]
        )
        correlations.append(np.corrcoef(model.estimate_utilities(ranks), opponent_space.utilities)[0, 1])
    assert fmean(correlations) > 0.85


@pytest.mark.parametrize("sides", [slice(None), slice(None, None, -1)], ids=["first", "second"])
def test_champion_gets_best_outcome_from_boulware_and_deal_from_hardliner(sides):
    def get_scores(opponent):
        return play_negotiation(*["champion", opponent][sides], 4, rounds=300).scores[sides]

    assert get_scores("boulware")[0] == pytest.approx(1)
    own_score, opponent_score = get_scores("hardliner")
    assert own_score > 0 and opponent_score == pytest.approx(1)


def test_champion_concedes_earlier_under_discount():
    def compute_mean_score(agent):
        return fmean(
            play_negotiation(agent, "random", seed, rounds=100, discount=0.3).scores[0] for seed in range(12)
        )

    assert compute_mean_score("champion") > 1.1 * compute_mean_score("champion,haste=0")


def test_champion_sends_no_decoy_to_non_reciprocal_opponent():
    repeating_agent = ScriptedNegotiator(Offer(OutcomeSpace(create_setups(4)[1]).get_outcome(0)))
    play_negotiation("champion", repeating_agent, 4, rounds=200)
    assert len({turn.offer for turn in repeating_agent.turns[:170]}) <= 2


def test_champion_wins_small_round_robin():
    scores = {name: [] for name in ("champion", "learning", "boulware", "starter", "hardliner")}
    for seed in range(10):
        for pair in combinations(scores, 2):
            names = pair if seed % 2 else pair[::-1]
            record = play_negotiation(*names, seed, rounds=150, outcomes=[200, 1000])
            for name, score in zip(names, record.scores, strict=True):
                scores[name].append(score)
    assert max(scores, key=lambda name: fmean(scores[name])) == "champion"


def test_decoys_improve_score_against_micro():
    from benchmarks.negotiation_negmas import NegmasMicro

    def compute_mean_score(agent):
        return fmean(
            play_negotiation(agent, NegmasMicro, seed, rounds=200, outcomes=[200, 600]).scores[0]
            for seed in range(6)
        )

    assert compute_mean_score("champion") > compute_mean_score("champion,reach=0") + 0.1


@pytest.mark.parametrize("names", [("NegmasMicro", "NegmasBoulware"), ("NegmasBoulware", "NegmasTitForTat")])
def test_negmas_adapters_match_native_negmas_play(names):
    from benchmarks import negotiation_negmas

    first, second = (getattr(negotiation_negmas, name) for name in names)
    for seed in range(3):
        rules = {"rounds": 100, "outcomes": [200, 600]}
        record, setups = play_negotiation(first, second, seed, **rules), create_setups(seed, **rules)
        state = negotiation_negmas.create_mechanism(
            [first.negotiator_class(), second.negotiator_class()], setups
        ).run()
        assert record.scores == [setup.utility(state.agreement) for setup in setups]
        assert record.figures[0]["rounds"] == state.step
