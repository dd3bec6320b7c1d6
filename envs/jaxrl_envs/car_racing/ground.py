"""Drawing the grass, the road and its kerbs.

Each block of 4 x 4 pixels finds the joint nearest to it, and draws only the two tiles that meet
there. The rest is arithmetic on whole rows of blocks, so no track needs a texture.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PyTree

from jaxrl_envs.car_racing.paint import BLEED, Colour, blend, clamp, pack
from jaxrl_envs.car_racing.road import FIELD, KERB_WIDTH, Road
from jaxrl_envs.car_racing.track import MAX_POINTS, STRIDE
from jaxrl_envs.plane import Vector
from jaxrl_envs.support.backend import materialize, scan

_BLOCK = 4
_SQUARE = 100 / 6
_SKIP, _CHUNK = 3, 16
"""The search for the nearest joint tries one in `_SKIP`, and `_CHUNK` of those in a pass."""


class _Ruler(NamedTuple):
    """Measures how far places on the canvas lie from a line in the world, in pixels."""

    slope: Vector
    offset: Array

    def __call__(self, at: Vector) -> Array:
        return self.slope.dot(at) + self.offset


class View(NamedTuple):
    position: Vector
    right: Vector
    zoom: Float[Array, ""]
    """Canvas pixels to a unit of the world."""
    offsets: Vector
    """Of the columns and of the rows from `position`, on the canvas."""
    pixel: Vector
    """Its size on the canvas."""

    def scale(self, direction: Vector) -> Array:
        """Pixels to a unit of the world, along `direction`. They are not square."""
        seen = direction.in_frame(self.right)
        return self.zoom / Vector(seen.x * self.pixel.x, seen.y * self.pixel.y).norm

    def ruler(self, point: Vector, gradient: Vector) -> _Ruler:
        """It reads 0 at `point`, and grows by `gradient` for each unit of the world."""
        slope = gradient.in_frame(self.right) / self.zoom
        return _Ruler(slope, (self.position - point).dot(gradient))


class _Tile(NamedTuple):
    """Lengths are in pixels."""

    aside: _Ruler
    """From the centre line, towards the kerb."""
    half_width: Array
    grey: Array
    kerb: Array
    white: Array
    """The kerb's green and blue."""


def draw(road: Road, visited: Bool[Array, " tiles"], view: View) -> Int[Array, "rows columns"]:
    """The packed colours of the ground."""
    x, y = (a.reshape(-1, _BLOCK) for a in (view.offsets.x, view.offsets.y))
    joints = _nearest_joints(road, view, Vector(x.mean(1), y.mean(1)))
    # The pixels are laid out as [place in the block, block].
    shape = _BLOCK, _BLOCK, len(y), len(x)
    x, y = np.broadcast_to(x.T[None, :, None], shape), np.broadcast_to(y.T[:, None, :, None], shape)
    at = Vector(x.reshape(_BLOCK**2, -1), y.reshape(_BLOCK**2, -1))
    packed = materialize(pack(_draw_road(_grass(view, at), road, visited, joints, view, at)))
    return packed.reshape(shape).transpose(2, 0, 3, 1).reshape(_BLOCK * shape[2], -1)


def _nearest_joints(road: Road, view: View, blocks: Vector) -> Int[Array, " blocks"]:
    """`blocks` holds the places of the grid's columns and rows."""
    points = (road.point[::_SKIP] - view.position).in_frame(view.right)
    numbers, bits = np.arange(0, MAX_POINTS, _SKIP)[:, None], MAX_POINTS.bit_length()

    def squares(points: Array, lines: np.ndarray) -> Array:
        squares = jnp.minimum(32 * jnp.square(points[:, None] - lines / view.zoom), 2**20)
        return squares.astype(jnp.int32) << bits

    # On a grid, a squared distance is one sum. With the joint's number in its low bits,
    # the least of them also says whose it is.
    def nearer(best: Array, chunk: tuple[Array, Array]) -> tuple[Array, None]:
        sums = (y[:, None] + x for x, y in zip(*chunk, strict=True))
        return functools.reduce(jnp.minimum, sums, best), None

    terms = squares(points.x, blocks.x) + numbers, squares(points.y, blocks.y)
    chunks = jax.tree.map(lambda x: x.reshape(-1, _CHUNK, x.shape[1]), terms)
    worst = jnp.full((len(blocks.y), len(blocks.x)), np.iinfo(np.int32).max)
    near = scan(nearer, worst, chunks)[0].ravel() & 2**bits - 1

    centres = Vector(*(x.ravel() for x in np.meshgrid(blocks.x, blocks.y)))
    centres = view.position + centres.from_frame(view.right) / view.zoom
    point, joint, turn = _pick((road.point, road.joint, road.turn), near)
    offset = (centres - point).in_frame(joint)
    # Joints lie closer together on the inside of a bend.
    ahead = offset.y / jnp.maximum(STRIDE + turn * offset.x, 1)
    return materialize(_around(road, near + jnp.clip(ahead.round(), -2, 2).astype(jnp.int32)))


def _grass(view: View, at: Vector) -> Colour:
    def stripes_and_field(axis: Vector) -> tuple[Array, Array]:
        scale = view.scale(axis)
        period, ruler = 2 * _SQUARE * scale, view.ruler(Vector(0, 0), axis * scale)
        reach = period / 4 + BLEED * scale / view.zoom
        period, frequency, ruler, reach, field = materialize(
            (period, 1 / period, ruler, reach, FIELD * scale)
        )
        along = ruler(at)
        from_middle = along - period * (jnp.floor(along * frequency + 0.25) + 0.25)
        return _share(reach - abs(from_middle)), _share(field - abs(along))

    (stripe_x, field_x), (stripe_y, field_y) = map(stripes_and_field, (Vector(1, 0), Vector(0, 1)))
    field = field_x * field_y
    return 102 * field, (204 + 26 * stripe_x * stripe_y) * field, 102 * field


def _draw_road(
    colour: Colour, road: Road, visited: Array, joints: Array, view: View, at: Vector
) -> Colour:
    tiles = joints, _around(road, joints + 1)
    point, joint, kerbs = materialize(
        (_pick(road.point, joints), _pick(road.joint, joints), [_pick(road.kerb, i) for i in tiles])
    )
    scale = materialize(view.scale(joint))
    bleed, towards_kerb = BLEED * scale / view.zoom, jnp.where(sum(kerbs) < 0, -scale, scale)

    def tile(i: Array, kerb: Array) -> _Tile:
        across, half_width, seen = materialize(_pick((road.across, road.half_width, visited), i))
        grey = jnp.where(seen, 102, 102 + jnp.floor(2.55 * (i - 3 * jnp.floor(i / 3 + 0.1))))
        aside = view.ruler(point, across * towards_kerb)
        return _Tile(aside, half_width * scale + bleed, grey, abs(kerb), 255 * abs(kerb) * (~i & 1))

    past = view.ruler(point, joint.left * view.scale(joint.left))
    before, after, past, bleed, kerb_width = materialize(
        (*map(tile, tiles, kerbs), past, 2 * bleed, KERB_WIDTH * scale)
    )
    share = _share(past(at))
    shape = jax.tree.map(lambda a, b: jnp.where(share < 0.5, a, b), before[:2], after[:2])
    grey, kerb, white = blend(before[2:], after[2:], share)
    aside, half_width = shape[0](at), shape[1]
    colour = blend(colour, (grey,) * 3, _share(half_width - abs(aside)))
    outside = aside - half_width
    strip = _share(outside + bleed) - _share(outside - kerb_width)
    kept = 1 - strip * kerb
    return tuple(
        x * kept + strip * y for x, y in zip(colour, (255 * kerb, white, white), strict=True)
    )


def _share(depth: Array) -> Array:
    """Of a pixel whose centre is `depth` pixels inside an edge."""
    return clamp(depth + 0.5, 0, 1)


def _around(road: Road, tiles: Array) -> Array:
    """Wraps numbers that are less than a lap out of range."""
    return tiles + jnp.where(
        tiles < 0, road.length, jnp.where(tiles < road.length, 0, -road.length)
    )


def _pick(tree: PyTree, tiles: Array) -> PyTree:
    return jax.tree.map(
        lambda x: x.at[tiles].get(mode="promise_in_bounds", wrap_negative_indices=False), tree
    )
