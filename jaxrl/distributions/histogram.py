"""Regression as classification."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from jaxtyping import Array, Float

from jaxrl.primitives import checks
from jaxrl_envs.support.errors import positive_integer

_SMOOTHING = 0.75
"""The Gaussian's standard deviation, in bin widths."""


@dataclasses.dataclass(frozen=True)
class Histogram:
    """A value as a distribution over bins: HL-Gauss (Farebrother et al. 2024, arXiv:2403.03950).

    A critic gives a logit for each bin, and learns by cross-entropy with `encode` of its target.
    This is the bins' layout, and not itself a distrax distribution.

    Args:
        bins: how many, all of one width.
        limit: they run from `-limit` to `limit`. It may be traced.

    Example:
        >>> histogram = jaxrl.distributions.Histogram(bins=51, limit=5.0)
        >>> target = histogram.encode(jnp.array(1.3))
        >>> print(f"{target.sum():.2f} {histogram.decode(jnp.log(target)):.2f}")
        1.00 1.30
    """

    bins: int
    limit: ArrayLike

    def __post_init__(self) -> None:
        object.__setattr__(self, "bins", positive_integer(self.bins, "bins"))
        checks.shape("Histogram", (), limit=self.limit)

    @property
    def edges(self) -> Float[Array, " bins+1"]:
        """[bins + 1], rising."""
        return jnp.asarray(self.limit) * np.linspace(-1, 1, self.bins + 1, dtype=np.float32)

    def encode(self, x: Float[Array, "..."]) -> Float[Array, "... bins"]:
        """Each bin's share [..., bins] of a Gaussian around `x` [...], clipped to the limits."""
        edges = self.edges
        scale = _SMOOTHING * (edges[1] - edges[0]) * 2**0.5
        below = jax.lax.erf((edges - jnp.clip(x, edges[0], edges[-1])[..., None]) / scale)
        return jnp.diff(below).clip(0) / (below[..., -1:] - below[..., :1])

    def decode(self, logits: Float[Array, "... bins"]) -> Float[Array, "..."]:
        """The mean values [...] of `logits` [..., bins]."""
        checks.shape("decode", (..., self.bins), logits=logits)
        centres = (self.edges[1:] + self.edges[:-1]) / 2
        return jnp.matmul(jax.nn.softmax(logits), centres, precision="highest")

    def clipped_loss(
        self, logits: Float[Array, "... bins"], target: Array, old: Array, clip: ArrayLike
    ) -> Float[Array, "..."]:
        """A cross-entropy that does not draw the value further than `clip` from the `old` one.

        It is 0 between that bound and a target beyond it. Elsewhere it is the lesser of the
        cross-entropies with the target and with the target clipped to the bounds.

        Args:
            logits: [..., bins].
            target: [...].
            old: [...], the values from before the update.
            clip: a scalar.

        Returns:
            The losses [...].
        """
        checks.broadcasts("clipped_loss", logits.shape[:-1], target=target, old=old)
        low, high, value = old - clip, old + clip, self.decode(logits)
        far_enough = ((target < value) & (value < low)) | ((high < value) & (value < target))
        log_probs = jax.nn.log_softmax(logits)
        whole, near = (
            (self.encode(x) * log_probs).sum(-1) for x in (target, target.clip(low, high))
        )
        return jnp.where(far_enough, 0, -jnp.maximum(whole, near))
