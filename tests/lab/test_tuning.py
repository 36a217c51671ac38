import json
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bidhall import load_agent, parameter
from bidhall.ad_auctions import Agent
from bidhall.errors import BidhallError
from bidhall_lab import tune
from bidhall_lab.optimizers import OPTIMIZERS, GeneticAlgorithm
from bidhall_lab.search_space import SearchSpace

SMALL_SEARCH = {"generations": 4, "population": 8, "games": 4, "fresh_games": 40}


class MixedParameterAgent(Agent):
    share = parameter(0.5, 0.1, 0.9)
    rate = parameter(0.01, 1e-6, 1.0, log=True)
    days = parameter(2, 1, 3)
    style = parameter("a", choices=["a", "b"])
    plain = 4.0
    verbose = False

    def act(self, turn):
        return None


@pytest.mark.parametrize("method", OPTIMIZERS)
def test_optimizer_finds_maximum_of_noisy_negative_function(method):
    optimizer, rng, optimum = OPTIMIZERS[method](8, 16, 0), np.random.default_rng(0), np.linspace(0.1, 0.9, 8)
    for _ in range(40):
        optimizer.update_population(
            -((optimizer.sample_population() - optimum) ** 2).sum(axis=1) + rng.normal(0, 0.01, 16)
        )
    assert abs(optimizer.get_center() - optimum).max() < 0.15


def test_genetic_algorithm_keeps_elite_when_fitness_is_equal():
    optimizer = GeneticAlgorithm(3, 16, 0)
    elite = optimizer.sample_population()[5]
    optimizer.update_population(np.eye(16)[5])
    optimizer.update_population(np.zeros(16))
    assert len(optimizer.sample_population()) == 16 and (optimizer.sample_population()[0] == elite).all()


@given(st.lists(st.floats(0, 1), min_size=4, max_size=4))
def test_name_of_agent_at_any_point_loads_same_values(point):
    agent = SearchSpace(load_agent(None, f"{__name__}:MixedParameterAgent"), {}).create_agent(point)
    assert load_agent(None, agent.name).values == agent.values


def test_search_space_covers_parameter_ranges():
    search_space = SearchSpace(
        load_agent(None, MixedParameterAgent).copy_with_values({"share": 0.2}), {"plain": (1, 2)}
    )
    assert [dict(search_space.create_agent([coordinate] * 4).values) for coordinate in (0, 0.5, 1)] == [
        {"share": 0.2, "rate": 1e-6, "days": 1, "style": "a", "plain": 1},
        {"share": 0.2, "rate": 0.001, "days": 2, "style": "b", "plain": 1.5},
        {"share": 0.2, "rate": 1, "days": 3, "style": "b", "plain": 2},
    ]


@pytest.mark.parametrize("method", OPTIMIZERS)
def test_winner_beats_poor_default_on_unseen_seeds(in_process_workers, method):
    from haggle.starter import Yielder

    seeds = []

    class LowMarginAgent(Yielder):
        margin = parameter(1.0, 0.0, 50.0)

    result = tune(
        "haggle",
        LowMarginAgent,
        method=method,
        workers=record_seeds(in_process_workers, seeds),
        **SMALL_SEARCH,
    )
    assert result.data()["fresh"][2]["lead"]["low"] > 0
    assert result.score.mean == pytest.approx(result.fresh[0][2].mean())
    assert not set(seeds[-3 * 40 :]) & set(seeds[: -3 * 40])


def record_seeds(workers, seeds):
    original_map = workers.map

    def map_and_record(function, jobs, prepare):
        return original_map(function, (seeds.append(job.seed) or job for job in jobs))

    workers.map = map_and_record
    return workers


def test_failing_candidate_does_not_win(in_process_workers, write_haggle_agent):
    agent = write_haggle_agent(
        "a.py", "assert self.margin < 15 or self.setup.value > 80 or self.setup.value < 20"
    )
    result = tune("haggle", agent, method="genetic", workers=in_process_workers, **SMALL_SEARCH)
    assert result.failures and result.winner.values["margin"] < 15


def test_command_reports_winner(run_cli):
    command = "lab tune yielder --generations 2 --games 2 --fresh-games 4 --range margin=5:9 --workers 0"
    output = json.loads(
        run_cli(f"{command} --versus yielder,margin=2 --json --csv a.csv --plot a.html").stdout
    )
    assert 5 <= output["parameters"]["margin"] <= 9
    assert [row["name"] for row in output["fresh"]] == [
        "winner",
        "generation 0",
        "untuned",
        "yielder,margin=2.0",
    ]
    assert f"The winner: {output['winner']}" in run_cli(command).stdout


@pytest.mark.parametrize(
    ("agent", "options", "expected_message"),
    [
        ("yielder,margin=3", {}, "has no tunable parameter"),
        ("yielder", {"ranges": {"margn": (1, 2)}}, "did you mean 'margin'"),
        ("yielder", {"ranges": {"margin": (1, 99)}}, "must be from 0 to 50"),
        ("yielder", {"ranges": {"margin": (9, 1)}}, "low < high, not 9 to 1"),
        ("yielder", {"method": "genetics"}, "did you mean 'genetic'"),
        ("broken.py", {}, "every game of a generation failed"),
    ],
)
def test_invalid_input_raises_error_with_cause(
    in_process_workers, write_haggle_agent, agent, options, expected_message
):
    write_haggle_agent("broken.py", "1 / 0")
    with pytest.raises(BidhallError, match=re.escape(expected_message)):
        tune("haggle", agent, workers=in_process_workers, **SMALL_SEARCH | options)
