"""The picture: the ground, the car over it, and the dashboard below.

Gymnasium fills polygons on a large canvas and averages it down. Here each pixel's share of each
shape is worked out directly, which smooths edges as that averaging does, at any resolution.
Places on the canvas are measured from its bottom left corner, in its own pixels.
"""

import itertools

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, UInt8

from jaxrl_envs.car_racing import ground
from jaxrl_envs.car_racing.car import WHEEL_SIZE, WHEELS, Car
from jaxrl_envs.car_racing.paint import BLEED, Colour, blend, overlap, pack, unpack
from jaxrl_envs.car_racing.road import Road
from jaxrl_envs.plane import Vector
from jaxrl_envs.support.backend import materialize

_CANVAS, _ORIGIN, _DASHBOARD = Vector(1000, 800), Vector(500, 200), 100
_FIRST_ZOOM, _ZOOM = 0.6, 16.2
_CAR_REACH = Vector(28, 48)

# The hull as a stack of strips: where they meet along the car, and how far each reaches aside.
_HULL_CUTS = 0.02 * np.array([-120, -90, -65, -40, -10, 20, 110, 130], np.float32)
_HULL_REACH = 0.02 * np.array([50, 27.5, 42.5, 50, 37.5, 17.75, 60], np.float32)


def photograph(
    road: Road, visited: Bool[Array, " tiles"], car: Car, seconds: Array, height: int, width: int
) -> UInt8[Array, "height width 3"]:
    """The view from above the car. It zooms in during the first second.

    `height` must be a multiple of 32, and `width` of 4.
    """
    zoom = _FIRST_ZOOM + (_ZOOM - _FIRST_ZOOM) * jnp.minimum(seconds, 1)
    pixel = Vector(_CANVAS.x / width, _CANVAS.y / height)
    x = pixel.x * (np.arange(width, dtype=np.float32) + 0.5)
    y = pixel.y * (np.arange(height, dtype=np.float32)[::-1] + 0.5)
    scene, dashboard = y[y > _DASHBOARD], y[y < _DASHBOARD]

    offsets = Vector(x, scene) - _ORIGIN
    view = ground.View(car.position, Vector.at(car.heading), zoom, offsets, pixel)
    image = materialize(ground.draw(road, visited, view))

    rows, columns = (
        slice(near[0], near[-1] + 1)
        for near in (
            np.flatnonzero(abs(offsets.y) < _CAR_REACH.y + pixel.y / 2),
            np.flatnonzero(abs(offsets.x) < _CAR_REACH.x + pixel.x / 2),
        )
    )
    around = Vector(offsets.x[columns], offsets.y[rows, None])
    patch = _draw_car(unpack(image[rows, columns]), car, around / zoom, pixel / zoom, BLEED / zoom)
    image = image.at[rows, columns].set(materialize(pack(patch)))
    dashboard = materialize(pack(_dashboard(car, Vector(x, dashboard[:, None]), pixel)))
    image = materialize(jnp.concatenate([image, dashboard]))
    return (image[..., None] >> np.array([0, 8, 16], np.int32)).astype(jnp.uint8)


def _draw_car(colour: Colour, car: Car, at: Vector, pixel: Vector, bleed: Array) -> Colour:
    """Paints over `colour`, whose pixels lie `at` these places in the hull's frame."""
    axles = Vector.at(car.wheel_angles)
    stripes = _stripes(car.roll)
    for i in range(4):
        on_wheel = (at - WHEELS[i]).in_frame(axles[i])
        wide = overlap(on_wheel.x, pixel.x, -WHEEL_SIZE.x - bleed, WHEEL_SIZE.x + bleed)
        tyre = overlap(on_wheel.y, pixel.y, -WHEEL_SIZE.y - bleed, WHEEL_SIZE.y + bleed)
        stripe = overlap(on_wheel.y, pixel.y, stripes[0][i] - bleed, stripes[1][i] + bleed)
        colour = tuple(x * (1 - wide * tyre) + 77 * wide * stripe for x in colour)

    # Bleeding lengthens the wings, which are wider than the strips that they meet.
    cuts = _HULL_CUTS + bleed * np.array([-1, 1, 0, 0, 0, 0, -1, 1], np.float32)
    hull = sum(
        overlap(at.x, pixel.x, -reach - bleed, reach + bleed) * overlap(at.y, pixel.y, *ends)
        for reach, ends in zip(_HULL_REACH, itertools.pairwise(cuts), strict=True)
    )
    return blend(colour, (204, 0, 0), hull)


def _stripes(roll: Float[Array, " 4"]) -> tuple[Array, Array]:
    """Where each tyre's stripe begins and ends. On the underside, it ends before it begins."""
    angles = roll, roll + 1.2
    under = [jnp.sin(angle) > 0 for angle in angles]
    first, second = (
        WHEEL_SIZE.y * jnp.where(hidden, jnp.sign(jnp.cos(angle)), jnp.cos(angle))
        for angle, hidden in zip(angles, under, strict=True)
    )
    end = jnp.where(under[0] & under[1], -jnp.inf, jnp.maximum(first, second))
    return jnp.minimum(first, second), end


def _dashboard(car: Car, at: Vector, pixel: Vector) -> Colour:
    """Bars for the speed, each wheel's spin, the steering and the yaw rate."""

    def bar(along: Array, size: float, base: float, length: Array) -> Array:
        return overlap(along, size, base + jnp.minimum(length, 0), base + jnp.maximum(length, 0))

    def upright(left: float, height: Array) -> Array:
        return overlap(at.x, pixel.x, left, left + 26) * bar(at.y, pixel.y, 20, height)

    def level(left: float, length: Array) -> Array:
        return bar(at.x, pixel.x, left, length) * overlap(at.y, pixel.y, 39, 80)

    speed = upright(125, 0.4 * car.velocity.norm)
    spins = [upright(175 + 25 * i, 0.2 * car.spin[i]) for i in range(4)]
    yaw = level(750, -20 * car.yaw_rate)
    red, green = 255 * speed + 51 * (spins[2] + spins[3]), speed + level(500, -250 * car.steering)
    return blend((red, 255 * green, 255 * (speed + sum(spins))), (255, 0, 0), yaw)
