"""What the tasks need to know about a robot, and those that ship."""

import dataclasses
import math
import os
import re
from collections.abc import Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import NamedTuple

from jaxrl_envs.support.errors import UsageError

_MODELS = Path(__file__).parent / "models"


class Joint(NamedTuple):
    """A driven hinge. Its torque is `kp * (angle + action - q) - kd * velocity`.

    Args:
        name: Of the joint in the robot's model.
        kp: Stiffness, in N m/rad.
        kd: Damping, in N m s/rad.
        angle: In the standing pose, in radians.
        mirror: The name of its twin on the other side, after a minus sign if a reflection turns
            that the other way, as with most rolls and yaws.

    Example:
        >>> from jaxrl_envs.humanoid import Joint
        >>> hip = Joint("left_hip_roll", kp=100, kd=10, angle=0.0, mirror="-right_hip_roll")
        >>> hip._replace(kp=150)
        Joint(name='left_hip_roll', kp=150, kd=10, angle=0.0, mirror='-right_hip_roll')
    """

    name: str
    kp: float
    kd: float
    angle: float
    mirror: str


@dataclasses.dataclass(frozen=True, kw_only=True)
class Robot:
    """A biped that faces +x, in SI units. Any humanoid task takes one as its argument `robot`.

    Args:
        model: An MJCF file with one free body at the root. Its floor is left out.
        joints: The driven joints, in the file's order. All others are welded, or `passive`.
        feet: The left and the right body.
        height: Of the root above the ground, which the rewards ask for.
        fall_height: With its root lower than this, the robot has fallen.
        welded: The angles of welded joints, where they are not 0.
        senses_torque: Whether it observes its commanded torques.
        passive: Joints that move without a motor, such as springs and the rods of closed loops,
            each with its `qpos` in the standing pose. Only `joystick` takes them.
        torque_limits: Of driven joints, in N m, in place of the file's.
        maker_names: For an exported controller: joints' names, where the maker's file has others.

    Example:
        >>> from jaxrl_envs.humanoid import Joint, Robot
        >>> robot = Robot(
        ...     model="biped.xml",  # Read by `jaxrl.make_env("h1_walk", robot=robot)`.
        ...     joints=[
        ...         Joint(f"{side}_{name}", kp=80, kd=4, angle=angle, mirror=f"{other}_{name}")
        ...         for side, other in [("left", "right"), ("right", "left")]
        ...         for name, angle in [("hip", -0.3), ("knee", 0.6), ("ankle", -0.3)]
        ...     ],
        ...     feet=("left_foot", "right_foot"),
        ...     height=0.7,
        ...     fall_height=0.5,
        ... )
        >>> len(robot.joints), robot.joints[1].mirror
        (6, 'right_knee')
    """

    model: str | os.PathLike[str]
    joints: Sequence[Joint]
    feet: tuple[str, str]
    height: float
    fall_height: float
    welded: Mapping[str, float] = dataclasses.field(default_factory=dict)
    senses_torque: bool = False
    passive: Mapping[str, Sequence[float]] = dataclasses.field(default_factory=dict)
    torque_limits: Mapping[str, float] = dataclasses.field(default_factory=dict)
    maker_names: Mapping[str, str] = dataclasses.field(default_factory=dict)

    def __post_init__(self) -> None:
        if len(self.feet) != 2 or self.feet[0] == self.feet[1]:
            raise UsageError(f"a robot needs two feet, the left and the right, not {self.feet}")
        if not self.joints or not all(isinstance(joint, Joint) for joint in self.joints):
            raise UsageError("a robot's joints must be a list of Joint")
        for name, *numbers, mirror in self.joints:
            if not (_are_finite(*numbers) and min(numbers[:2]) >= 0 and isinstance(mirror, str)):
                raise UsageError(f"{name} needs gains of 0 or more, an angle and its twin's name")
        if not _are_finite(self.height, self.fall_height, *self.welded.values()):
            raise UsageError("a robot's heights and welded angles must be numbers")
        for name, limit in self.torque_limits.items():
            if not (_are_finite(limit) and limit > 0):
                raise UsageError(f"the torque limit of {name} must be above 0")


def _are_finite(*numbers: object) -> bool:
    return all(isinstance(x, Real) and math.isfinite(x) for x in numbers)


def _legs(sides: tuple[str, str], *leg: tuple[str, float, float, float]) -> list[Joint]:
    def twin(name: str, side: str) -> str:
        return f"{'-' if name.endswith(('roll', 'yaw')) else ''}{side}_{name}"

    return [
        Joint(f"{side}_{name}", kp, kd, angle, twin(name, other))
        for side, other in (sides, sides[::-1])
        for name, kp, kd, angle in leg
    ]


H1 = Robot(
    model=_MODELS / "h1.xml",
    joints=_legs(
        ("left", "right"),
        ("hip_yaw", 100, 10, 0),
        ("hip_roll", 100, 10, 0),
        ("hip_pitch", 100, 10, -0.2),
        ("knee", 100, 10, 0.6),
        ("ankle", 20, 4, -0.4),
    ),
    feet=("left_ankle", "right_ankle"),
    height=0.98,
    fall_height=0.9,
    senses_torque=True,
)

JVRC = Robot(
    model=_MODELS / "jvrc.xml",
    joints=_legs(
        ("right", "left"),
        ("hip_pitch", 200, 20, math.radians(-30)),
        ("hip_roll", 200, 20, 0),
        ("hip_yaw", 200, 20, 0),
        ("knee", 250, 25, math.radians(50)),
        ("ankle_roll", 80, 8, 0),
        ("ankle_pitch", 80, 8, math.radians(-24)),
    ),
    feet=("left_ankle_pitch", "right_ankle_pitch"),
    height=0.8,
    fall_height=0.6,
    welded={
        f"{side}_{name}": angle
        for side, outward in (("left", 0.17), ("right", -0.17))
        for name, angle in (
            ("shoulder_pitch", -0.052),
            ("shoulder_roll", outward),
            ("elbow_pitch", -0.524),
        )
    },
)

ROBOTS = {"h1": H1, "jvrc": JVRC}


def _jvrc_names() -> dict[str, str]:
    """`left_hip_pitch` is `L_HIP_P` in jvrc_mj_description."""
    names = re.findall(r'<joint name="(\w+)"', Path(JVRC.model).read_text())
    return {
        x: re.sub(r"left|right|pitch|roll|yaw", lambda word: word[0][0], x).upper() for x in names
    }


FILES: dict[str, tuple[Path, dict[str, float], dict[str, str]]] = {
    "g1": (_MODELS / "g1.xml", {}, {}),
    "h1": (_MODELS / "h1.xml", {}, {}),
    "jvrc": (_MODELS / "jvrc.xml", dict(JVRC.welded), _jvrc_names()),
}
"""For `discovery`: each model, the pose of its arms if it has no keyframe, and `maker_names`."""
