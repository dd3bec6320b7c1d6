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

    Args:
        torso: from observations [B, ...] to features [B, F].
        num_actions: A.
        head_size: of the hidden layer; 0 leaves it out.
        dueling: whether it adds a value to advantages that average 0.
        noisy: whether the layers after the torso are `NoisyDense`.
        num_cosines: that embed a quantile level. With 0 the outputs are action values, and K is 1.
        dtype: of the hidden layers.

    Example:
        >>> network = jaxrl.networks.QNetwork(jaxrl.networks.MLP((16,)), 3, num_cosines=8)
        >>> taus = jnp.array([[0.1, 0.5, 0.9, 0.99]])
        >>> network.init_with_output(jax.random.key(0), jnp.ones((5, 2)), taus=taus)[0].shape
        (5, 4, 3)
    """

    torso: nn.Module
    num_actions: int
    head_size: int = 0
    dueling: bool = False
    noisy: bool = False
    num_cosines: int = 0
    dtype: str = "float32"

    @nn.compact
    def __call__(
        self,
        inputs: PyTree[Array],
        legal: Bool[Array, "B A"] | None = None,
        taus: Float[Array, "#B K"] | None = None,
        noise_key: Key[Array, ""] | None = None,
        noise_each: bool = False,
    ) -> Float[Array, "B K A"]:
        """From `inputs` [B, ...] to the returns [B, K, A] at the levels `taus` [B, K] or [1, K].

        Advantages are averaged over the `legal` actions [B, A]. Noisy layers use their means
        without a `noise_key`. With one, the batch shares a draw of their weights, unless
        `noise_each` asks for one for each item.
        """
        if (taus is None) == bool(self.num_cosines):
            raise UsageError("a QNetwork takes taus if it has num_cosines, and only then")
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
        return Dense(width, gain, name=name)(x)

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
