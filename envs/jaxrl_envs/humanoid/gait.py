"""The clock that says which foot should be in the air."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int


class Gait(NamedTuple):
    """A cycle of control steps: the right foot swings, both stand, the left swings, both stand."""

    swing: int
    support: int

    @property
    def period(self) -> int:
        return 2 * (self.swing + self.support)

    def clocks(self, phase: Int[Array, ""]) -> Float[Array, " 2"]:
        """For each foot, -1 while it should swing and +1 while it should stand."""
        lead, lag = 0.1 * self.support, 0.1 * self.swing
        time = (self._own(phase) + lead) % self.period
        lifted = smoothstep(time / (lead + lag))
        landed = smoothstep((time - lead - self.swing + lag) / (lead + lag))
        return 1 - 2 * (lifted - landed)

    def swung(self, phase: Int[Array, ""]) -> Float[Array, " 2"]:
        """The share of each foot's swing that is done. It stays 1 until the next begins."""
        return jnp.minimum(self._own(phase) / self.swing, 1)

    def observe(self, phase: Int[Array, ""]) -> Float[Array, " 2"]:
        angle = 2 * np.pi / self.period * phase
        return jnp.stack([jnp.sin(angle), jnp.cos(angle)])

    def between_swings(self, left_is_next: Array) -> Int[Array, ""]:
        """The phase halfway through a double support."""
        return (left_is_next * (self.period // 2) - self.support // 2) % self.period

    def is_between_swings(self, phase: Int[Array, ""]) -> Bool[Array, ""]:
        return (phase == self.between_swings(jnp.arange(2))).any()

    def _own(self, phase: Array) -> Int[Array, " 2"]:
        return (phase + np.array([self.period // 2, 0])) % self.period


def smoothstep(x: Array) -> Array:
    x = jnp.clip(x, 0, 1)
    return x * x * (3 - 2 * x)
