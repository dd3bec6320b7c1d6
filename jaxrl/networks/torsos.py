"""Torsos: from a batch of encoded observations to a batch of feature vectors."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PyTree

from jaxrl.networks.layers import Dense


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
