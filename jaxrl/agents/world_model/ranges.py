"""The values that each entry of the observation has taken, to which dreams are held."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jaxrl.primitives import parallel
from jaxrl_envs import spaces

_MARGIN = 0.1
"""The share of its range by which a dream may go beyond what was seen."""

_FAR = 1e30


class Range(NamedTuple):
    low: Float[Array, " D"]
    high: Float[Array, " D"]
    binary: Bool[Array, " D"]
    """Only 0 and 1 so far. Such an entry flips: a Gaussian would give half of a leg's contact."""

    @classmethod
    def empty(cls, size: int) -> "Range":
        far = jnp.full(size, _FAR, jnp.float32)
        return cls(far, -far, jnp.ones(size, bool))

    def update(self, x: Float[Array, "T N D"], counts: Array, axis_name: str | None) -> "Range":
        """With those of the observations that `counts` [T, N] marks."""

        def most(x: Array) -> Array:
            return parallel.largest(
                x.max((0, 1), where=counts[..., None], initial=-_FAR), axis_name
            )

        binary = self.binary & (most(1.0 * ((x != 0) & (x != 1))) <= 0)
        return Range(jnp.minimum(self.low, -most(-x)), jnp.maximum(self.high, most(x)), binary)

    def clip(self, x: Float[Array, "... D"], space: spaces.Box) -> Array:
        """The margin stays within the `space`, unless the environment itself has left that."""
        margin = _MARGIN * (self.high - self.low)
        low = jnp.maximum(self.low - margin, jnp.minimum(self.low, space.low.ravel()))
        high = jnp.minimum(self.high + margin, jnp.maximum(self.high, space.high.ravel()))
        return x.clip(low, high)
