"""Running means and variances."""

import math
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxrl.primitives import parallel

_TINY = 1e-36
"""Added to a variance only so that 0 can be divided by it. More would depend on the unit."""

_ROUNDING = 1.2e-7
"""Of a mean in float32. So small a deviation is none, and a constant is normalised to 0."""


class Moments(NamedTuple):
    """The mean and population variance of all the data seen; at first, 0 and 1.

    Args:
        mean: in the shape of one sample.
        variance: likewise.
        weight: the number of samples so far, as a float so that it cannot overflow.

    Example:
        >>> moments = jaxrl.core.Moments.initial().update(jnp.array([1.0, 3]))
        >>> moments = moments.update(jnp.array([5.0, 7]))
        >>> float(moments.mean), float(moments.variance), float(moments.normalize(4.0))
        (4.0, 5.0, 0.0)
    """

    mean: Float[Array, "..."]
    variance: Float[Array, "..."]
    weight: Float[Array, ""]

    @classmethod
    def initial(cls, shape: tuple[int, ...] = ()) -> "Moments":
        """Before any data, for samples of `shape`."""
        zeros = jnp.zeros(shape, jnp.float32)
        return cls(zeros, zeros + 1, jnp.zeros((), jnp.float32))

    def update(self, batch: Array, axis_name: str | None = None) -> "Moments":
        """Merges in a batch, from all devices. Any extra leading axes count samples."""
        chex.assert_shape(batch, (..., *self.mean.shape))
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
        """To mean 0 and variance 1."""
        return _deviation(x, self.mean) * jax.lax.rsqrt(self.variance + _TINY)

    def denormalize(self, x: Array) -> Array:
        """The inverse of `normalize`."""
        return x * jnp.sqrt(self.variance + _TINY) + self.mean


def mean_and_variance(
    x: Array, axes: tuple[int, ...], axis_name: str | None = None
) -> tuple[Array, Array]:
    """Moments over `axes` and over devices, in two passes: the second corrects the first's mean."""
    rough = parallel.mean(x.mean(axes, keepdims=True), axis_name)
    offsets = x - rough
    error, square = parallel.mean((offsets.mean(axes), jnp.square(offsets).mean(axes)), axis_name)
    return rough.squeeze(axes) + error, jnp.maximum(square - error**2, 0)


def standardize(x: Array, axes: tuple[int, ...], axis_name: str | None = None) -> Array:
    """Shifts and scales `x` to mean 0 and variance 1 over `axes` and over devices.

    Args:
        x: such as a minibatch's advantages.
        axes: of `x`, which count samples.
        axis_name: of the devices, if there are several.

    Example:
        >>> jaxrl.core.standardize(jnp.array([2.0, 6]), axes=(0,)).tolist()
        [-1.0, 1.0]
    """
    mean, variance = (jnp.expand_dims(m, axes) for m in mean_and_variance(x, axes, axis_name))
    return _deviation(x, mean) / jnp.sqrt(variance + _TINY)


def _deviation(x: Array, mean: Array) -> Array:
    return jnp.where(abs(x - mean) <= _ROUNDING * abs(mean), 0, x - mean)
