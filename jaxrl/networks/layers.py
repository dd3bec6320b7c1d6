"""The dense layer that all networks are built from."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxrl.randomness import draw

_NARROW = 4
"""Up to this many outputs, matrix-vector products have a faster gradient than a matrix product."""


def orthogonal(key: Array, shape: tuple[int, int], gain: float = 1.0) -> Float[Array, "I O"]:
    """A uniformly random orthogonal matrix, as Flax's initialiser gives, but quicker to compile."""
    q, r = jnp.linalg.qr(draw(jax.random.normal, key, (max(shape), min(shape))))
    q = q * jnp.where((r * jnp.eye(len(r))).sum(0) < 0, -gain, gain)
    return q if q.shape == shape else q.T


class Dense(nn.Module):
    """An affine layer with orthogonal initial weights of the given `gain`."""

    features: int
    gain: float = 2**0.5

    @nn.compact
    def __call__(self, x: Float[Array, "B I"]) -> Float[Array, "B O"]:
        kernel = self.param("kernel", orthogonal, (x.shape[-1], self.features), self.gain)
        bias = self.param("bias", nn.initializers.zeros, (self.features,))
        if self.features <= _NARROW and len(x) > 64:
            return jnp.stack([x @ kernel[:, i] + bias[i] for i in range(self.features)], axis=1)
        return x @ kernel + bias
