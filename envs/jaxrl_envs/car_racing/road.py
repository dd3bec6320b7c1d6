"""The tiles of a track, and which of them a wheel touches."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxrl_envs.car_racing.track import MAX_POINTS, SHARPEST_TURN, Track
from jaxrl_envs.plane import Vector

HALF_WIDTH = 40 / 6
KERB_WIDTH = 8 / 6
FIELD = 2000 / 6
"""The grass ends this far from the origin, along either axis."""

_FAR = 1e4
"""Where the points that pad a track are put, so that nothing ever meets them."""

_SKIN = 0.02
"""Box2D's shapes touch from this far apart."""

_BEND = 4
"""So many sharp turns in a row, all one way, earn a kerb."""


class Road(NamedTuple):
    """Tile i lies between joints i - 1 and i: lines across the road, through the track's points."""

    point: Vector
    joint: Vector
    """Along each joint, to the right."""
    previous_point: Vector
    previous_joint: Vector
    across: Vector
    """Across each tile, to the right."""
    half_width: Float[Array, " MAX_POINTS"]
    turn: Float[Array, " MAX_POINTS"]
    """From the previous joint's heading, to the left."""
    kerb: Float[Array, " MAX_POINTS"]
    """1 if the tile has a kerb on its right, -1 on its left, or else 0."""
    length: Int[Array, ""]


def pave(track: Track) -> Road:
    tiles = jnp.arange(MAX_POINTS)

    def shifted(x: Array, by: int) -> Array:
        return x[(tiles + by) % track.length]

    x, y, heading = (shifted(column, 0) for column in track.points.T)
    point, joint = Vector(x, y), Vector.at(heading)
    previous_point = Vector(shifted(x, -1), shifted(y, -1))
    previous_joint = Vector(shifted(joint.x, -1), shifted(joint.y, -1))
    back = previous_point - point
    across = back.left / back.norm
    half_width = HALF_WIDTH * (across.dot(joint) + across.dot(previous_joint)) / 2

    turn = heading - shifted(heading, -1)
    sharp = jnp.where(abs(turn) > SHARPEST_TURN / 5, jnp.sign(turn), 0)
    bend_ends = abs(sum(shifted(sharp, -i) for i in range(_BEND))) == _BEND
    in_bend = sum(shifted(jnp.float32(bend_ends), i) for i in range(_BEND)) > 0
    kerb = jnp.where(in_bend, -jnp.sign(turn), 0)

    point += Vector(jnp.where(tiles < track.length, 0, _FAR), 0)
    half_width = jnp.where(tiles < track.length, half_width, -_FAR)
    shape = across, half_width, previous_joint.cross(joint), kerb
    return Road(point, joint, previous_point, previous_joint, *shape, track.length)


def touched(road: Road, centre: Vector, right: Vector, size: Vector) -> Bool[Array, " MAX_POINTS"]:
    """The tiles that a rectangle with half-sides `size` overlaps.

    Only a tile's own sides are tried as separating axes, so grazing its corner counts too.
    """

    def reach(direction: Vector) -> Array:
        return size.x * abs(direction.dot(right)) + size.y * abs(direction.cross(right)) + _SKIN

    offset, entry, exit = centre - road.point, road.previous_joint.left, road.joint.left
    return (
        ((centre - road.previous_point).dot(entry) > -reach(entry))
        & (offset.dot(exit) < reach(exit))
        & (abs(offset.dot(road.across)) < road.half_width + reach(road.across))
    )
