"""The ground: level, or one flight of stairs along x."""

from typing import NamedTuple

import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Float

TREAD = 0.3
NUM_STAIRS = 16


class Stairs(NamedTuple):
    """The ground is at height 0 before `start`, and level again after `NUM_STAIRS`."""

    start: Float[Array, ""]
    rise: Float[Array, ""]
    """Of each stair: negative going down, and 0 for level ground."""

    @classmethod
    def none(cls) -> "Stairs":
        return cls(jnp.zeros(()), jnp.zeros(()))

    def level(self, x: ArrayLike) -> Array:
        """How many risers lie before `x`."""
        return jnp.clip(jnp.floor((x - self.start) / TREAD) + 1, 0, NUM_STAIRS)

    def height(self, x: ArrayLike) -> Array:
        return self.rise * self.level(x)


class Touch(NamedTuple):
    """Where each corner of a sole meets the ground, or would."""

    gap: Float[Array, "... 2"]
    """Negative where they overlap."""
    point: Float[Array, "... 2 3"]
    normal_x: Float[Array, "... 2"]
    """0 where the ground pushes upwards, and +1 or -1 where a riser pushes along x."""


def touch(edges: Float[Array, "... 2 3"], stairs: Stairs | None) -> Touch:
    """One contact for each end of a sole's long `edges`.

    An end that hangs over a lower tread is replaced by the point where its edge crosses the nose
    of the higher one, so that half a foot on a stair is held as a box would be.
    """
    x, z = edges[..., 0], edges[..., 2]
    if stairs is None:
        return Touch(z, edges, jnp.zeros_like(z))
    uphill, level = jnp.sign(stairs.rise), stairs.level(x)
    top, below = stairs.rise * level, stairs.rise * level - abs(stairs.rise)
    riser = stairs.start + TREAD * (level - (uphill > 0))
    has_riser = jnp.where(uphill > 0, level > 0, level < NUM_STAIRS) & (uphill != 0)

    # An end inside a stair leaves by the nearer face. In the corner, the deeper overlap wins.
    past_riser = uphill * (riser - x)
    kicks = has_riser & (past_riser > z - top)
    gap = jnp.where(kicks, jnp.minimum(past_riser, z - below), z - top)
    normal_x = jnp.where(kicks & (past_riser <= z - below), -uphill, 0)

    other, nose_x, nose_z = edges[..., ::-1, :], riser[..., ::-1], top[..., ::-1]
    hangs = (nose_z > top) & ~kicks[..., ::-1]
    share = (nose_x - x) / jnp.where(hangs, other[..., 0] - x, 1)
    crossing = edges + share[..., None] * (other - edges)
    held = hangs & (crossing[..., 2] - nose_z < gap)
    return Touch(
        jnp.where(held, crossing[..., 2] - nose_z, gap),
        jnp.where(held[..., None], crossing, edges),
        jnp.where(held, 0, normal_x),
    )
