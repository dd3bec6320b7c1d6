"""The dense layer that all networks are built from."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxrl.networks.initialization import orthogonal_param

_NARROW = 4
"""Up to this many outputs, matrix-vector products train faster than one matrix product."""

_TALL = 1024
"""From this batch size, the gradient of `_matmul` repays the time that it takes to compile."""


class Dense(nn.Module):
    """An affine layer with orthogonal initial weights of the given `gain`."""

    features: int
    gain: float = 2**0.5

    @nn.compact
    def __call__(self, x: Float[Array, "B I"]) -> Float[Array, "B O"]:
        kernel = orthogonal_param(self, "kernel", (x.shape[-1], self.features), self.gain)
        bias = self.param("bias", nn.initializers.zeros, (self.features,))
        if self.features <= _NARROW and len(x) > 64:
            return jnp.stack([x @ column for column in kernel.T], axis=1) + bias
        if len(x) >= _TALL and len(kernel) > _NARROW:
            return _matmul(x.astype(kernel.dtype), kernel) + bias
        return x @ kernel + bias


@jax.custom_jvp
def _matmul(x: Float[Array, "B I"], kernel: Float[Array, "I O"]) -> Float[Array, "B O"]:
    return x @ kernel


@_matmul.defjvp
def _matmul_jvp(primals: tuple[Array, Array], tangents: tuple[Array, Array]) -> tuple[Array, Array]:
    """The usual rule, but for a real copy of `x.T` on a CPU.

    The kernel's gradient is `x.T @ g`, and XLA's fast CPU kernel does not take a transposed view.
    """
    (x, kernel), (dx, dkernel) = primals, tangents
    rows = jax.lax.platform_dependent(x.T, cpu=jax.lax.optimization_barrier, default=lambda x: x)
    return x @ kernel, dx @ kernel + jax.lax.dot_general(rows, dkernel, (((0,), (0,)), ((), ())))
