"""Diagonal Gaussians, plain and squashed into a box."""

import math
from typing import Any

import distrax
import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from jaxtyping import Array, Float

from jaxrl.primitives import checks
from jaxrl.primitives.random import draw

POINT = 1e-12
"""The half-width given to a side of a box that has none, so that densities stay finite."""


class Gaussian(distrax.Distribution):
    """A diagonal Gaussian over the last axis, kept as the log standard deviation of a network.

    Args:
        mean: [..., D]. It is the attribute `loc`.
        log_std: broadcasts to `mean`.

    Example:
        >>> from jaxrl.distributions import Gaussian
        >>> gaussian = Gaussian(jnp.zeros((5, 2)), log_std=0.0)
        >>> gaussian.sample(seed=jax.random.key(0)).shape
        (5, 2)
        >>> print(f"{gaussian.entropy()[0]:.3f}")  # log(2 pi e)
        2.838
    """

    def __init__(self, mean: Float[ArrayLike, "... D"], log_std: ArrayLike) -> None:
        self.loc = jnp.asarray(mean)
        checks.floats("a Gaussian", mean=self.loc)
        checks.shape("a Gaussian", (..., None), mean=self.loc)
        checks.broadcasts("a Gaussian", self.loc.shape, log_std=log_std)
        self.log_std = jnp.broadcast_to(jnp.asarray(log_std, self.loc.dtype), self.loc.shape)

    @property
    def event_shape(self) -> tuple[int, ...]:
        return self.loc.shape[-1:]

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return self.loc.shape[:-1]

    def mean(self) -> Float[Array, "... D"]:
        return self.loc

    def mode(self) -> Float[Array, "... D"]:
        return self.loc

    def variance(self) -> Float[Array, "... D"]:
        return jnp.exp(2 * self.log_std)

    def log_prob(self, value: Float[Array, "... D"]) -> Float[Array, "..."]:
        checks.shape("log_prob", (..., *self.event_shape), value=value)
        return _log_density((value - self.loc) * jnp.exp(-self.log_std), self.log_std)

    def entropy(self) -> Float[Array, "..."]:
        return (self.log_std + 0.5 * math.log(2 * math.pi * math.e)).sum(-1)

    def kl_divergence(self, other_dist: Any, **kwargs: Any) -> Any:
        if type(other_dist) is not type(self):
            return super().kl_divergence(other_dist, **kwargs)
        p, q = (distrax.Normal(x.loc, jnp.exp(x.log_std)) for x in (self, other_dist))
        return p.kl_divergence(q).sum(-1)

    def _sample_n(self, key: Any, n: int) -> Float[Array, "n ... D"]:
        return reparameterize(self, draw(jax.random.normal, key, (n, *self.loc.shape)))


class PreSquashGaussian(Gaussian):
    """Draws a Gaussian u, but has the density and the entropy of tanh(u).

    An on-policy learner scores its samples again later, and tanh(u) would have lost u.
    """

    def log_prob(self, value: Float[Array, "... D"]) -> Float[Array, "..."]:
        return super().log_prob(value) - _log_tanh_slope(value).sum(-1)

    def entropy(self) -> Float[Array, "..."]:
        """By Gauss-Hermite quadrature, as there is no closed form."""
        nodes, weights = np.polynomial.hermite_e.hermegauss(12)
        points = self.loc[..., None] + jnp.exp(self.log_std)[..., None] * nodes
        squeeze = (_log_tanh_slope(points) * (weights / weights.sum())).sum((-2, -1))
        return super().entropy() + squeeze


class SquashedGaussian(distrax.Distribution):
    """A diagonal Gaussian squashed into a box (Haarnoja et al. 2018, arXiv:1801.01290).

        action = (low + high) / 2 + (high - low) / 2 * tanh(mean + exp(log_std) * noise)

    Samples are reparameterised. `log_prob` is finite at the bounds and -inf beyond them.
    `mode` is the action of zero noise, which is strictly the median. `entropy` is by quadrature.
    `kl_divergence` takes another of these over the same box.

    Args:
        mean: [..., D], before the squash. The last axis is the event.
        log_std: before the squash. It broadcasts to `mean`, as do the bounds.
        low: the finite lower bounds.
        high: the finite upper bounds.

    Example:
        >>> from jaxrl.distributions import SquashedGaussian
        >>> policy = SquashedGaussian(jnp.array([50.0, 0.0]), -1.0, low=0.0, high=4.0)
        >>> policy.mode().tolist()
        [4.0, 2.0]
        >>> action, log_prob = policy.sample_and_log_prob(seed=jax.random.key(0))
        >>> action.shape, bool(jnp.isfinite(log_prob))
        ((2,), True)
    """

    def __init__(
        self,
        mean: Float[ArrayLike, "... D"],
        log_std: ArrayLike,
        low: ArrayLike = -1.0,
        high: ArrayLike = 1.0,
    ) -> None:
        self._base = PreSquashGaussian(mean, log_std)
        like = self._base.loc
        checks.broadcasts("SquashedGaussian", like.shape, low=low, high=high)
        # With the batch axes, the bounds can be indexed and stacked like the other leaves.
        self.low, self.high = (
            jnp.broadcast_to(jnp.asarray(x, like.dtype), like.shape) for x in (low, high)
        )

    @property
    def event_shape(self) -> tuple[int, ...]:
        return self._base.event_shape

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return self._base.batch_shape

    def from_noise(
        self, noise: Float[Array, "... D"]
    ) -> tuple[Float[Array, "... D"], Float[Array, "..."]]:
        """`sample_and_log_prob` for noise that was drawn beforehand.

        Args:
            noise: standard normal, [..., D].

        Returns:
            The actions [..., D] and their log-probabilities [...].

        Example:
            >>> from jaxrl.distributions import SquashedGaussian
            >>> action, log_prob = SquashedGaussian(jnp.zeros(1), 0.0).from_noise(jnp.zeros(1))
            >>> print(action, f"{log_prob:.3f}")  # -log(2 pi) / 2
            [0.] -0.919
        """
        checks.shape("from_noise", (..., *self.event_shape), noise=noise)
        u = reparameterize(self._base, noise)
        log_prob = _log_density(noise, self._base.log_std) - _log_tanh_slope(u).sum(-1)
        return self._squash(u), log_prob - self._log_scale

    def mode(self) -> Float[Array, "... D"]:
        return self._squash(self._base.loc)

    def median(self) -> Float[Array, "... D"]:
        return self.mode()

    def log_prob(self, value: Float[Array, "... D"]) -> Float[Array, "..."]:
        checks.shape("log_prob", (..., *self.event_shape), value=value)
        unit = (value - (self.low + self.high) / 2) / self._half_width
        edge = 1 - jnp.finfo(unit.dtype).eps
        log_prob = self._base.log_prob(jnp.arctanh(jnp.clip(unit, -edge, edge))) - self._log_scale
        return jnp.where(((value < self.low) | (value > self.high)).any(-1), -jnp.inf, log_prob)

    def entropy(self) -> Float[Array, "..."]:
        return self._base.entropy() + self._log_scale

    def kl_divergence(self, other_dist: Any, **kwargs: Any) -> Any:
        if not isinstance(other_dist, SquashedGaussian):
            return super().kl_divergence(other_dist, **kwargs)
        same_box = ((self.low == other_dist.low) & (self.high == other_dist.high)).all(-1)
        return jnp.where(same_box, self._base.kl_divergence(other_dist._base), jnp.nan)

    @property
    def _half_width(self) -> Array:
        return jnp.maximum((self.high - self.low) / 2, POINT)

    @property
    def _log_scale(self) -> Array:
        return jnp.log(self._half_width).sum(-1)

    def _squash(self, u: Array) -> Array:
        action = (self.low + self.high) / 2 + self._half_width * jnp.tanh(u)
        return jnp.clip(action, self.low, self.high)  # Rounding can overstep a bound.

    def _sample_n(self, key: Any, n: int) -> Array:
        return self._sample_n_and_log_prob(key, n)[0]

    def _sample_n_and_log_prob(self, key: Any, n: int) -> tuple[Array, Array]:
        return self.from_noise(draw(jax.random.normal, key, (n, *self.low.shape)))


def reparameterize(gaussian: Gaussian, noise: Float[Array, "... D"]) -> Float[Array, "... D"]:
    return gaussian.loc + jnp.exp(gaussian.log_std) * noise


def _log_density(z: Array, log_std: Array) -> Array:
    """Of a point that is `z` standard deviations from the mean."""
    return -(0.5 * z**2 + log_std + 0.5 * math.log(2 * math.pi)).sum(-1)


def _log_tanh_slope(u: Array) -> Array:
    """log(1 - tanh(u)**2), without cancellation."""
    return 2 * (math.log(2) - u - jax.nn.softplus(-2 * u))
