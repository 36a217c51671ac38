import importlib.util
import json

import numpy as np
import pytest
from click.testing import CliRunner

from bidhall_agents.ad_auctions.champion import Champion
from bidhall_agents.ad_auctions.champion.features import Offers
from bidhall_agents.ad_auctions.genetic import GENES
from bidhall_agents.ad_auctions.pacing import SalesWindow
from bidhall_agents.ad_auctions.trained import load_arrays
from bidhall_games import play
from bidhall_lab.ad_auctions.training.capacity import compute_marginal_values
from bidhall_lab.ad_auctions.training.command import train
from bidhall_lab.ad_auctions.training.counterfactual import CounterfactualBatch, StoredGame
from bidhall_lab.ad_auctions.training.fields import compute_stakes, sample_modified_game, sample_standard_game
from bidhall_lab.ad_auctions.training.gradients import compute_offer_gradients
from bidhall_lab.ad_auctions.training.optimizer import SoapOptimizer

needs_torch = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs bidhall[train]")
OPPONENTS = ["genetic", "equate-roi", "shade", "risk-adaptive", "equate-margin", "starter", "starter"]
SHORT_RULES = {"days": 15}


def run_train(*arguments):
    return CliRunner().invoke(train, [*map(str, arguments), "--workers", "0"], catch_exceptions=False)


def replay_with_offsets(games, bid=0.0, budget=0.0):
    """Replay `games`, adding `bid` and `budget` to the logarithms of the bids and budgets of seat 0."""
    batch = CounterfactualBatch(games, [0] * len(games), np.random.default_rng(0))
    batch.stakes[:, 1:] = 0.5
    for day, own in enumerate(batch.engine.offers[:, :, 0].swapaxes(0, 1).copy()):
        bids = own["bid"] * np.exp(bid)
        batch.play_day(day, Offers(bids, (own["limit"] - own["bid"] / 2) * np.exp(budget) + bids / 2))
    return batch


def compute_objective(batch):
    return np.mean(batch.engine.accounts["balance"][:, -1] @ [1, *[-0.5] * 7])


@pytest.mark.parametrize(("choice", "spec"), [(0, "boldness=0.88"), (0, "boldness=1.2"), (1, "slack=0.6")])
def test_offer_gradients_match_engine_finite_differences(choice, spec):
    games = [
        StoredGame.from_record(play("ad-auctions", [f"champion,{spec}", *OPPONENTS], seed))
        for seed in range(4)
    ] * 4
    step = [0.04, 0.15][choice] * np.eye(2)[choice]
    actual = compute_objective(replay_with_offsets(games, *step)) - compute_objective(
        replay_with_offsets(games, *-step)
    )
    predicted = compute_offer_gradients(replay_with_offsets(games), 0.025).sum(axis=(1, 2)).mean(axis=0) @ (
        2 * step
    )
    assert abs(actual) > 500
    assert predicted == pytest.approx(actual, rel=0.35)


@pytest.mark.parametrize("seed", range(5))
def test_marginal_values_match_revenue_finite_differences(seed):
    rng, champion = np.random.default_rng(seed), Champion()
    play("ad-auctions", [champion], seed, {"days": 1, "capacity_window": seed + 2}, seats=2)
    setup, days = champion.setup, 20
    demand = rng.uniform(0, 3 * setup.capacity / (seed + 2), days)
    revenue_per_sale = rng.uniform(10, 14, days)

    def simulate_sales(demand):
        window = SalesWindow(setup)
        for day in range(days):
            window.set_expected_demand(day, demand[day])
            window._sales[day] = window.get_sales(day)
        return np.array(
            [
                (window.get_sales(day), window.get_used_capacity(day) + window.get_sales(day))
                for day in range(days)
            ]
        ).T

    sales, window_sales = simulate_sales(demand)
    marginal_values = compute_marginal_values(
        {"sales": sales, "window_sales": window_sales}, revenue_per_sale, setup.capacity, setup.rules
    )
    derivatives = [
        (simulate_sales(demand + 1e-4 * direction)[0] - sales) @ revenue_per_sale / 1e-4
        for direction in np.eye(days)
    ]
    assert marginal_values[:, 0] + marginal_values[:, 1] * revenue_per_sale == pytest.approx(
        derivatives, abs=1e-3
    )


@needs_torch
@pytest.mark.parametrize("rules", [{}, {"preset": "2009", "report_delay": 1, "capacity_window": 3}])
def test_rollout_reproduces_agent_scores(rules, tmp_path):
    import torch

    from bidhall_lab.ad_auctions.training.rollout import run_rollout

    seats = [0, 3, 7]
    records = [
        play("ad-auctions", [*OPPONENTS[:seat], "champion", *OPPONENTS[seat:]], seat, rules | SHORT_RULES)
        for seat in seats
    ]
    for seat, record in zip(seats, records, strict=True):
        game = StoredGame.from_record(record)
        game.recorded.offers[:, seat] = game.recorded.offers[:, seat - 1]
        game.save(tmp_path / str(seat))
    batch = CounterfactualBatch([StoredGame.load(tmp_path / str(seat)) for seat in seats], seats, None)
    run_rollout({name: torch.tensor(values) for name, values in load_arrays("champion.npz").items()}, batch)
    assert batch.engine.accounts["balance"][:, -1] == pytest.approx(
        np.array([r.scores for r in records]), rel=1e-4
    )


@needs_torch
def test_champion_improves_from_random_weights(tmp_path):
    from bidhall_lab.ad_auctions.training.rollout import RolloutJob, compute_gradient

    files = [tmp_path / str(seed) for seed in range(4)]
    for seed, file in enumerate(files):
        StoredGame.from_record(play("ad-auctions", ["shade", *OPPONENTS], seed, SHORT_RULES)).save(file)
    optimizer, profits = SoapOptimizer(np.random.default_rng(0)), []
    for step in range(30):
        ((gradient, profit),) = compute_gradient(
            RolloutJob(optimizer.get_weights(), files, range(4), 0.1, step)
        )
        optimizer.apply_gradients([gradient], 0.003)
        profits.append(profit)
    assert np.mean(profits[-5:]) > 1.2 * profits[0]


def test_sampled_games_vary_in_seats_and_preset():
    games = [sample_standard_game(seed, []) for seed in range(200)]
    assert {len(game.agents) for game in games} == {3, 5, 8, 11}
    assert {game.rules["preset"] for game in games} == {"2009", "2010"}


def test_games_with_modified_rules_have_no_faults():
    for game in map(sample_modified_game, range(20)):
        assert not play("ad-auctions", game.agents, game.seed, game.rules).faults


def test_stakes_increase_with_strength_and_have_bounded_sum():
    strong, medium, filler = compute_stakes(["tactex,slack=1.2", "starter", "baseline"], "2010")
    assert strong > medium > filler == 0
    assert sum(compute_stakes(["tactex"] * 8, "2010")) == pytest.approx(
        sum(compute_stakes(["tactex"] * 4, "2010"))
    )


@pytest.mark.parametrize(
    "agent", ["q-learning", "sarsa", "neural", pytest.param("champion", marks=needs_torch)]
)
def test_trained_weights_file_is_playable(agent, tmp_path):
    file = tmp_path / "learned.npz"
    assert f"{agent},weights={file}" in run_train(agent, file, "--games", 10).output
    assert list(tmp_path.iterdir()) == [file]
    own, bundled = (play("ad-auctions", [spec], 1, seats=8) for spec in (f"{agent},weights={file}", agent))
    assert not own.faults
    assert own.scores != bundled.scores


def test_genetic_training_writes_every_gene(tmp_path):
    run_train("genetic", tmp_path / "genes.json", "--games", 1)
    assert json.loads((tmp_path / "genes.json").read_bytes()).keys() == GENES.keys()
