"""Where a foot meets the ground."""

import itertools
from typing import Any

import numpy as np

from jaxrl_envs.humanoid.engine import mujoco
from jaxrl_envs.humanoid.mjcf import solid_geoms

_CUBE = np.array(list(itertools.product((-1, 1), repeat=3)))
_TURNS = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_RIMS = np.array([(np.cos(a), np.sin(a), z) for a in _TURNS for z in (-1, 1)])
_LEVEL = 1 + 2 * np.cos(np.radians(15))
"""The trace of a frame that is turned by 15 degrees."""


def sole(model: Any, data: Any, foot: int) -> np.ndarray:
    """Four corners in the world, [right or left side, heel or toe, xyz], of a standing foot.

    They are the outermost of its lowest points, so a pointed heel or a single rod stays narrow.
    A foot's own frame says which way is up, unless it is far from level.
    """
    frame = data.xmat[foot].reshape(3, 3)
    frame = frame if frame.trace() > _LEVEL else np.eye(3)
    points = undersides(model, data, foot, frame[:, 2]) @ frame
    lowest = points[points[:, 2] <= points[:, 2].min() + 0.03 * np.ptp(points[:, 0]) + 1e-6]
    outwards = np.array([[(x, y, -1) for x in (-1, 1)] for y in (-1, 1)])
    return lowest[(outwards @ lowest.T).argmax(-1)] @ frame.T


def undersides(model: Any, data: Any, link: int, up: Any = (0, 0, 1)) -> np.ndarray:
    """Points [P, 3] in the world, among which are the lowest of each solid geom of `link`."""
    found = [np.zeros((0, 3))]
    for geom in solid_geoms(model, link):
        points, radius = _hull(model, geom)
        world = data.geom_xpos[geom] + points @ data.geom_xmat[geom].reshape(3, 3).T
        found.append(world - radius * np.asarray(up))
    return np.concatenate(found)


def _hull(model: Any, index: int) -> tuple[np.ndarray, float]:
    """A geom as the hull of balls: their centres in its frame, and their radius."""
    geom, shapes = model.geom(index), mujoco.mjtGeom
    (kind,), (radius, half, _) = geom.type, geom.size
    if kind == shapes.mjGEOM_MESH:
        mesh = model.mesh(geom.dataid[0])
        return model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]], 0
    if kind == shapes.mjGEOM_SPHERE:
        return np.zeros((1, 3)), radius
    if kind == shapes.mjGEOM_CAPSULE:
        return np.array([[0, 0, -half], [0, 0, half]]), radius
    if kind == shapes.mjGEOM_CYLINDER:
        return _RIMS * (radius, radius, half), 0
    return _CUBE * model.geom_aabb[index, 3:], 0
