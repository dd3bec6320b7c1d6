"""Colours as three arrays, and the share of a pixel that a shape covers."""

from typing import Any

import jax.numpy as jnp
from jaxtyping import Array, Int

Colour = tuple[Any, ...]
"""Red, green and blue, from 0 to 255."""

BLEED = 0.5
"""Pygame fills every pixel that a polygon touches, which widens it by this many on each side."""

_DARKENING = 2
"""What pygame's scaling takes from each channel."""


def clamp(x: Array, low: float, high: float) -> Array:
    """`jnp.clip` in half the instructions, since it need not pass NaN on."""
    x = jnp.where(x > low, x, low)
    return jnp.where(x < high, x, high)


def overlap(centre: Any, size: Any, low: Any, high: Any) -> Array:
    """The share of an interval of `size` around `centre` that lies between `low` and `high`."""
    inverse = 1 / size
    above, below = (high - centre) * inverse, (centre - low) * inverse
    return jnp.maximum(jnp.minimum(above, 0.5) + jnp.minimum(below, 0.5), 0)


def blend(under: Colour, over: Colour, share: Any) -> Colour:
    return tuple(a + share * (b - a) for a, b in zip(under, over, strict=True))


def pack(colour: Colour) -> Int[Array, "..."]:
    """The colour as Gymnasium shows it, in the three low bytes of one integer."""
    red, green, blue = (clamp(x + (0.5 - _DARKENING), 0, 255).astype(jnp.int32) for x in colour)
    return red | green << 8 | blue << 16


def unpack(packed: Int[Array, "..."]) -> Colour:
    return tuple(jnp.float32((packed >> shift & 255) + _DARKENING) for shift in (0, 8, 16))
