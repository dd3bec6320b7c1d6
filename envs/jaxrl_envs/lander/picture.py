"""The lander's picture, framed as Gymnasium's."""

import numpy as np
from jaxtyping import UInt8
from PIL import Image, ImageDraw

from jaxrl_envs.lander.craft import HULL, SPACING
from jaxrl_envs.lander.env import HEIGHT, WIDTH, Flight
from jaxrl_envs.plane import Vector

_SIZE, _FINE = (600, 400), 2
_SKY, _MOON, _BODY = (12, 14, 28), (205, 205, 210), (128, 102, 230)
_FLAG, _FLAME = (230, 210, 40), (255, 140, 40)
_PAD = (4, 6)


def draw(flight: Flight) -> UInt8[np.ndarray, "400 600 3"]:
    image = Image.new("RGB", (_FINE * _SIZE[0], _FINE * _SIZE[1]), _SKY)
    pen, scale, craft = ImageDraw.Draw(image), image.width / WIDTH, flight.craft

    def pixels(*points: Vector) -> list[tuple[float, float]]:
        return [(scale * float(p.x), scale * float(HEIGHT - p.y)) for p in points]

    def on_hull(*points: Vector) -> list[tuple[float, float]]:
        return pixels(*(craft.origin + craft.turned(point) for point in points))

    ground = [Vector(SPACING * i, height) for i, height in enumerate(flight.terrain)]
    pen.polygon(pixels(*ground, Vector(WIDTH, 0), Vector(0, 0)), _MOON)
    for foot in (ground[i] for i in _PAD):
        top = foot + Vector(0, 1.6)
        pen.line(pixels(foot, top), _MOON, _FINE)
        pen.polygon(pixels(top, top + Vector(0.8, -0.17), top + Vector(0, -0.34)), _FLAG)

    if flight.main:
        tip = Vector(0, -0.3 - flight.main)
        pen.polygon(on_hull(Vector(-0.2, -0.3), Vector(0.2, -0.3), tip), _FLAME)
    if flight.side:
        tip = Vector(-flight.side - 0.2 * np.sign(flight.side), 0.4)
        pen.polygon(on_hull(Vector(0, 0.25), Vector(0, 0.55), tip), _FLAME)
    for foot in craft.feet:
        pen.line(pixels(craft.origin, craft.origin + foot), _BODY, 3 * _FINE)
    pen.polygon(on_hull(*(HULL[i] for i in range(len(HULL.x)))), _BODY)
    return np.asarray(image.reduce(_FINE))
