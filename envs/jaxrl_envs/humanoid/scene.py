"""The robot on a floor with a movable flight of stairs, for native MuJoCo to simulate or draw."""

from typing import Any

import numpy as np

from jaxrl_envs.humanoid.body import Body
from jaxrl_envs.humanoid.engine import mujoco
from jaxrl_envs.humanoid.ground import Ground
from jaxrl_envs.humanoid.terrain import NUM_STAIRS, TREAD, Stairs

MAX_RISE = 0.2
"""The thickness of the boxes."""

_HALF_WIDTH, _LANDING = 1.5, 6.0


def scene(body: Body, level: bool = False) -> Any:
    """A spec whose mocap bodies are the floor, the treads and the upper landing, in that order.

    If it is `level`, there is only the floor.
    """
    spec, shapes = body.spec(), mujoco.mjtGeom
    ground = spec.worldbody.add_body(name="/floor", mocap=True)
    ground.add_geom(name="/floor", type=shapes.mjGEOM_PLANE, size=[0, 0, 1], conaffinity=0)
    for i, length in enumerate([] if level else [TREAD] * (NUM_STAIRS - 1) + [_LANDING]):
        size, shade = np.array([length / 2, _HALF_WIDTH, MAX_RISE / 2]), 0.62 + 0.1 * (i % 2)
        box = spec.worldbody.add_body(name=f"/stair{i}", mocap=True, pos=[0, 0, -10])
        box.add_geom(
            type=shapes.mjGEOM_BOX, size=size, rgba=[shade, shade, shade, 1], conaffinity=0
        )
    return spec


def place_ground(stairs: Stairs) -> np.ndarray:
    """The [..., NUM_STAIRS + 1, 3] positions of those bodies. No two surfaces coincide."""
    start, rise = (np.asarray(x)[..., None] for x in stairs)
    levels = np.arange(1, NUM_STAIRS)
    landing = np.where(rise > 0, TREAD * (NUM_STAIRS - 1) + _LANDING / 2, -_LANDING / 2)
    x = np.concatenate([start + TREAD * (levels - 0.5), start + landing], axis=-1)
    tops = np.concatenate([rise * levels, np.maximum(rise * NUM_STAIRS, 0)], axis=-1)
    positions = np.zeros((*rise.shape[:-1], NUM_STAIRS + 1, 3))
    positions[..., :1, 2] = np.minimum(rise * NUM_STAIRS, 0)
    positions[..., 1:, 0] = x
    positions[..., 1:, 2] = np.where(rise == 0, -10, tops - MAX_RISE / 2)
    return positions


def tilt_floor(ground: Ground) -> np.ndarray:
    """The floor's [..., 1, 4] quaternion on a slope. It has no bumps."""
    x, y = np.moveaxis(np.asarray(ground.slope)[..., None, :], -1, 0)
    halfway = np.stack([1 + np.sqrt(1 + x**2 + y**2), y, -x, 0 * x], axis=-1)
    return halfway / np.linalg.norm(halfway, axis=-1, keepdims=True)
