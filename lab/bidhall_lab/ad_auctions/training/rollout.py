"""The gradient of the champion's objective with respect to its weights.

The network plays a batch of counterfactual games to the end. `gradients` then gives the objective's
derivative by every bid and budget, and PyTorch backpropagates those through the network and through time.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from bidhall_agents.ad_auctions.champion.features import FeatureExtractor, get_batch_shape
from bidhall_agents.ad_auctions.champion.network import Decision, Network, Operations
from bidhall_agents.ad_auctions.trained import Arrays
from bidhall_games import play
from bidhall_games.ad_auctions.simulation import SHOPPER_GROUP_COUNTS
from bidhall_lab.ad_auctions import GAME
from bidhall_lab.ad_auctions.training.capacity import Array
from bidhall_lab.ad_auctions.training.counterfactual import CounterfactualBatch, StoredGame
from bidhall_lab.ad_auctions.training.gradients import compute_offer_gradients
from bidhall_lab.ad_auctions.training.opponent_sampling import TrainingGame

TORCH = Operations(
    torch.from_numpy,
    torch.cat,
    torch.chunk,
    torch.nn.functional.linear,
    torch.relu,
    torch.tanh,
    torch.sigmoid,
    torch.lerp,
)
AUXILIARY_LOSS_WEIGHT = 30.0
"""The weight of the auxiliary predictions' squared error, in profit per day."""


class RolloutJob(NamedTuple):
    """One worker's batch: the weights, the stored games, and the champion's seat in each."""

    weights: Arrays
    games: Sequence[Path]
    seats: Sequence[int]
    bandwidth: float
    """The width of the smoothing of derivatives, in the logarithm of a bid."""
    seed: int


def play_and_store(job: tuple[TrainingGame, Path]) -> list[tuple[int, ...]]:
    """Play the job's game, store it in the job's file, and return its batch shape.

    This function is in this module so that a worker imports PyTorch with its first job. The process pool
    would mistake a later import for a memory leak.
    """
    game, file = job
    stored_game = StoredGame.from_record(play(GAME, game.agents, game.seed, game.rules))
    stored_game.save(file)
    return [get_batch_shape(stored_game.recorded.setups[0])]


def compute_gradient(job: RolloutJob) -> list[tuple[Arrays, float]]:
    """Return the gradient of the loss on `job`, and the champion's mean profit."""
    weights = {name: torch.tensor(values, requires_grad=True) for name, values in job.weights.items()}
    batch = CounterfactualBatch(
        list(map(StoredGame.load, job.games)), job.seats, np.random.default_rng(job.seed)
    )
    decisions = run_rollout(weights, batch)
    offer_gradients = _to_tensor(compute_offer_gradients(batch, job.bandwidth))
    # This surrogate has the same gradient as the objective.
    objective = (torch.stack([decisions.bid, decisions.budget], -1) * offer_gradients).sum((2, 3)).mean()
    predictions = (
        (decisions.shoppers, _compute_shopper_targets(batch)),
        (decisions.stakes, 2 * batch.stakes[:, None]),
    )
    error = sum((prediction - _to_tensor(target)).square().mean() for prediction, target in predictions)
    (AUXILIARY_LOSS_WEIGHT * error - objective).backward()
    return [
        ({name: values.grad.numpy() for name, values in weights.items()}, float(batch.get_profits().mean()))
    ]


def run_rollout(weights: dict[str, Any], batch: CounterfactualBatch) -> Decision:
    """Play every day of `batch` with `weights`, and return the decisions by game and day."""
    first_setup, features, decisions = batch.setups[0], FeatureExtractor(batch.setups), []
    network = Network(weights, len(batch.setups), first_setup.seats, TORCH)
    batch.set_ads(features.ads)
    for day in range(first_setup.days):
        if day >= first_setup.rules.report_delay:
            features.observe(batch.get_report_arrays(day - first_setup.rules.report_delay))
        decisions.append(decision := network.compute_decision(features.build_inputs(day)))
        batch.play_day(
            day, features.build_offers(decision.bid.detach().numpy(), decision.budget.detach().numpy())
        )
    return Decision(*(torch.stack(part, 1) for part in zip(*decisions, strict=True)))


def _compute_shopper_targets(batch: CounterfactualBatch) -> Array:
    """Return the logarithm of the shoppers by game, day and query, relative to a typical value."""
    shoppers = batch.engine.count_shopper_searches()
    typical = np.array([[[setup.rules.users / 25]] for setup in batch.setups]) * SHOPPER_GROUP_COUNTS
    return np.asarray(1.5 * np.log(shoppers / typical + 0.1))


def _to_tensor(values: Array) -> Any:
    return torch.from_numpy(values.astype(np.float32))
