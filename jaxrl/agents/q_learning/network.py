"""The network of DQN or IQN: the one that its settings describe, or a user's whole one."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PyTree

from jaxrl.agents.q_learning.config import QLearningConfig
from jaxrl.core.hooks import Module
from jaxrl.networks import ConvMLP, QNetwork, as_linen
from jaxrl_envs import UsageError


def make_network(
    config: QLearningConfig,
    num_actions: int,
    torso: Module | None,
    whole: Module | None,
    num_cosines: int = 0,
) -> Any:
    if whole is None:
        layers = config.convolutions, config.hidden_sizes, config.activation, config.conv_padding
        torso = ConvMLP(*layers) if torso is None else as_linen(torso)
        head = config.head_size, config.dueling, config.noisy, num_cosines, config.compute_dtype
        return QNetwork(torso, num_actions, *head)
    if torso is not None:
        raise UsageError("give a torso as network or a whole q_network, not both")
    if config.noisy:
        raise UsageError("noisy adds no noise to a whole q_network, which would never explore")
    return _Whole(as_linen(whole), num_actions)


class _Whole(nn.Module):
    """A user's network, called as a `QNetwork` is."""

    network: nn.Module
    num_actions: int
    noisy = False

    def __call__(
        self, inputs: PyTree[Array], legal: Array | None, taus: Array | None, *noise: Any
    ) -> Float[Array, "B K A"]:
        size = len(jax.tree.leaves(inputs)[0])
        levels = () if taus is None else (jnp.broadcast_to(taus, (size, taus.shape[1])),)
        shape = (size, *(x.shape[1] for x in levels), self.num_actions)
        returns = self.network(inputs, *levels)
        if (found := getattr(returns, "shape", f"a {type(returns).__name__}")) != shape:
            raise UsageError(f"q_network must return an array of shape {shape}, not {found}")
        return returns.reshape(size, -1, self.num_actions).astype(jnp.float32)
