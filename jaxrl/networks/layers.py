"""The dense layer that all networks are built from."""

from functools import reduce

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxrl.randomness import draw

_NARROW = 4
"""Up to this many outputs, matrix-vector products are faster than one matrix product."""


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
        return affine(x, kernel, bias)


@jax.custom_vjp
def affine(x: Float[Array, "B I"], kernel: Array, bias: Array) -> Float[Array, "B O"]:
    """`x @ kernel + bias`, with its products in the forms that XLA runs fastest on a CPU."""
    if len(bias) <= _NARROW and len(x) > 64:
        return jnp.stack([x @ kernel[:, i] + bias[i] for i in range(len(bias))], axis=1)
    return x @ kernel + bias


def _affine_backward(saved: tuple[Array, Array], g: Array) -> tuple[Array, Array, Array]:
    x, kernel = saved

    def plain() -> tuple[Array, Array, Array]:
        return g @ kernel.T, x.T @ g, g.sum(0)

    def narrow() -> tuple[Array, Array, Array]:
        dx = reduce(jnp.add, [g[:, i, None] * kernel[:, i] for i in range(g.shape[1])])
        return dx, jnp.stack([column @ x for column in g.T], axis=1), g.sum(0)

    def wide() -> tuple[Array, Array, Array]:
        # A product with a transposed left side takes a slow kernel; the barrier makes a copy.
        return g @ kernel.T, jax.lax.optimization_barrier(x.T) @ g, g.sum(0)

    return jax.lax.platform_dependent(cpu=narrow if g.shape[1] <= _NARROW else wide, default=plain)


affine.defvjp(lambda x, kernel, bias: (affine(x, kernel, bias), (x, kernel)), _affine_backward)
