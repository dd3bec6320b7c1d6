"""Running means and variances."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxrl.primitives import parallel

_EPSILON = 1e-8


class Moments(NamedTuple):
    """The mean and population variance of all the data seen; at first, 0 and 1."""

    mean: Float[Array, "..."]
    variance: Float[Array, "..."]
    weight: Float[Array, ""]
    """The number of samples so far: a float, so that it cannot overflow."""

    @classmethod
    def initial(cls, shape: tuple[int, ...] = ()) -> "Moments":
        zeros = jnp.zeros(shape, jnp.float32)
        return cls(zeros, zeros + 1, jnp.zeros((), jnp.float32))

    def update(self, batch: Array, axis_name: str | None = None) -> "Moments":
        """Merges in a batch, from all devices. Any extra leading axes count samples."""
        axes = tuple(range(batch.ndim - self.mean.ndim))
        mean, variance = mean_and_variance(batch.astype(jnp.float32), axes, axis_name)
        added = float(math.prod(batch.shape[: len(axes)]) * parallel.size(axis_name))
        total = self.weight + added
        new, shift = added / total, mean - self.mean
        return Moments(
            self.mean + new * shift,
            (1 - new) * self.variance + new * variance + new * (1 - new) * shift**2,
            total,
        )

    def normalize(self, x: Array) -> Array:
        return (x - self.mean) * jax.lax.rsqrt(self.variance + _EPSILON)

    def denormalize(self, x: Array) -> Array:
        return x * jnp.sqrt(self.variance + _EPSILON) + self.mean


def mean_and_variance(
    x: Array, axes: tuple[int, ...], axis_name: str | None = None
) -> tuple[Array, Array]:
    """Moments over `axes` and over devices, in two passes so that large means lose no digits."""
    mean = parallel.mean(x.mean(axes, keepdims=True), axis_name)
    variance = parallel.mean(jnp.square(x - mean).mean(axes), axis_name)
    return mean.squeeze(axes), variance


def standardize(x: Array, axes: tuple[int, ...], axis_name: str | None = None) -> Array:
    """Shifts and scales `x` to mean 0 and variance 1 over `axes` and over devices."""
    mean, variance = (jnp.expand_dims(m, axes) for m in mean_and_variance(x, axes, axis_name))
    return (x - mean) / (jnp.sqrt(variance) + _EPSILON)
