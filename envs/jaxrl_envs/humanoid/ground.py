"""Uneven ground: a slope with bumps, which is computed where it is touched and never stored."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, UInt

from jaxrl_envs.support import backend


class Ground(NamedTuple):
    """The bumps are random heights on a square grid, joined bilinearly."""

    slope: Float[Array, " 2"]
    """The rise for a metre along x and along y."""
    bump: Float[Array, ""]
    """The most that a grid point lies above or below the slope."""
    spacing: Float[Array, ""]
    seed: UInt[Array, ""]
    friction: Float[Array, ""]

    def surface(self, x: Array, y: Array) -> tuple[Array, Array, Array]:
        """The height, and its derivatives along x and y."""
        column, row = jnp.floor(x / self.spacing), jnp.floor(y / self.spacing)
        u, v = x / self.spacing - column, y / self.spacing - row
        a, b, c, d = (self._node(column + i, row + j) for j in (0, 1) for i in (0, 1))
        near, far = a + u * (b - a), c + u * (d - c)
        along = b - a + v * (d - c - b + a)
        return (
            self.slope[0] * x + self.slope[1] * y + near + v * (far - near),
            self.slope[0] + along / self.spacing,
            self.slope[1] + (far - near) / self.spacing,
        )

    def touch(
        self, points: Float[Array, "P 3 *B"]
    ) -> tuple[Float[Array, " P *B"], Float[Array, "P 3 3 *B"]]:
        """Each point's distance above the surface, and there the normal and two tangents."""
        height, dx, dy = backend.materialize(self.surface(points[:, 0], points[:, 1]))
        up, level = jax.lax.rsqrt(1 + dx**2 + dy**2), jax.lax.rsqrt(1 + dy**2)
        normal = jnp.stack([-dx * up, -dy * up, up], axis=1)
        across = jnp.stack([jnp.zeros_like(dy), level, dy * level], axis=1)
        frames = jnp.stack([normal, across, jnp.cross(normal, across, axis=1)], axis=1)
        return (points[:, 2] - height) * up, frames

    def _node(self, column: Array, row: Array) -> Array:
        i, j = (x.astype(jnp.int32).astype(jnp.uint32) for x in (column, row))
        bits = i * np.uint32(0x9E3779B1) + j * np.uint32(0x7FEB352D) + self.seed
        for factor in (0x85EBCA6B, 0xC2B2AE35):  # MurmurHash3's mixing.
            bits = (bits ^ (bits >> 15)) * np.uint32(factor)
        return self.bump * ((bits >> 8).astype(jnp.float32) / 2**23 - 1)
