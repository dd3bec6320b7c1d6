"""Torsos: from a batch of encoded observations to a batch of feature vectors."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PyTree

from jaxrl.networks.convolution import Conv
from jaxrl.networks.layers import Dense
from jaxrl.primitives import checks
from jaxrl_envs import UsageError

Convolutions = tuple[tuple[int, int, int], ...]
"""The channels, size and stride of each."""

_BY_LEAST_SIDE: dict[int, Convolutions] = {
    36: ((32, 8, 4), (64, 4, 2), (64, 3, 1)),  # As in DQN for Atari.
    3: ((16, 3, 1),),  # As in DQN for MinAtar.
    0: (),
}


def as_features(x: PyTree[Array], batch_size: int, dtype: str = "float32") -> Array:
    """What a torso returned, refused unless it is a batch of features."""
    if not isinstance(x, jax.Array) or x.ndim < 2 or len(x) != batch_size:
        found = x.shape if isinstance(x, jax.Array) else f"a {type(x).__name__}"
        raise UsageError(
            f"the network must return features of shape (batch, size), not {found}; "
            "the agent adds the action and value heads"
        )
    return x.astype(dtype)


def flatten(inputs: PyTree[Array]) -> Float[Array, "B F"]:
    """Joins all leaves into one vector for each batch item; dicts go in sorted key order.

    Args:
        inputs: any pytree of arrays [B, ...].

    Returns:
        The vectors [B, F].

    Example:
        >>> jaxrl.networks.flatten({"b": jnp.ones((1, 2, 1)), "a": jnp.zeros(1)}).tolist()
        [[0.0, 1.0, 1.0]]
    """
    for x in jax.tree.leaves(inputs):
        checks.shape("flatten", (None, ...), inputs=x)
    return jnp.concatenate([x.reshape(len(x), -1) for x in jax.tree.leaves(inputs)], axis=1)


class MLP(nn.Module):
    """Dense layers over the flattened observation, from a pytree of [B, ...] to [B, F].

    Args:
        sizes: the width of each layer.
        activation: the name of a function in `jax.nn`. It follows every layer, the last too.

    Example:
        >>> torso = jaxrl.networks.MLP((64, 32))
        >>> torso.init_with_output(jax.random.key(0), jnp.ones((5, 4)))[0].shape
        (5, 32)
    """

    sizes: tuple[int, ...]
    activation: str = "relu"

    @nn.compact
    def __call__(self, inputs: PyTree[Array]) -> Float[Array, "B F"]:
        x = flatten(inputs)
        for size in self.sizes:
            x = _activation(self.activation)(Dense(size)(x))
        return x


class ConvMLP(nn.Module):
    """Convolutions over each image [B, H, W, C] in the observation, then an `MLP` over it all.

    Args:
        convolutions: the (channels, size, stride) of each. If empty, an image's size picks them.
        sizes: the width of each dense layer.
        activation: the name of a function in `jax.nn`.
        padding: the zeros that each convolution adds on every side.

    Example:
        >>> torso = jaxrl.networks.ConvMLP([(8, 3, 2)], sizes=(32,))
        >>> seen = {"image": jnp.ones((5, 10, 10, 3)), "speed": jnp.ones((5, 1))}
        >>> torso.init_with_output(jax.random.key(0), seen)[0].shape
        (5, 32)
    """

    convolutions: Convolutions
    sizes: tuple[int, ...]
    activation: str = "relu"
    padding: int = 0

    @nn.compact
    def __call__(self, inputs: PyTree[Array]) -> Float[Array, "B F"]:
        def convolve(x: Array) -> Array:
            if x.ndim == 4:
                usual = next(v for side, v in _BY_LEAST_SIDE.items() if min(x.shape[1:3]) >= side)
                for layer in self.convolutions or usual:
                    x = _activation(self.activation)(Conv(*layer, self.padding)(x))
            return x

        return MLP(self.sizes, self.activation)(jax.tree.map(convolve, inputs))


def _activation(name: str) -> Any:
    if not callable(function := getattr(jax.nn, str(name), None)):
        raise UsageError(f"activation must name a function in jax.nn, such as 'relu', not {name!r}")
    return function
