"""A robot's description joined to its model: checked, welded and measured."""

import itertools
import os
from collections.abc import Iterable
from typing import Any

import numpy as np

from jaxrl_envs.humanoid.engine import mujoco
from jaxrl_envs.humanoid.robots import Robot
from jaxrl_envs.humanoid.welding import welded_spec
from jaxrl_envs.protocol import Reflection
from jaxrl_envs.support.errors import UsageError, unknown
from jaxrl_envs.support.files import local_path

_CORNERS = np.array(list(itertools.product((-1, 1), repeat=3)))


class Body:
    """The robot with only its driven joints. Arrays over feet hold the left one first."""

    def __init__(self, robot: Robot) -> None:
        self.robot = robot
        try:
            whole = mujoco.MjModel.from_xml_path(os.fspath(local_path(robot.model)))
            data = _held_still(whole, robot)
            driven = [whole.joint(joint.name).id for joint in robot.joints]
            self._spec = welded_spec(whole, data, driven)
            self.model = model = self.spec().compile()
        except UsageError:
            raise
        except ValueError as error:
            raise UsageError(f"{robot.model}: {' '.join(str(error).split())}") from None
        self.kp, self.kd, self.pose = np.array([joint[1:4] for joint in robot.joints], "f4").T
        self.reflection = _reflection(robot)
        limited = model.jnt_actfrclimited[1:, None]
        self.torque_range = np.where(limited, model.jnt_actfrcrange[1:], [-np.inf, np.inf]).T
        self.weight = float(model.body_mass.sum() * -model.opt.gravity[2])

        _check_names(robot.feet, [whole.body(i).name for i in range(1, whole.nbody)], "body")
        self.feet, self.soles = map(
            np.array, zip(*(_sole(whole, data, model, foot) for foot in robot.feet), strict=True)
        )
        """The links that carry the soles, and in their frames [foot, side, heel or toe, xyz]."""
        left, right = (set(ancestors(model, foot)) for foot in self.feet)
        self.legs = sorted(left - right), sorted(right - left)
        if not all(self.legs):
            raise UsageError("each foot needs a driven joint that does not move the other")

    def spec(self) -> Any:
        """A copy of the welded robot, for a simulator to add its world to."""
        return self._spec.copy()


def ancestors(model: Any, link: int) -> list[int]:
    """From `link` up to the root."""
    return [int(link), *ancestors(model, model.body_parentid[link])] if link else []


def solid_geoms(model: Any, link: int) -> np.ndarray:
    """Those geoms of `link` that collide."""
    solid = (model.geom_contype | model.geom_conaffinity) != 0
    return np.flatnonzero(solid & (model.geom_bodyid == link))


def rotation_matrix(quaternion: np.ndarray) -> np.ndarray:
    matrix = np.empty(9)
    mujoco.mju_quat2Mat(matrix, quaternion)
    return matrix.reshape(3, 3)


def _held_still(model: Any, robot: Robot) -> Any:
    """The model's positions with its welded joints at their angles. Refuses a wrong description."""
    driven = [joint.name for joint in robot.joints]
    if list(np.flatnonzero(model.body_parentid == 0)) != [0, 1] or model.body_dofnum[1] != 6:
        raise UsageError(f"{robot.model} must hold one body in the world, with a free joint")
    if len(solid_geoms(model, 0)):
        raise UsageError(f"{robot.model} must hold the robot alone: the task adds the floor")
    is_hinge = model.jnt_type == mujoco.mjtJoint.mjJNT_HINGE
    hinges = [model.joint(i).name for i in np.flatnonzero(is_hinge)]
    _check_names(driven, hinges, "hinge")
    _check_names(robot.welded, [name for name in hinges if name not in driven], "undriven hinge")
    if driven != (ordered := [name for name in hinges if name in driven]):
        raise UsageError(f"list the joints once each, in the model's order: {', '.join(ordered)}")

    data = mujoco.MjData(model)
    for name, angle in robot.welded.items():
        data.joint(name).qpos = angle
    mujoco.mj_kinematics(model, data)
    return data


def _check_names(names: Iterable[str], known: list[str], kind: str) -> None:
    for name in names:
        if name not in known:
            raise unknown(name, known, kind)


def _reflection(robot: Robot) -> Reflection:
    names = [joint.name for joint in robot.joints]
    twins = [joint.mirror.removeprefix("-") for joint in robot.joints]
    _check_names(twins, names, "mirror joint")
    indices = [names.index(twin) for twin in twins]
    signs = [-1 if joint.mirror.startswith("-") else 1 for joint in robot.joints]
    for i, twin in enumerate(indices):
        if indices[twin] != i or signs[twin] != signs[i]:
            raise UsageError(f"{names[i]} mirrors {names[twin]}, which does not mirror it alike")
    return Reflection(indices, signs)


def _sole(whole: Any, data: Any, welded: Any, foot: str) -> tuple[int, np.ndarray]:
    """The link that `foot` is part of, and there the bottom of the box around its solid geoms."""
    if not len(geoms := solid_geoms(whole, whole.body(foot).id)):
        raise UsageError(f"the foot {foot} has no geom that collides")
    points = np.concatenate([_extremes(whole, geom) for geom in geoms])
    (x0, y0, z), (x1, y1, _) = points.min(0), points.max(0)
    corners = np.array([[[x, y, z] for x in (x0, x1)] for y in (y0, y1)])
    corners = data.body(foot).xpos + corners @ data.body(foot).xmat.reshape(3, 3).T
    link, rest = welded.geom(str(geoms[0])).bodyid[0], mujoco.MjData(welded)
    mujoco.mj_kinematics(welded, rest)
    return link, ((corners - rest.xpos[link]) @ rest.xmat[link].reshape(3, 3)).astype("f4")


def _extremes(model: Any, index: int) -> np.ndarray:
    """Points in the body's frame whose bounding box is the geom's."""
    geom, shapes, radius = model.geom(index), mujoco.mjtGeom, 0
    points = _CORNERS * model.geom_aabb[index, 3:]
    if geom.type[0] == shapes.mjGEOM_MESH:
        mesh = model.mesh(geom.dataid[0])
        points = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]]
    elif geom.type[0] == shapes.mjGEOM_CAPSULE:
        points, radius = _CORNERS * (0, 0, geom.size[1]), geom.size[0]
    points = geom.pos + points @ rotation_matrix(geom.quat).T
    return np.concatenate([points - radius, points + radius])
