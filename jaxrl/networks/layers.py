"""The dense layers that all networks are built from.

Parameters are float32. A layer computes in the dtype of its input, so a network chooses its
precision by casting what it passes on.
"""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float, PyTree

from jaxrl.networks.initialization import orthogonal_param
from jaxrl_envs.support.backend import by_platform

_NARROW = 4
"""Up to this many outputs, matrix-vector products train faster than one matrix product."""

_SMALL = 16
"""For a kernel no wider or taller, the copy in `_matmul`'s gradient costs more than it saves."""

_TALL, _LARGE = 1024, 2**22
"""From this batch size, or this many products, the gradient of `_matmul` repays its compilation."""


class Dense(nn.Module):
    """An affine layer with orthogonal initial weights of the given `gain`."""

    features: int
    gain: float = 2**0.5
    initial_bias: float = 0.0

    @nn.compact
    def __call__(self, x: Float[Array, "B I"]) -> Float[Array, "B O"]:
        kernel = orthogonal_param(self, "kernel", (x.shape[-1], self.features), self.gain)
        bias = self.param("bias", nn.initializers.constant(self.initial_bias), (self.features,))
        return matmul(x, kernel) + bias.astype(x.dtype)


class NoisyDense(nn.Module):
    """An affine layer with factorised noise (Fortunato et al. 2018, arXiv:1706.10295).

    For standard normal `noise` (u, v), its kernel is `kernel + kernel_sigma * outer(f(u), f(v))`
    and its bias `bias + bias_sigma * f(v)`, where f(x) = sign(x) sqrt(|x|).
    """

    features: int
    gain: float = 2**0.5

    @nn.compact
    def __call__(
        self, x: Float[Array, "B K I"], noise: Float[Array, "#B I+O"] | None
    ) -> Float[Array, "B K O"]:
        """Takes one draw of noise for the whole batch, one for each item, or none."""
        shape = x.shape[-1], self.features
        sigma = nn.initializers.constant(shape[0] ** -0.5)
        kernel = orthogonal_param(self, "kernel", shape, self.gain)
        bias = self.param("bias", nn.initializers.zeros, shape[1:])
        kernel_sigma = self.param("kernel_sigma", sigma, shape)
        bias_sigma = self.param("bias_sigma", sigma, shape[1:])

        def product(x: Array, kernel: Array) -> Array:
            return matmul(x.reshape(-1, shape[0]), kernel).reshape(*x.shape[:-1], -1)

        if noise is None:
            return product(x, kernel) + bias.astype(x.dtype)
        u, v = jnp.split((jnp.sign(noise) * jnp.sqrt(abs(noise)))[:, None], [shape[0]], axis=-1)
        if len(noise) == 1:
            y = product(x, kernel + kernel_sigma * jnp.outer(u, v)) + bias + bias_sigma * v
        else:
            y = product(x, kernel) + bias
            y += (product(x * u.astype(x.dtype), kernel_sigma) + bias_sigma) * v
        return y.astype(x.dtype)


def cast(tree: PyTree[Array], dtype: DTypeLike) -> PyTree[Array]:
    return jax.tree.map(lambda x: x.astype(dtype), tree)


def matmul(x: Float[Array, "B I"], kernel: Float[Array, "I O"]) -> Float[Array, "B O"]:
    """`x @ kernel`, in the form that trains fastest at its size."""
    kernel = kernel.astype(x.dtype)
    if kernel.shape[1] <= _NARROW and len(x) > 64:
        return jnp.stack([x @ column for column in kernel.T], axis=1)
    large = len(x) >= _TALL or len(x) * kernel.size >= _LARGE
    if large and len(kernel) > _NARROW and max(kernel.shape) > _SMALL:
        return _matmul(x, kernel)
    return x @ kernel


@jax.custom_jvp
def _matmul(x: Float[Array, "B I"], kernel: Float[Array, "I O"]) -> Float[Array, "B O"]:
    return x @ kernel


@_matmul.defjvp
def _matmul_jvp(primals: tuple[Array, Array], tangents: tuple[Array, Array]) -> tuple[Array, Array]:
    """The usual rule, but for a real copy of one transposed operand on a CPU.

    The kernel's gradient is `x.T @ g`, or the transpose of `g.T @ x`, and XLA's fast CPU kernel
    does not take a transposed view. The narrower of `x` and `g` is the one to copy.
    """
    (x, kernel), (dx, dkernel) = primals, tangents
    if kernel.shape[0] <= kernel.shape[1]:
        change = jax.lax.dot_general(_transpose(x), dkernel, (((0,), (0,)), ((), ())))
    else:
        change = _transpose(jax.lax.dot_general(_transpose(dkernel), x, (((1,), (1,)), ((), ()))))
    return x @ kernel, dx @ kernel + change


def _transpose(x: Array) -> Array:
    def copied(x: Array) -> Array:
        return jax.lax.optimization_barrier(jax.lax.optimization_barrier(x).T)

    return by_platform(x, cpu=copied, default=jnp.transpose)
