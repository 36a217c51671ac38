"""Export a trained model as an agent file that runs without PyTorch."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from bidhall_agents.policy import ACTIVATIONS, Network, Vector
from bidhall_lab.arena import PathName
from bidhall_lab.errors import LabError
from bidhall_lab.learning.episode import EncodingType
from bidhall_lab.output import prepare_output_path

_AGENT_TEMPLATE = '''\
"""A trained policy, with its weights. Play it as any other agent: `bidhall play FILE`."""

from bidhall_agents.policy import Network, PolicyAgent
from {module} import {encoding}


class Trained(PolicyAgent):
    ENCODING = {encoding}
    policy = Network.from_text("""
{weights}""")
'''


def convert_modules(modules: Iterable[Any]) -> Network:
    """Convert `modules`, a sequence of PyTorch linear layers and activations, to a `Network`."""
    layers: list[tuple[Vector, Vector, str]] = []
    for module in modules:
        if (layer_type := type(module).__name__.lower()) == "linear":
            weights, biases = (part.detach().cpu().numpy().copy() for part in (module.weight, module.bias))
            layers.append((weights, biases, "none"))
        elif layer_type in ACTIVATIONS:
            layers[-1] = (*layers[-1][:2], layer_type)
        else:
            raise LabError(
                f"a Network supports only Linear, Tanh and ReLU layers, not {type(module).__name__}"
            )
    return Network(layers)


def network_of(model: Any) -> Network:
    """Return the deterministic policy of `model`, a Stable-Baselines3 PPO, A2C, SAC or TD3 model.

    Raises `LabError` unless it has a plain `MlpPolicy` and unnormalized observations.
    """
    if getattr(model.get_vec_normalize_env(), "norm_obs", False):
        raise LabError(
            "an exported agent does not normalize observations; train with VecNormalize(norm_obs=False)"
        )
    policy = model.policy
    if hasattr(policy, "mlp_extractor"):
        modules = [*policy.mlp_extractor.policy_net, policy.action_net]
    elif hasattr(policy.actor, "latent_pi"):
        modules = [*policy.actor.latent_pi, policy.actor.mu]
    else:
        modules = list(policy.actor.mu)
    layers = list(convert_modules(modules).layers)
    if policy.squash_output:
        layers[-1] = (*layers[-1][:2], "tanh")
    network = Network(layers)
    test_observation = (
        np.random.default_rng(0).uniform(-1, 1, model.observation_space.shape).astype(np.float32)
    )
    has_input_shape = test_observation.shape == layers[0][0].shape[1:]
    if not (
        has_input_shape
        and np.allclose(
            network(test_observation).clip(-1, 1),
            model.predict(test_observation, deterministic=True)[0],
            atol=1e-3,
        )
    ):
        raise LabError(
            "model is not a plain multilayer perceptron; call it from a PolicyAgent's `policy` instead"
        )
    return network


def save_agent(network: Network, encoding: EncodingType, path: PathName) -> None:
    """Write an agent file to `path` that contains `network` and plays it through `encoding`.

    Raises `LabError` if `encoding` cannot be imported by name, or if `path` cannot be written.
    """
    if encoding.__module__ == "__main__" or "." in encoding.__qualname__:
        raise LabError(
            f"encoding {encoding.__name__} is not importable; define it at the top level of a module"
        )
    source = _AGENT_TEMPLATE.format(
        module=encoding.__module__, encoding=encoding.__name__, weights=network.to_text()
    )
    with prepare_output_path(Path(path)):
        Path(path).write_text(source, encoding="utf-8")
