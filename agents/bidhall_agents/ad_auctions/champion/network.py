"""The champion's network, which maps its input features to bids and budgets.

Through `Operations`, the same code runs on NumPy during play and on PyTorch during training.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from bidhall.ad_auctions import QUERIES
from bidhall_agents.ad_auctions.champion.feature_history import FeatureHistory
from bidhall_agents.ad_auctions.champion.features import (
    DAY_FEATURE_COUNT,
    QUERY_FEATURE_COUNT,
    SALES_FEATURE_COUNT,
    NetworkInputs,
)
from bidhall_agents.ad_auctions.champion.rivals import RIVAL_FEATURE_COUNT
from bidhall_agents.ad_auctions.estimators.population import MATCHES
from bidhall_agents.ad_auctions.value import LEVELS

RIVAL_MEMORY, RIVAL_HIDDEN, RIVAL_EMBEDDING = 16, 48, 6
QUERY_MEMORY, SHARED_MEMORY, QUERY_HIDDEN = 48, 16, 160
OFFER_HIDDEN, PACE_MEMORY, PACE_HIDDEN = 64, 32, 128
LAYERS = {
    "rival": (RIVAL_FEATURE_COUNT + DAY_FEATURE_COUNT + RIVAL_MEMORY, RIVAL_HIDDEN),
    "rival_memory": (RIVAL_HIDDEN, 2 * RIVAL_MEMORY),
    "mood": (RIVAL_HIDDEN, RIVAL_EMBEDDING),
    "evidence": (QUERY_FEATURE_COUNT, QUERY_HIDDEN),
    "context": (
        QUERY_MEMORY + 2 * SHARED_MEMORY + FeatureHistory.SUMMARY_COUNT * RIVAL_EMBEDDING,
        QUERY_HIDDEN,
    ),
    "memory": (QUERY_HIDDEN, 2 * QUERY_MEMORY),
    "prospect": (QUERY_HIDDEN, OFFER_HIDDEN),
    "pace": (OFFER_HIDDEN + DAY_FEATURE_COUNT + SALES_FEATURE_COUNT + 1 + PACE_MEMORY, PACE_HIDDEN),
    "pace_hidden": (PACE_HIDDEN, PACE_HIDDEN),
    "pace_memory": (PACE_HIDDEN, 2 * PACE_MEMORY),
    "orders": (PACE_HIDDEN, OFFER_HIDDEN),
    "offer": (OFFER_HIDDEN, OFFER_HIDDEN),
    "spend_out": (PACE_HIDDEN, 1),
    "offer_out": (OFFER_HIDDEN, 2),
    "shoppers_out": (QUERY_HIDDEN, 1),
}
"""Each layer's input and output sizes. Weights files store the layer names."""


def has_expected_shapes(weights: Mapping[str, Any]) -> bool:
    """Return whether `weights` has an array of the right shape for each of `LAYERS`."""
    return all(np.shape(weights.get(name, 0)) == sizes[::-1] for name, sizes in LAYERS.items())


class Operations(NamedTuple):
    """The array operations whose names differ between NumPy and PyTorch."""

    array: Callable[[Any], Any]
    concatenate: Callable[[Sequence[Any], int], Any]
    split: Callable[[Any, int, int], Sequence[Any]]
    linear: Callable[[Any, Any, Any], Any]
    relu: Callable[[Any], Any]
    tanh: Callable[[Any], Any]
    sigmoid: Callable[[Any], Any]
    lerp: Callable[[Any, Any, Any], Any]


NUMPY = Operations(
    np.asarray,
    np.concatenate,
    np.split,
    lambda inputs, weight, bias: inputs @ weight.T + bias,
    lambda values: np.maximum(values, 0),
    np.tanh,
    lambda values: 0.5 + 0.5 * np.tanh(0.5 * values),
    lambda old, new, share: old + share * (new - old),
)


class Decision(NamedTuple):
    """The outputs, by game and query. `shoppers` and `stakes` are auxiliary training targets."""

    bid: Any
    """The logarithm of the bid divided by the estimated minimum bid. Far below 0, the ad is not shown."""
    budget: Any
    """The logarithm of the budget divided by the revenue of one day's share of capacity."""
    shoppers: Any
    """A prediction of the number of today's searchers who can buy."""
    stakes: Any
    """By game and seat, a prediction of the rival's stake, which is higher for a stronger rival."""


def _build_neighbour_weights() -> Any:
    """Return two averaging matrices over queries, interleaved: by shared users and by shared reserve."""
    users = MATCHES.astype(int) @ MATCHES.T / MATCHES.sum(axis=1)
    np.fill_diagonal(users, 0)
    adjacency = np.array([users, LEVELS[:, None] == LEVELS], np.float32)
    return (adjacency / adjacency.sum(axis=2, keepdims=True)).transpose(1, 0, 2).reshape(-1, len(QUERIES))


_NEIGHBOURS = _build_neighbour_weights()


class Network:
    """Computes one seat's decisions for a batch of games. Rivals, queries and pacing have recurrent state."""

    def __init__(
        self, weights: Mapping[str, Any], game_count: int, seat_count: int, ops: Operations = NUMPY
    ) -> None:
        self._weights, self._ops, self._shape = weights, ops, (game_count, seat_count)
        self._neighbours = ops.array(_NEIGHBOURS)
        self.reset_state()

    def reset_state(self) -> None:
        game_count, seat_count = self._shape
        self._rival_memory, self._query_memory, self._pace_memory, self._spend = (
            self._ops.array(np.zeros((game_count, *shape), np.float32))
            for shape in ((seat_count, RIVAL_MEMORY), (len(QUERIES), QUERY_MEMORY), (PACE_MEMORY,), (1,))
        )

    def compute_decision(self, inputs: NetworkInputs) -> Decision:
        """Return the day's decision for `inputs`, and advance the recurrent state. Call it once a day."""
        ops, inputs = self._ops, NetworkInputs(*map(self._ops.array, inputs))
        embeddings = self._encode_rivals(inputs.rivals)
        hidden = self._encode_queries(inputs.queries, inputs.presence @ embeddings)
        query_outputs = self._apply_layer("prospect", hidden)
        pace = self._encode_pace(ops.relu(query_outputs).mean(1), inputs.day, inputs.sales)
        paced_outputs = ops.relu(query_outputs + self._apply_layer("orders", pace)[:, None])
        offers = self._apply_layer("offer_out", ops.relu(self._apply_layer("offer", paced_outputs)))
        self._spend = 2.5 * ops.tanh(0.4 * self._apply_layer("spend_out", pace))
        bid = 0.15 + 2 * ops.tanh(0.15 * offers[..., 0])
        budget = self._spend + 5 * ops.tanh(0.3 * offers[..., 1]) - 3.5
        return Decision(bid, budget, self._apply_layer("shoppers_out", hidden)[..., 0], embeddings[..., 0])

    def _encode_rivals(self, rivals: Any) -> Any:
        """Return an embedding of each rival's expected behaviour today."""
        hidden = self._ops.relu(
            self._apply_layer("rival", self._ops.concatenate([rivals, self._rival_memory], -1))
        )
        self._rival_memory = self._update_memory("rival_memory", hidden, self._rival_memory)
        return self._apply_layer("mood", hidden)

    def _encode_queries(self, features: Any, embeddings: Any) -> Any:
        """Return each query's hidden state from `features`, its neighbours and rival `embeddings`."""
        ops, by_query = self._ops, (*features.shape[:2], -1)
        neighbour_memory = self._neighbours @ self._query_memory[..., :SHARED_MEMORY]
        context = ops.concatenate(
            [self._query_memory, neighbour_memory.reshape(by_query), embeddings.reshape(by_query)], -1
        )
        hidden = ops.relu(self._apply_layer("evidence", features) + self._apply_layer("context", context))
        self._query_memory = self._update_memory("memory", hidden, self._query_memory)
        return hidden

    def _encode_pace(self, market: Any, day: Any, sales: Any) -> Any:
        ops = self._ops
        features = ops.concatenate([2 * market, day, sales, self._spend, self._pace_memory], -1)
        hidden = ops.relu(self._apply_layer("pace_hidden", ops.relu(self._apply_layer("pace", features))))
        self._pace_memory = self._update_memory("pace_memory", hidden, self._pace_memory)
        return hidden

    def _update_memory(self, name: str, hidden: Any, memory: Any) -> Any:
        """Return `memory` after a gated update by the layer `name`."""
        update_logits, candidate = self._ops.split(self._apply_layer(name, hidden), 2, -1)
        return self._ops.lerp(memory, self._ops.tanh(candidate), self._ops.sigmoid(update_logits - 1))

    def _apply_layer(self, name: str, inputs: Any) -> Any:
        return self._ops.linear(inputs, self._weights[name], self._weights[f"{name}.bias"])
