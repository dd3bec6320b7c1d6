"""Canny's edge detector, pixel for pixel as OpenCV has it with its default aperture and norm."""

import functools

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, UInt8, UInt32

from jaxrl_envs.support.backend import by_platform, materialize

_TAN_22, _TAN_67, _ONE = 13573, 79109, 2**15
"""The slopes between flat, diagonal and upright gradients, in fixed point."""

_WORD = 32
_PASSES = 8
"""Of growth, between two checks for its end."""


def canny(images: UInt8[Array, "N H W"], low: int, high: int) -> Bool[Array, "N H W"]:
    """Peaks of the gradient above `high`, and those above `low` that a chain joins to them.

    An accelerator follows a chain for H + W pixels, and a CPU to its end.
    """
    _, height, width = images.shape

    def around(padded: Array) -> list[list[Array]]:
        wide = padded.astype(jnp.int32)
        return [[wide[:, i : i + height, j : j + width] for j in range(3)] for i in range(3)]

    (nw, n, ne), (w, _, e), (sw, s, se) = around(pad(images, inset=0))
    dx, dy = ne + 2 * e + se - nw - 2 * w - sw, sw + 2 * s + se - nw - 2 * n - ne
    flat, upright = _ONE * abs(dy) < _TAN_22 * abs(dx), _ONE * abs(dy) > _TAN_67 * abs(dx)
    direction = jnp.where(flat, 0, jnp.where(upright, 1, jnp.where(dx * dy < 0, 2, 3)))
    gradients = (4 * (abs(dx) + abs(dy)) + direction).astype(jnp.int16)
    gradients = _paste(gradients, 1, height + 2, width + 2).astype(jnp.uint32)  # ONNX's shifts.

    (nw, n, ne), (w, size, e), (sw, s, se) = around(gradients >> 2)
    direction = around(gradients & 3)[1][1]
    rival = jnp.maximum(nw, se)
    for i, pair in enumerate([(w, e - 1), (n, s - 1), (ne, sw)]):  # The first of equal peaks stays.
        rival = jnp.where(direction == i, jnp.maximum(*pair), rival)
    rank = jnp.where(size > rival, (size > low) + 2 * (size > high), 0).astype(jnp.uint8)
    rank = _paste(rank, 0, (height // _WORD + 1) * _WORD, width + 1)
    edges = _spread(_pack(rank >> 1), _pack(rank & 1), reach=height + width)
    return _unpack(edges)[:, :height, :width]


def pad(images: Array, inset: int) -> Array:
    """Frames each image with copies of the pixels that lie `inset` inside its border.

    On a CPU, `jnp.pad` takes longer than all the arithmetic that follows it.
    """
    for axis in (2, 1):
        first, last = (jax.lax.index_in_dim(images, i, axis) for i in (inset, -1 - inset))
        images = materialize(jnp.concatenate(materialize([first, images, last]), axis))
    return images


def _paste(images: Array, corner: int, height: int, width: int) -> Array:
    """`images` on a background of zeros."""

    def in_place(images: Array) -> Array:
        zeros = materialize(jnp.zeros((len(images), height, width), images.dtype))
        corners = 0, corner, corner
        return materialize(jax.lax.dynamic_update_slice(zeros, materialize(images), corners))

    def padded(images: Array) -> Array:  # Not `jnp.pad`, which jax2onnx takes only at fixed sizes.
        for axis, size in ((1, height), (2, width)):
            before, after = (
                jnp.zeros((*images.shape[:axis], n, *images.shape[axis + 1 :]), images.dtype)
                for n in (corner, size - corner - images.shape[axis])
            )
            images = jnp.concatenate([x for x in (before, images, after) if x.size], axis)
        return images

    return by_platform(images, cpu=in_place, default=padded)


def _spread(
    edges: UInt32[Array, "N h W"], weak: UInt32[Array, "N h W"], reach: int
) -> UInt32[Array, "N h W"]:
    """Grows `edges` through touching `weak` pixels, until they stop. A word is 32 rows.

    An accelerator cannot ask whether they have, so it grows them by `reach` pixels. Each image's
    last row and column are blank, so the whole batch can be one flat array.
    """
    width, allowed = edges.shape[2], weak.ravel()

    def grow(edges: Array) -> Array:
        margin = jnp.zeros(width + 1, edges.dtype)
        x = materialize(jnp.concatenate([margin, materialize(edges), margin]))
        x = x[:-2] | x[1:-1] | x[2:]
        above, same, below = x[: -2 * width], x[width:-width], x[2 * width :]
        near = same | same << 1 | same >> 1 | above >> (_WORD - 1) | below << (_WORD - 1)
        return near & allowed

    def some_passes(loop: tuple[Array, Array]) -> tuple[Array, Array]:
        before = by_platform(
            loop[0],
            cpu=lambda x: jax.lax.fori_loop(0, _PASSES - 1, lambda _, x: grow(x), x),
            default=lambda x: functools.reduce(lambda x, _: grow(x), range(_PASSES - 1), x),
        )
        after = grow(before)
        return after, (after != before).any()

    def to_the_end(edges: Array) -> Array:
        return jax.lax.while_loop(lambda loop: loop[1], some_passes, (edges, jnp.bool(True)))[0]

    def to_reach(edges: Array) -> Array:
        return jax.lax.fori_loop(0, reach, lambda _, x: grow(x), edges, unroll=_PASSES)

    grown = by_platform(edges.ravel(), cpu=to_the_end, portable=to_the_end, default=to_reach)
    return grown.reshape(edges.shape)


def _pack(bits: UInt8[Array, "N 32*h W"]) -> UInt32[Array, "N h W"]:
    rows = bits.reshape(len(bits), -1, _WORD, bits.shape[2]).astype(jnp.uint32)
    return functools.reduce(jnp.bitwise_or, (rows[:, :, i] << i for i in range(_WORD)))


def _unpack(words: UInt32[Array, "N h W"]) -> Bool[Array, "N 32*h W"]:
    bits = words[:, :, None] >> jnp.arange(_WORD, dtype=jnp.uint32)[:, None] & 1
    return materialize(bits.astype(jnp.uint8)).reshape(len(words), -1, words.shape[2]).astype(bool)
