"""The transformer, and the heads on it: the actor, the critic and the dynamics."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxrl.agents.world_model.config import WorldModelConfig
from jaxrl.networks.layers import Dense, cast
from jaxrl.networks.torsos import MLP, as_features
from jaxrl.networks.transformer import Cache, Transformer

_LOG_STD = -5.0, 3.0
"""Bounds on a prediction's spread, in units of its target's."""


class Network(nn.Module):
    """Every input but `starts` has its time and batch axes merged."""

    config: WorldModelConfig
    torso: nn.Module
    num_outputs: int
    gaussian: bool
    state_size: int

    def setup(self) -> None:
        config = self.config
        self.transformer = transformer_of(config)
        self.actor = _Head(self.torso, self.num_outputs)
        self.critic = _Head(self.torso, config.value_bins)
        self.dynamics = MLP((config.dynamics_size,) * 2, "silu")
        self.forecast = Dense(2 * (self.state_size + 2) + 1, 0.1)
        if self.gaussian:
            self.log_std = self.param("log_std", nn.initializers.zeros, (self.num_outputs,))

    def __call__(
        self, cache: Cache, state: Array, previous: Array, gene: Array, starts: Array, blend: Array
    ) -> tuple[Cache, Array, Any, Array]:
        """The next cache, the summary of history, the actor's outputs and the critic's."""
        tokens = jnp.concatenate([state, previous, starts.reshape(-1, 1)], axis=-1)
        tokens = self._hidden(tokens).reshape(*starts.shape, -1)
        cache, history = self.transformer(cache, tokens, starts)
        history = history.reshape(starts.size, -1)
        frozen = jax.lax.stop_gradient(history)
        shown = blend * (frozen + self.config.history_gradient * (history - frozen))
        inputs = jnp.concatenate([state, shown * self.config.width**-0.5, gene], axis=-1)
        inputs = self._hidden(inputs)
        outputs = self.actor(inputs)
        if self.gaussian:
            outputs = outputs, jnp.broadcast_to(self.log_std, outputs.shape)
        if self.is_initializing():
            self.predict(history, state, previous, starts.reshape(-1, 1))
        return cache, history, outputs, self.critic(inputs)

    def predict(
        self, history: Array, state: Array, action: Array, imagined: Array
    ) -> tuple[Float[Array, "B D+2"], Float[Array, "B D+2"], Float[Array, " B"]]:
        """Means and log standard deviations of what follows, and the logit of a termination."""
        inputs = jnp.concatenate(
            [state, history * self.config.width**-0.5, action, imagined], axis=-1
        )
        outputs = self.forecast(cast(self.dynamics(self._hidden(inputs)), jnp.float32))
        mean, spread = jnp.split(outputs[:, 1:], 2, axis=-1)
        low, high = _LOG_STD
        return mean, low + (high - low) * nn.sigmoid(spread / 2 + 0.5), outputs[:, 0] - 4

    @nn.nowrap
    def _hidden(self, x: Array) -> Array:
        return x.astype(self.config.compute_dtype)


class _Head(nn.Module):
    torso: nn.Module
    size: int

    @nn.compact
    def __call__(self, inputs: Array) -> Array:
        features = as_features(self.torso.copy(name="own_torso")(inputs), len(inputs))
        return Dense(self.size, 0.01, name="output")(features.reshape(len(inputs), -1))


def transformer_of(config: WorldModelConfig) -> Transformer:
    return Transformer(config.width, config.depth, config.num_heads, config.context_length)
