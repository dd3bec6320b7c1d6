"""The transformer, and the heads on it: the actor, the critic and the dynamics."""

import math
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Float

from jaxrl.agents.world_model.config import ModelConfig
from jaxrl.agents.world_model.patches import PatchDecoder
from jaxrl.networks.layers import Dense, cast
from jaxrl.networks.torsos import MLP, ConvMLP, as_features
from jaxrl.networks.transformer import Cache, Transformer

_LOG_STD = -5.0, 3.0
"""Bounds on a prediction's spread, in units of its target's."""

ACTOR_CRITIC = ("actor", "critic", "log_std")
"""The parameters that are no part of the model."""


class Network(nn.Module):
    """Every input but `starts` has its time and batch axes merged. A `state` is always flat."""

    config: ModelConfig
    torso: nn.Module
    num_outputs: int
    gaussian: bool
    shape: tuple[int, ...]
    """Of an observation: a vector's or an image's."""
    history_gradient: ArrayLike

    def setup(self) -> None:
        config, size = self.config, math.prod(self.shape)
        self.transformer = transformer_of(config)
        convolutions = self._convolutions(()) if self.sees_images else None
        self.actor = _Head(convolutions, self.torso, self.num_outputs)
        self.critic = _Head(convolutions, self.torso, config.value_bins)
        self.dynamics = MLP((config.dynamics_size,) * 2, "silu")
        self.forecast = Dense(2 * (2 if self.sees_images else size + 2) + 1, 0.1)
        if self.sees_images:
            self.encoder = self._convolutions((2 * config.width,))
            self.decoder = PatchDecoder(config.width)
        if self.gaussian:
            self.log_std = self.param("log_std", nn.initializers.zeros, (self.num_outputs,))

    @property
    def sees_images(self) -> bool:
        return len(self.shape) == 3

    def __call__(
        self, cache: Cache, state: Array, previous: Array, gene: Array, starts: Array, blend: Array
    ) -> tuple[Cache, Array, Array, Any, Array]:
        """The next cache, the state's features, the summary of history, and then `act`'s pair."""
        features = self.encoder(self._images(state)) if self.sees_images else state
        tokens = jnp.concatenate([features, previous, starts.reshape(-1, 1)], axis=-1)
        tokens = self._hidden(tokens).reshape(*starts.shape, -1)
        cache, history = self.transformer(cache, tokens, starts)
        history = history.reshape(starts.size, -1)
        if self.is_initializing():
            self.predict(history, state, features, previous, starts.reshape(-1, 1))
        return cache, features, history, *self.act(state, history, gene, blend)

    def act(self, state: Array, history: Array, gene: Array, blend: Array) -> tuple[Any, Array]:
        """The actor's outputs and the critic's."""
        frozen = jax.lax.stop_gradient(history)
        shown = blend * (frozen + self.history_gradient * (history - frozen))
        context = self._hidden(jnp.concatenate([shown * self.config.width**-0.5, gene], axis=-1))
        state = self._images(state) if self.sees_images else self._hidden(state)
        outputs = self.actor(state, context)
        if self.gaussian:
            outputs = outputs, jnp.broadcast_to(self.log_std, outputs.shape)
        return outputs, self.critic(state, context)

    def predict(
        self, history: Array, state: Array, features: Array, action: Array, imagined: Array
    ) -> tuple[Float[Array, "B D+2"], Float[Array, "B D+2"], Float[Array, " B"]]:
        """Means and log standard deviations of what follows, and the logit of a termination."""
        inputs = [features, history * self.config.width**-0.5, action, imagined]
        hidden = self.dynamics(self._hidden(jnp.concatenate(inputs, axis=-1)))
        outputs = self.forecast(cast(hidden, jnp.float32))
        mean, spread = jnp.split(outputs[:, 1:], 2, axis=-1)
        if self.sees_images:
            context = jnp.concatenate([hidden, self._hidden(action)], axis=-1)
            pixels = self.decoder(self._images(state), context)
            mean, spread = (
                jnp.concatenate([x.reshape(state.shape), rewards], axis=-1)
                for x, rewards in zip(pixels, (mean, spread), strict=True)
            )
        low, high = _LOG_STD
        return mean, low + (high - low) * nn.sigmoid(spread / 2 + 0.5), outputs[:, 0] - 4

    @nn.nowrap
    def _convolutions(self, sizes: tuple[int, ...]) -> nn.Module:
        config = self.config
        return ConvMLP(config.convolutions, sizes, padding=config.conv_padding, parent=None)

    @nn.nowrap
    def _images(self, state: Array) -> Array:
        return self._hidden(state).reshape(len(state), *self.shape)

    @nn.nowrap
    def _hidden(self, x: Array) -> Array:
        return x.astype(self.config.compute_dtype)


class _Head(nn.Module):
    convolutions: nn.Module | None
    torso: nn.Module
    size: int

    @nn.compact
    def __call__(self, state: Array, context: Array) -> Array:
        if self.convolutions is not None:
            state = self.convolutions.copy(name="own_convolutions")(state)
        inputs = jnp.concatenate([state, context], axis=-1)
        features = as_features(self.torso.copy(name="own_torso")(inputs), len(inputs))
        return Dense(self.size, 0.01, name="output")(features.reshape(len(inputs), -1))


def transformer_of(config: ModelConfig) -> Transformer:
    return Transformer(config.width, config.depth, config.num_heads, config.context_length)
