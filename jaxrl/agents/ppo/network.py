"""PPO's network: the one that its settings describe, or a user's whole one."""

import dataclasses
from typing import Any

import distrax
import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PyTree

from jaxrl.agents.ppo.config import PPOConfig
from jaxrl.core.hooks import Module
from jaxrl.distributions import ActionModel
from jaxrl.networks import MLP, ActorCritic, ConvMLP, as_linen
from jaxrl.networks.memories import Memory, lstm
from jaxrl_envs import UsageError


def make_network(
    config: PPOConfig, actions: ActionModel, torso: Module | None, whole: Module | None
) -> tuple[PPOConfig, Any]:
    """The network, and `config` with a memory if the network has one."""
    outputs = actions.num_outputs, actions.gaussian
    if config.initial_mean and whole is not None:
        raise UsageError("initial_mean cannot move an actor_critic's actions; give that a bias")
    if actions.gaussian and len(config.initial_mean) not in (0, actions.num_outputs):
        raise UsageError(f"initial_mean needs a number for each of {actions.num_outputs} actions")
    if whole is None:
        torso = _default_torso(config) if torso is None else as_linen(torso)
        memory = lstm(config.lstm_size, config.lstm_layers)
        heads = config.shared_network, config.learn_std, config.head_size, config.compute_dtype
        return config, ActorCritic(torso, memory, *outputs, *heads)
    if torso is not None:
        raise UsageError("give a torso as network or a whole actor_critic, not both")
    first_memory = getattr(whole, "initial_memory", None)
    if first_memory is None and config.lstm_size:
        raise UsageError("lstm_size adds no LSTM to an actor_critic; give that an initial_memory")
    if first_memory is not None:  # So that minibatches are made of sequences.
        config = dataclasses.replace(config, lstm_size=config.lstm_size or 1)
    return config, _Whole(as_linen(whole), *outputs, first_memory)


def _default_torso(config: PPOConfig) -> nn.Module:
    if not config.convolutions:
        return MLP(config.hidden_sizes, config.activation)
    return ConvMLP(config.convolutions, config.hidden_sizes, config.activation, config.conv_padding)


class _Whole(nn.Module):
    """A user's network, called as an `ActorCritic` is."""

    network: nn.Module
    num_outputs: int
    gaussian: bool
    first_memory: Any

    @nn.nowrap
    def initial_memory(self, batch_size: int) -> Memory:
        return () if self.first_memory is None else self.first_memory(batch_size)

    def __call__(
        self, memory: Memory, inputs: PyTree[Array], starts: Bool[Array, "T B"]
    ) -> tuple[Memory, Any, Float[Array, "T B"]]:
        if self.first_memory is None:
            batch = (starts.size,)
            inputs = jax.tree.map(lambda x: jax.lax.collapse(x, 0, 2), inputs)
            policy, values = _unpack(self.network(inputs), "policy", "values")
        else:
            batch, results = starts.shape, self.network(memory, inputs, starts)
            memory, policy, values = _unpack(results, "memory", "policy", "values")
        if jnp.shape(values) not in (batch, (*batch, 1)):
            raise UsageError(
                f"actor_critic must return values of shape {batch}, not {values.shape}"
            )
        outputs = self._outputs(policy, (*batch, self.num_outputs))
        outputs = jax.tree.map(lambda x: x.reshape(*starts.shape, -1).astype(jnp.float32), outputs)
        return memory, outputs, values.reshape(starts.shape).astype(jnp.float32)

    @nn.nowrap
    def _outputs(self, policy: Any, shape: tuple[int, ...]) -> Any:
        """Logits, or a mean and a log standard deviation, of that `shape`."""
        policy = policy.distribution if isinstance(policy, distrax.Independent) else policy
        if isinstance(policy, distrax.Categorical):
            policy = policy.logits
        elif isinstance(policy, distrax.Normal | distrax.MultivariateNormalDiag):
            policy = policy.mean(), jnp.log(policy.stddev())
        match policy:
            case jax.Array() if not self.gaussian and policy.shape == shape:
                return policy
            case (jax.Array() as mean, log_std) if self.gaussian and mean.shape == shape:
                return mean, jnp.broadcast_to(log_std, shape)
        wanted = "a (mean, log_std) or a diagonal Gaussian" if self.gaussian else "logits"
        found = getattr(policy, "shape", None) or jax.tree.map(jnp.shape, policy)
        found = type(policy).__name__ if isinstance(policy, distrax.Distribution) else found
        raise UsageError(f"actor_critic must return {wanted} of shape {shape}, not {found}")


def _unpack(results: Any, *names: str) -> Any:
    if not isinstance(results, tuple) or len(results) != len(names):
        raise UsageError(f"this actor_critic must return ({', '.join(names)})")
    return results
