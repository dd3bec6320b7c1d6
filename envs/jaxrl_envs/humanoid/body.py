"""A robot's description joined to its model: checked, welded and measured."""

import itertools
import os
from collections.abc import Iterable
from typing import Any

import numpy as np

from jaxrl_envs.errors import UsageError, unknown
from jaxrl_envs.humanoid.engine import mujoco
from jaxrl_envs.humanoid.robots import Robot
from jaxrl_envs.protocol import Reflection

_CORNERS = np.array(list(itertools.product((-1, 1), repeat=3)))


class Body:
    """The robot with only its driven joints. Arrays over feet hold the left one first."""

    def __init__(self, robot: Robot) -> None:
        self.robot = _checked(robot)
        try:
            self._spec = _weld(mujoco.MjSpec.from_file(os.fspath(robot.model)), robot)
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

        _check_names(robot.feet, [model.body(i).name for i in range(1, model.nbody)], "moving body")
        self.feet = np.array([model.body(name).id for name in robot.feet])
        self.foot_boxes = np.array([_bounds(model, foot) for foot in self.feet])
        """The lowest and the highest corner of each foot, in its own frame."""
        (x0, y0, z), (x1, y1, _) = self.foot_boxes.transpose(1, 2, 0)
        self.soles = np.array([[[x, y, z] for x in (x0, x1)] for y in (y0, y1)], "f4")
        self.soles = self.soles.transpose(3, 0, 1, 2)
        """[foot, side, heel or toe, xyz], in the foot's frame."""

    def spec(self) -> Any:
        """A copy of the welded robot, for a simulator to add its world to."""
        return self._spec.copy()


def solid_geoms(model: Any, body: int) -> np.ndarray:
    """Those geoms of `body` that collide."""
    solid = (model.geom_contype | model.geom_conaffinity) != 0
    return np.flatnonzero(solid & (model.geom_bodyid == body))


def rotation_matrix(quaternion: np.ndarray) -> np.ndarray:
    matrix = np.empty(9)
    mujoco.mju_quat2Mat(matrix, quaternion)
    return matrix.reshape(3, 3)


def _checked(robot: Robot) -> Robot:
    if len(robot.feet) != 2 or robot.feet[0] == robot.feet[1]:
        raise UsageError(f"a robot needs two feet, the left and the right, not {robot.feet}")
    if not 0 <= robot.fall_height < robot.height:
        raise UsageError("a robot's fall_height must be from 0 to below its height")
    for name, kp, kd, angle, _ in robot.joints:
        if not (np.isfinite([kp, kd, angle]).all() and min(kp, kd) >= 0):
            raise UsageError(f"{name} needs a finite angle, and finite gains of 0 or more")
    return robot


def _weld(spec: Any, robot: Robot) -> Any:
    """Strips the model of all but its links and driven joints, and merges the welded links."""
    model, driven = spec.compile(), [joint.name for joint in robot.joints]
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
    for name in robot.welded:
        link, child = spec.joint(name).parent, model.joint(name).bodyid[0]
        parent, inverse, quaternion = model.body_parentid[child], np.empty(4), np.empty(4)
        mujoco.mju_negQuat(inverse, data.xquat[parent])
        mujoco.mju_mulQuat(quaternion, inverse, data.xquat[child])
        link.pos = rotation_matrix(inverse) @ (data.xpos[child] - data.xpos[parent])
        link.quat, link.alt.type = quaternion, mujoco.mjtOrientation.mjORIENTATION_QUAT

    for motor in spec.actuators:  # A torque motor's range is its joint's torque limit.
        found = model.actuator(motor.id)
        if motor.target in driven and found.ctrllimited[0] and not found.biastype[0]:
            spec.joint(motor.target).actfrcrange = sorted(found.ctrlrange * found.gear[0])
    extras = spec.keys, spec.sensors, spec.actuators, spec.equalities, spec.tendons, spec.lights
    for element in itertools.chain(*extras, spec.excludes, spec.pairs, spec.cameras, spec.sites):
        spec.delete(element)
    for joint in spec.joints[1:]:
        if joint.name not in driven:
            spec.delete(joint)
    spec.compiler.fusestatic = True
    spec.compile()
    return spec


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


def _bounds(model: Any, body: int) -> np.ndarray:
    """The corners of the box around the solid geoms of `body`."""
    points = [
        model.geom_pos[geom] + (centre + _CORNERS * half) @ rotation_matrix(model.geom_quat[geom]).T
        for geom in solid_geoms(model, body)
        for centre, half in [model.geom_aabb[geom].reshape(2, 3)]
    ]
    if not points:
        raise UsageError(f"the foot {model.body(body).name} has no geom that collides")
    return np.array([np.min(points, axis=(0, 1)), np.max(points, axis=(0, 1))])
