"""Learned policies: the encoding of a game as arrays, and the agent that plays a policy over them.

The lab's environments and a trained agent share one `Encoding`, so observations match in training and play.
"""

import base64
import io
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO, ClassVar, Generic

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bidhall import Agent
from bidhall.messages import ActionT, Messages, SetupT, TurnT

Vector = NDArray[np.float32]
OBSERVATION_LIMIT = 10.0
"""The absolute value to which observations are clipped. Scale features to about 1."""
_LOWER_BOUND = np.array(-OBSERVATION_LIMIT, np.float32)
_UPPER_BOUND = np.array(OBSERVATION_LIMIT, np.float32)


class Encoding(ABC, Generic[SetupT, TurnT, ActionT]):
    """Converts one seat's messages to arrays, and arrays to actions. Each game uses a new instance.

    A package registers the class as a `bidhall.encodings` entry point with the game's name.
    """

    MESSAGES: ClassVar[Messages[Any, Any, Any, Any]]
    observation_size: int
    action_size: int
    reward_scale = 1.0
    """The factor that converts a score to a reward."""
    earned = 0.0
    """The seat's score so far, as reported to it. Unless it is updated, all reward comes in the last step."""

    def __init__(self, setup: SetupT) -> None:
        self.setup = setup

    @abstractmethod
    def features(self, turn: TurnT) -> Sequence[float] | NDArray[Any]:
        """Update the encoding's state with `turn`, and return `observation_size` numbers."""

    @abstractmethod
    def action(self, controls: list[float]) -> ActionT:
        """Return the action for the latest turn. `controls` holds `action_size` numbers from -1 to 1."""

    def observe(self, turn: TurnT) -> Vector:
        """Return the policy's observation of `turn`: its features, clipped to `OBSERVATION_LIMIT`."""
        observation = np.array(self.features(turn), np.float32)
        np.maximum(observation, _LOWER_BOUND, out=observation)
        return np.minimum(observation, _UPPER_BOUND, out=observation)

    def answer(self, output: ArrayLike) -> ActionT:
        """Return the action for a policy's `output`, whose values are clipped to the range from -1 to 1.

        Raises `ValueError` if its shape is not `(action_size,)`.
        """
        array = np.asarray(output)
        if array.shape != (self.action_size,):
            raise ValueError(f"an action has the shape ({self.action_size},), not {array.shape}")
        return self.action([-1.0 if x < -1.0 else 1.0 if x > 1.0 else x for x in array.tolist()])


class PolicyAgent(Agent[Any, Any, Any, Any]):
    """An agent that plays a policy. A subclass sets `ENCODING`, and `policy` as a method or a `Network`."""

    ENCODING: ClassVar[type[Encoding[Any, Any, Any]]]
    policy: Callable[[Vector], ArrayLike]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if hasattr(cls, "ENCODING"):
            cls.MESSAGES = cls.ENCODING.MESSAGES

    def start(self, setup: Any) -> None:
        self.encoding = self.ENCODING(setup)

    def act(self, turn: Any) -> Any:
        return self.encoding.answer(self.policy(self.encoding.observe(turn)))


ACTIVATIONS: dict[str, Callable[[Vector], Vector]] = {
    "none": lambda values: values,
    "relu": lambda values: np.maximum(values, 0),
    "tanh": np.tanh,
}


@dataclass(frozen=True, eq=False)
class Network:
    """A trained multilayer perceptron in NumPy, which runs without PyTorch."""

    layers: Sequence[tuple[Vector, Vector, str]]
    """Each layer's weights (outputs by inputs), its biases, and its key in `ACTIVATIONS`."""

    def __call__(self, observation: Vector) -> Vector:
        for weights, biases, activation in self.layers:
            observation = ACTIVATIONS[activation](weights @ observation + biases)
        return observation

    def save(self, file: str | os.PathLike[str] | BinaryIO) -> None:
        """Write the network to `file` in the `.npz` format."""
        arrays: dict[str, Any] = {"activations": [activation for _, _, activation in self.layers]}
        for index, (weights, biases, _) in enumerate(self.layers):
            arrays |= {f"weights{index}": weights, f"biases{index}": biases}
        np.savez_compressed(file, **arrays)

    @classmethod
    def load(cls, file: str | os.PathLike[str] | BinaryIO) -> "Network":
        """Read the network that `save` wrote to `file`."""
        with np.load(file) as arrays:
            activations = enumerate(arrays["activations"].tolist())
            return cls([(arrays[f"weights{i}"], arrays[f"biases{i}"], name) for i, name in activations])

    def to_text(self) -> str:
        """Return the network as lines of Base64, for embedding in an agent's source file."""
        self.save(buffer := io.BytesIO())
        return base64.encodebytes(buffer.getvalue()).decode()

    @classmethod
    def from_text(cls, text: str) -> "Network":
        """Decode `text`, the result of `to_text`."""
        return cls.load(io.BytesIO(base64.b64decode(text)))
