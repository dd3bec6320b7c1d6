"""A robot's description joined to its model: checked, welded and measured."""

from collections.abc import Iterable
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxrl_envs.humanoid import mjcf
from jaxrl_envs.humanoid.engine import mujoco
from jaxrl_envs.humanoid.robots import Robot
from jaxrl_envs.humanoid.soles import sole
from jaxrl_envs.humanoid.symmetry import checked_reflection
from jaxrl_envs.humanoid.welding import welded_spec
from jaxrl_envs.support.errors import UsageError, unknown


class Body:
    """The robot with only its driven and passive joints. Arrays over feet hold the left one first.

    J counts the driven joints, and V all that can move, the root's six included.
    """

    def __init__(self, robot: Robot) -> None:
        self.robot, self.whole = robot, mjcf.load(robot.model)
        whole, names = self.whole, [joint.name for joint in robot.joints]
        _check_description(whole, robot)
        kept = sorted(whole.joint(name).id for name in (*names, *robot.passive))
        try:
            self._spec = welded_spec(whole, mjcf.posed(whole, dict(robot.welded)), kept)
            for name, limit in robot.torque_limits.items():
                self._spec.joint(name).actfrcrange = -limit, limit
            self.model = model = self.spec().compile()
        except ValueError as error:
            raise UsageError(f"{robot.model}: {' '.join(str(error).split())}") from None
        self.kp, self.kd, self.pose = np.array([joint[1:4] for joint in robot.joints], "f4").T
        self.driven = driven = np.array([model.joint(name).id for name in names])
        self.angles = model.jnt_qposadr[driven] if robot.passive else slice(7, None)
        self.speeds = model.jnt_dofadr[driven] if robot.passive else slice(6, None)
        """Where the driven joints are in `qpos`, and in `qvel`."""
        limited = model.jnt_actfrclimited[driven, None]
        self.torque_range = np.where(limited, model.jnt_actfrcrange[driven], [-np.inf, np.inf]).T
        self.weight = float(model.body_mass.sum() * -model.opt.gravity[2])

        positions = {joint.name: joint.angle for joint in robot.joints} | dict(robot.passive)
        self.standing = mjcf.posed(model, positions)
        """MuJoCo's data in the standing pose, with the root at the origin."""
        unwelded = mjcf.posed(whole, positions | dict(robot.welded))
        feet = (self._sole(unwelded, foot) for foot in robot.feet)
        self.feet, self.soles = map(np.array, zip(*feet, strict=True))
        """The links that carry the soles, and in their frames [foot, side, heel or toe, xyz]."""
        left, right = (set(mjcf.ancestors(model, foot)) for foot in self.feet)
        self.legs = sorted(left - right), sorted(right - left)
        if not all(self.legs):
            raise UsageError("each foot needs a driven joint that does not move the other")
        self.reflection = checked_reflection(robot, self.standing)

    def spec(self) -> Any:
        """A copy of the welded robot, for a simulator to add its world to."""
        return self._spec.copy()

    def spread(self, values: Float[Array, " J"]) -> Float[Array, " V"]:
        """With zeros for the root and the passive joints."""
        if not self.robot.passive:
            return jnp.pad(values, (6, 0))
        return jnp.zeros(self.model.nv).at[self.speeds].set(values)

    def _sole(self, unwelded: Any, foot: str) -> tuple[int, np.ndarray]:
        """The link that `foot` is part of, and its sole there."""
        index = self.whole.body(foot).id
        if not len(geoms := mjcf.solid_geoms(self.whole, index)):
            raise UsageError(f"the foot {foot} has no geom that collides")
        link = self.model.geom(str(geoms[0])).bodyid[0]
        corners = sole(self.whole, unwelded, index) - self.standing.xpos[link]
        return link, (corners @ self.standing.xmat[link].reshape(3, 3)).astype("f4")


def _check_description(model: Any, robot: Robot) -> None:
    driven = [joint.name for joint in robot.joints]
    joints = [model.joint(i) for i in range(1, model.njnt)]
    hinges = [joint.name for joint in joints if joint.type[0] == mujoco.mjtJoint.mjJNT_HINGE]
    _check_names(driven, hinges, "hinge")
    _check_names(robot.torque_limits, driven, "driven joint")
    _check_names(robot.passive, [x.name for x in joints if x.name not in driven], "undriven joint")
    others = [name for name in hinges if name not in (*driven, *robot.passive)]
    _check_names(robot.welded, others, "undriven hinge")
    _check_names(robot.feet, [model.body(i).name for i in range(1, model.nbody)], "body")
    if driven != (ordered := [name for name in hinges if name in driven]):
        raise UsageError(f"list the joints once each, in the model's order: {', '.join(ordered)}")
    for name, position in robot.passive.items():
        if np.size(position) != (size := len(model.joint(name).qpos0)):
            raise UsageError(f"the passive joint {name} has {size} coordinates")


def _check_names(names: Iterable[str], known: list[str], kind: str) -> None:
    for name in names:
        if name not in known:
            raise unknown(name, known, kind)
