"""Filters for batches of images of (height, width, channels)."""

import itertools
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from gymnasium.spaces import Box, Space
from jaxtyping import Array

from jaxrl_envs import edges, spaces
from jaxrl_envs.support.backend import materialize
from jaxrl_envs.support.errors import UsageError
from jaxrl_envs.wrappers import Filter, has_channels_first


def crop_images(space: Space, box: Sequence[int]) -> Filter:
    """Keeps `image[top:bottom, left:right]`, where `box` holds those four."""
    space = _image(space, "crop_images")
    height, width, _ = space.shape
    if len(box) != 4 or not (0 <= box[0] < box[1] <= height and 0 <= box[2] < box[3] <= width):
        raise UsageError(
            f"crop_images must be the top, bottom, left and right of a part of the "
            f"{height} x {width} image, not {list(box)}"
        )
    part = ..., slice(*box[:2]), slice(*box[2:]), slice(None)
    cropped = Box(space.low[part], space.high[part], dtype=space.low.dtype.type)
    return Filter.stateless(cropped, lambda x: x[part])


def grey_images(space: Space) -> Filter:
    """The brightness of RGB bytes, rounded down, with the weights of Gymnasium's wrapper."""
    space = _bytes(space, "grey_images", channels=3)

    def grey(x: Array) -> Array:
        red, green, blue = (x[..., i : i + 1].astype(jnp.uint32) for i in range(3))
        return ((2125 * red + 7154 * green + 721 * blue) // 10_000).astype(jnp.uint8)

    return _costly(Box(0, 255, (*space.shape[:2], 1), np.uint8), grey)


def sharpen_images(space: Space, strength: int) -> Filter:
    """Adds `strength` times a pixel's lead over each of four neighbours, mirrored at borders."""
    space = _bytes(space, "sharpen_images")
    height, width, channels = space.shape
    if min(height, width) < 2:
        raise UsageError(f"sharpen_images needs at least 2 x 2 pixels, not {height} x {width}")

    def sharpen(x: Array) -> Array:
        padded = edges.pad(x, inset=1).reshape(len(x), height + 2, -1).astype(jnp.int32)

        def at(row: int, column: int) -> Array:
            return padded[:, row : row + height, column * channels : (column + width) * channels]

        lead = 4 * at(1, 1) - at(0, 1) - at(2, 1) - at(1, 0) - at(1, 2)
        return jnp.clip(at(1, 1) + strength * lead, 0, 255).astype(jnp.uint8).reshape(x.shape)

    return _costly(Box(0, 255, space.shape, np.uint8), sharpen)


def find_edges(space: Space, thresholds: Sequence[int]) -> Filter:
    """255 on the Canny edges of a grey image, and 0 elsewhere."""
    space = _bytes(space, "edge_thresholds", channels=1)
    if len(thresholds) != 2 or thresholds[0] > thresholds[1]:
        raise UsageError(f"edge_thresholds must be a low and a high one, not {list(thresholds)}")

    def find(x: Array) -> Array:
        return edges.canny(x[..., 0], *thresholds)[..., None] * np.uint8(255)

    return _costly(Box(0, 255, space.shape, np.uint8), find)


def shrink_images(space: Space, factor: int) -> Filter:
    """Averages each square of `factor` x `factor` pixels."""
    space = _image(space, f"shrink_images {factor}")
    if any(np.mod(space.shape[:2], factor)):
        raise UsageError(
            f"shrink_images {factor} needs an image whose sides it divides, "
            f"not {spaces.describe(space)}"
        )

    def shrink(x: Any) -> Any:
        corners = itertools.product(range(factor), repeat=2)
        parts = [x[..., i::factor, j::factor, :].astype(np.float32) for i, j in corners]
        mean: Any = sum(parts) / len(parts)
        return (mean if np.issubdtype(x.dtype, np.floating) else mean.round()).astype(x.dtype)

    return _costly(Box(shrink(space.low), shrink(space.high), dtype=space.low.dtype.type), shrink)


def _costly(space: Box, function: Any) -> Filter:
    return Filter.stateless(space, lambda x: materialize(function(x)))._replace(costly=True)


def _image(space: Space, name: str) -> Box:
    if not isinstance(space, Box) or len(space.shape) != 3 or has_channels_first(space):
        raise UsageError(
            f"{name} needs an image (height, width, channels), not {spaces.describe(space)}"
        )
    return space


def _bytes(space: Space, name: str, channels: int | None = None) -> Box:
    space = _image(space, name)
    if space.dtype != np.uint8 or channels not in (None, space.shape[2]):
        kind = {None: "an", 1: "a grey", 3: "an RGB"}[channels]
        hint = "; set grey_images" if (channels, space.shape[2]) == (1, 3) else ""
        raise UsageError(f"{name} needs {kind} image of bytes, not {spaces.describe(space)}{hint}")
    return space
