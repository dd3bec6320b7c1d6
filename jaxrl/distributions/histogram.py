"""Regression as classification: HL-Gauss (Farebrother et al. 2024, arXiv:2403.03950)."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from jaxtyping import Array, Float

_SMOOTHING = 0.75
"""The Gaussian's standard deviation, in bin widths."""


@dataclasses.dataclass(frozen=True)
class Histogram:
    """Equal `bins` from `-limit` to `limit`."""

    bins: int
    limit: ArrayLike

    @property
    def edges(self) -> Float[Array, " bins+1"]:
        return jnp.asarray(self.limit) * np.linspace(-1, 1, self.bins + 1, dtype=np.float32)

    def encode(self, x: Float[Array, "..."]) -> Float[Array, "... bins"]:
        """Each bin's share of a Gaussian around `x`, which is first clipped to the bins."""
        edges = self.edges
        scale = _SMOOTHING * (edges[1] - edges[0]) * 2**0.5
        below = jax.lax.erf((edges - jnp.clip(x, edges[0], edges[-1])[..., None]) / scale)
        return jnp.diff(below).clip(0) / (below[..., -1:] - below[..., :1])

    def decode(self, logits: Float[Array, "... bins"]) -> Float[Array, "..."]:
        centres = (self.edges[1:] + self.edges[:-1]) / 2
        return jnp.matmul(jax.nn.softmax(logits), centres, precision="highest")

    def clipped_loss(
        self, logits: Float[Array, "... bins"], target: Array, old: Array, clip: ArrayLike
    ) -> Float[Array, "..."]:
        """A cross-entropy that does not draw the value further than `clip` from the `old` one.

        It is 0 between that bound and a target beyond it. Elsewhere it is the lesser of the
        cross-entropies with the target and with the target clipped to the bounds.
        """
        low, high, value = old - clip, old + clip, self.decode(logits)
        far_enough = ((target < value) & (value < low)) | ((high < value) & (value < target))
        log_probs = jax.nn.log_softmax(logits)
        whole, near = (
            (self.encode(x) * log_probs).sum(-1) for x in (target, target.clip(low, high))
        )
        return jnp.where(far_enough, 0, -jnp.maximum(whole, near))
