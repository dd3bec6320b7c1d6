"""Action values, or quantiles of each action's return."""

from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float, Key, PyTree

from jaxrl.networks.layers import Dense, NoisyDense, cast
from jaxrl.networks.torsos import as_features
from jaxrl.primitives.random import draw
from jaxrl_envs import UsageError


class Streams(NamedTuple):
    """What a torso returns in place of features, if it has heads of its own."""

    value: Float[Array, " B"]
    advantages: Float[Array, "B A"]


class QNetwork(nn.Module):
    """A torso, a product with embedded quantile levels, a hidden layer and an output per action.

    With no `num_cosines` there are no levels, K is 1, and the outputs are action values.
    """

    torso: nn.Module
    num_actions: int
    head_size: int
    """Of the hidden layer; 0 leaves it out."""
    dueling: bool = False
    noisy: bool = False
    num_cosines: int = 0
    dtype: str = "float32"
    """Of the hidden layers."""

    @nn.compact
    def __call__(
        self,
        inputs: PyTree[Array],
        legal: Bool[Array, "B A"] | None,
        taus: Float[Array, "#B K"] | None,
        noise_key: Key[Array, ""] | None = None,
        noise_each: bool = False,
    ) -> Float[Array, "B K A"]:
        """Noisy layers use their means without a `noise_key`. With one, the batch shares a draw
        of their weights, unless `noise_each` asks for one for each item.
        """
        size = len(jax.tree.leaves(inputs)[0])
        if isinstance(x := self.torso(cast(inputs, self.dtype)), Streams):
            if not self.dueling or self.noisy or self.head_size or self.num_cosines:
                raise UsageError(
                    "this network has its own heads: it needs a dqn with dueling on, "
                    "noisy off and a head_size of 0"
                )
            return duel(x.value[:, None, None], x.advantages[:, None], legal)
        x = as_features(x, size, self.dtype).reshape(size, 1, -1)
        if taus is not None:
            x = x * self._embed(taus, x.shape[-1])

        outputs = self.num_actions + self.dueling
        noise = None, None
        if self.noisy and noise_key is not None:  # One draw serves both layers.
            hidden = x.shape[-1] + self.head_size if self.head_size else 0
            shape = size if noise_each else 1, hidden + (self.head_size or x.shape[-1]) + outputs
            noise = jnp.split(draw(jax.random.normal, noise_key, shape), [hidden], axis=1)
        if self.head_size:
            x = nn.relu(self._affine(x, noise[0], self.head_size, 2**0.5, "hidden"))
        x = self._affine(x.astype(jnp.float32), noise[1], outputs, 0.1, "output")
        return duel(x[..., -1:], x[..., :-1], legal) if self.dueling else x

    def _affine(self, x: Array, noise: Array | None, width: int, gain: float, name: str) -> Array:
        if self.noisy:
            return NoisyDense(width, gain, name=name)(x, noise)
        return Dense(width, gain, name=name)(x.reshape(-1, x.shape[-1])).reshape(len(x), -1, width)

    def _embed(self, taus: Float[Array, "#B K"], width: int) -> Float[Array, "#B K F"]:
        """It starts near 1, so that the levels do not begin by scrambling the features."""
        gain = 0.25 * max(width / self.num_cosines, 1) ** 0.5
        layer = Dense(width, gain, initial_bias=1.0, name="embedding")
        waves = cosines(taus.ravel(), self.num_cosines).astype(self.dtype)
        return nn.relu(layer(waves)).reshape(*taus.shape, width)


def scale_noise(params: PyTree[Array], scale: ArrayLike) -> PyTree[Array]:
    """Scales the sigmas of a `QNetwork`'s noisy layers, which start at 1 / sqrt(fan-in)."""

    def scaled(path: tuple[Any, ...], x: Array) -> ArrayLike:
        return scale * x if path[0].key != "torso" and path[-1].key.endswith("_sigma") else x

    return jax.tree.map_with_path(scaled, params)


def cosines(taus: Float[Array, " B"], count: int) -> Float[Array, "B count"]:
    """cos(pi i tau) for i from 1 to `count`."""
    return jnp.cos(jnp.pi * taus[:, None] * jnp.arange(1, count + 1))


def duel(
    value: Float[Array, "B K 1"], advantages: Float[Array, "B K A"], legal: Array | None
) -> Float[Array, "B K A"]:
    """Shifts `advantages` so that their mean over legal actions is `value` (arXiv:1511.06581)."""
    where = None if legal is None else legal[:, None]
    return value + advantages - jnp.mean(advantages, -1, keepdims=True, where=where)
