"""Random closed tracks.

For a heading h, right is (cos h, sin h) and forward is (-sin h, cos h).
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float, Int, Key

from jaxrl_envs.support import backend
from jaxrl_envs.support.errors import UsageError

MAX_POINTS = 384
"""Longer tracks are drawn again."""

CHECKPOINTS = 12
SHARPEST_TURN = 0.31
STRIDE = 3.5
_LAPS = 5
"""The walker needs the first few to settle into a path that closes. The last one is kept."""


class Track(NamedTuple):
    points: Float[Array, "... MAX_POINTS 3"]
    """The x, y and heading of the centre line. Rows from `length` on mean nothing."""
    length: Int[Array, "..."]

    @classmethod
    def through(cls, points: ArrayLike) -> "Track":
        """The track with these rows of x, y and heading."""
        try:
            rows = np.asarray(points, np.float32)
        except (TypeError, ValueError):
            rows = np.empty(0)
        if rows.shape[1:] != (3,) or not 8 <= len(rows) <= MAX_POINTS:
            raise UsageError(f"track must be 8 to {MAX_POINTS} rows of x, y and heading")
        if not np.isfinite(rows).all() or (rows == np.roll(rows, 1, 0))[:, :2].all(1).any():
            raise UsageError("track must be finite, and no point may repeat the one before it")
        return cls(jnp.pad(rows, ((0, MAX_POINTS - len(rows)), (0, 0))), jnp.int32(len(rows)))


def random_tracks(key: Key[Array, ""], count: int) -> Track:
    """A batch of tracks. One attempt in twenty fails, so there are plenty of spare ones."""
    draws = jax.random.uniform(key, (count + count // 8 + 16, CHECKPOINTS, 2))
    tracks, closed = jax.vmap(attempt)(draws)
    (chosen,) = jnp.nonzero(closed, size=count, fill_value=closed.argmax())
    return jax.tree.map(lambda x: x[chosen], tracks)


def attempt(draws: Float[Array, "CHECKPOINTS 2"]) -> tuple[Track, Bool[Array, ""]]:
    """The lap of a walker around the checkpoints that uniform `draws` place, and if it closes."""
    sector, number = 2 * np.pi / CHECKPOINTS, jnp.arange(CHECKPOINTS)
    fixed = (number == 0) | (number == CHECKPOINTS - 1)
    angles = sector * (number + jnp.where(fixed, 0, draws[:, 0]))
    radii = jnp.where(fixed, 225, 50 + 100 * draws[:, 1])
    goal_x, goal_y = radii * jnp.cos(angles), radii * jnp.sin(angles)

    def walk(walker: tuple[Array, ...], _: None) -> tuple[tuple[Array, ...], tuple[Array, Array]]:
        x, y, heading, goal = walker
        angle = jnp.arctan2(y, x) % (2 * np.pi)
        goal = jnp.maximum(goal, jnp.sum(angles < angle)) % CHECKPOINTS
        angle -= 2 * np.pi * (angle > angles[-1])
        heading -= 2 * np.pi * jnp.trunc((heading - angle) / (1.5 * np.pi))
        cos, sin = jnp.cos(heading), jnp.sin(heading)
        aside = 6 * ((goal_x[goal] - x) * cos + (goal_y[goal] - y) * sin)
        turn = jnp.where(abs(aside) > 0.3, jnp.clip(aside / 1000, -SHARPEST_TURN, SHARPEST_TURN), 0)
        x, y = x - STRIDE * sin, y + STRIDE * cos
        return (x, y, heading - turn, goal), (angle, jnp.stack([x, y, heading - turn / 2]))

    start = jnp.float32(225), jnp.float32(0), jnp.float32(0), jnp.int32(0)
    _, (angle, points) = backend.scan(walk, start, length=_LAPS * MAX_POINTS, unroll=8)
    line = -sector / 2
    crossings = jnp.nonzero((angle[:-1] <= line) & (angle[1:] > line), size=_LAPS)[0] + 1
    first, length = crossings[-2], crossings[-1] - crossings[-2] - 1
    points = jnp.take(points, first + jnp.arange(MAX_POINTS), axis=0, mode="clip")

    dx, dy, _ = points[0] - points[length - 1]
    gap = jnp.hypot(dx * jnp.cos(points[0, 2]), dy * jnp.sin(points[0, 2]))
    return Track(points, length), (gap <= STRIDE) & (length > 0) & (length <= MAX_POINTS)
