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
from jaxrl.primitives import checks
from jaxrl_envs.support.backend import by_platform

_NARROW = 4
"""Up to this many outputs, matrix-vector products train faster than one matrix product."""

_SMALL = 16
"""For a kernel no wider or taller, the copy in `_matmul`'s gradient costs more than it saves."""

_TALL, _LARGE = 1024, 2**22
"""From this batch size, or this many products, the gradient of `_matmul` repays its compilation."""


class Dense(nn.Module):
    """An affine layer with orthogonal initial weights, from [..., I] to [..., features].

    Args:
        features: the width of its output.
        gain: of the initial kernel. The default suits a ReLU after it.
        initial_bias: the value at which every bias starts.

    Example:
        >>> layer = jaxrl.networks.Dense(3, gain=2.0)
        >>> y, variables = layer.init_with_output(jax.random.key(0), jnp.eye(3))
        >>> print(jnp.linalg.norm(y, axis=1).round(3))
        [2. 2. 2.]
    """

    features: int
    gain: float = 2**0.5
    initial_bias: float = 0.0

    @nn.compact
    def __call__(self, x: Float[Array, "... I"]) -> Float[Array, "... O"]:
        checks.shape("Dense", (..., None), x=x)
        x = as_floats(x)
        kernel = orthogonal_param(self, "kernel", (x.shape[-1], self.features), self.gain)
        bias = self.param("bias", nn.initializers.constant(self.initial_bias), (self.features,))
        y = matmul(x.reshape(-1, x.shape[-1]), kernel) + bias.astype(x.dtype)
        return y.reshape(*x.shape[:-1], self.features)


class NoisyDense(nn.Module):
    """An affine layer with factorised noise (Fortunato et al. 2018, arXiv:1706.10295).

    For standard normal `noise` (u, v), its kernel is `kernel + kernel_sigma * outer(f(u), f(v))`
    and its bias `bias + bias_sigma * f(v)`, where f(x) = sign(x) sqrt(|x|).

    Args:
        features: O, the width of its output.
        gain: of the initial kernel.

    Example:
        >>> layer, x = jaxrl.networks.NoisyDense(2), jnp.ones((5, 3))
        >>> variables = layer.init(jax.random.key(0), x, None)
        >>> layer.apply(variables, x, jax.random.normal(jax.random.key(1), (5, 3 + 2))).shape
        (5, 2)
    """

    features: int
    gain: float = 2**0.5

    @nn.compact
    def __call__(
        self, x: Float[Array, "B ... I"], noise: Float[Array, "#B I+O"] | None = None
    ) -> Float[Array, "B ... O"]:
        """From `x` [B, ..., I], with `noise` [B, I + O], one row of it for all, or None."""
        checks.shape("NoisyDense", (None, ..., None), x=x)
        x, shape = as_floats(x), (x.shape[-1], self.features)
        sigma = nn.initializers.constant(shape[0] ** -0.5)
        kernel = orthogonal_param(self, "kernel", shape, self.gain)
        bias = self.param("bias", nn.initializers.zeros, shape[1:])
        kernel_sigma = self.param("kernel_sigma", sigma, shape)
        bias_sigma = self.param("bias_sigma", sigma, shape[1:])

        def product(x: Array, kernel: Array) -> Array:
            return matmul(x.reshape(-1, shape[0]), kernel).reshape(*x.shape[:-1], -1)

        if noise is None:
            return product(x, kernel) + bias.astype(x.dtype)
        checks.shape("NoisyDense", (1 if len(noise) == 1 else len(x), sum(shape)), noise=noise)
        factors = jnp.expand_dims(jnp.sign(noise) * jnp.sqrt(abs(noise)), range(1, x.ndim - 1))
        u, v = jnp.split(factors, [shape[0]], axis=-1)
        if len(noise) == 1:
            y = product(x, kernel + kernel_sigma * jnp.outer(u, v)) + bias + bias_sigma * v
        else:
            y = product(x, kernel) + bias
            y += (product(x * u.astype(x.dtype), kernel_sigma) + bias_sigma) * v
        return y.astype(x.dtype)


def as_floats(x: Array) -> Array:
    """A layer computes in its input's type, where integers would round its weights away."""
    return jnp.asarray(x, None if jnp.issubdtype(x.dtype, jnp.floating) else jnp.float32)


def cast(tree: PyTree[Array], dtype: DTypeLike) -> PyTree[Array]:
    return jax.tree.map(lambda x: x.astype(dtype), tree)


def matmul(x: Float[Array, "B I"], kernel: Float[Array, "I O"]) -> Float[Array, "B O"]:
    """`x @ kernel`, in the form that trains fastest at its size.

    It gains `ppo` 10% over the plain product (benchmarks/twins.py).
    """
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
