"""Torsos: from a batch of encoded observations to a batch of feature vectors."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PyTree

from jaxrl.networks.convolution import Conv
from jaxrl.networks.layers import Dense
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
    """Joins all leaves into one vector for each batch item; dicts go in sorted key order."""
    return jnp.concatenate([x.reshape(len(x), -1) for x in jax.tree.leaves(inputs)], axis=1)


class MLP(nn.Module):
    """Dense layers over the flattened observation, each followed by `jax.nn.<activation>`."""

    sizes: tuple[int, ...]
    activation: str

    @nn.compact
    def __call__(self, inputs: PyTree[Array]) -> Float[Array, "B F"]:
        x = flatten(inputs)
        for size in self.sizes:
            x = getattr(jax.nn, self.activation)(Dense(size)(x))
        return x


class ConvMLP(nn.Module):
    """Convolutions over each image in the observation, then an `MLP` over all that there is.

    An image is an array of (height, width, channels). Without `convolutions`, its size picks them.
    """

    convolutions: Convolutions
    sizes: tuple[int, ...]
    activation: str
    padding: int = 0

    @nn.compact
    def __call__(self, inputs: PyTree[Array]) -> Float[Array, "B F"]:
        def convolve(x: Array) -> Array:
            if x.ndim == 4:
                usual = next(v for side, v in _BY_LEAST_SIDE.items() if min(x.shape[1:3]) >= side)
                for layer in self.convolutions or usual:
                    x = getattr(jax.nn, self.activation)(Conv(*layer, self.padding)(x))
            return x

        return MLP(self.sizes, self.activation)(jax.tree.map(convolve, inputs))
