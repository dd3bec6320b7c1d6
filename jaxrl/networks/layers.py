"""The dense layer that all networks are built from."""

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float


class Dense(nn.Module):
    """An affine layer with orthogonal initial weights of the given `gain`."""

    features: int
    gain: float = 2**0.5

    @nn.compact
    def __call__(self, x: Float[Array, "B I"]) -> Float[Array, "B O"]:
        shape = (x.shape[-1], self.features)
        kernel = self.param("kernel", nn.initializers.orthogonal(self.gain), shape)
        bias = self.param("bias", nn.initializers.zeros, (self.features,))
        return jnp.dot(x, kernel) + bias
