"""Which joint mirrors which, according to the kinematics."""

from typing import Any

import numpy as np

from jaxrl_envs.humanoid.robots import Robot
from jaxrl_envs.protocol import Reflection
from jaxrl_envs.support.errors import UsageError, unknown

_FLIP = np.array([1, -1, 1])


def mirror_sign(standing: Any, joint: str, twin: str) -> int:
    """1 or -1 if the `twin`'s axis is the mirror image of the `joint`'s, and else 0.

    An axis of rotation is a pseudovector: a reflection also reverses it.
    """
    one, other = standing.joint(joint), standing.joint(twin)
    cosine = -(one.xaxis * _FLIP) @ other.xaxis
    offset = np.linalg.norm(np.cross(one.xanchor * _FLIP - other.xanchor, other.xaxis))
    coincide = abs(cosine) > 0.98 and offset < 0.02 * np.ptp(standing.xpos[:, 2]) + 1e-3
    if joint == twin:  # What it moves must then lie in the middle.
        moved = standing.subtree_com[standing.model.joint(joint).bodyid[0]]
        coincide &= abs(moved[1]) < 0.04 * np.ptp(standing.xpos[:, 2]) + 1e-3
    return int(np.sign(cosine)) if coincide else 0


def checked_reflection(robot: Robot, standing: Any) -> Reflection:
    """Of the driven joints, as `robot` describes it. Refuses one that the model contradicts."""
    names = [joint.name for joint in robot.joints]
    twins = [joint.mirror.removeprefix("-") for joint in robot.joints]
    for twin in set(twins) - set(names):
        raise unknown(twin, names, "mirror joint")
    indices = [names.index(twin) for twin in twins]
    signs = [-1 if joint.mirror.startswith("-") else 1 for joint in robot.joints]
    for i, twin in enumerate(indices):
        if indices[twin] != i or signs[twin] != signs[i]:
            raise UsageError(f"{names[i]} mirrors {names[twin]}, which does not mirror it alike")
    for name, twin, sign in zip(names, twins, signs, strict=True):
        if not (found := mirror_sign(standing, name, twin)):
            raise UsageError(
                f"{twin} does not mirror {name} in the standing pose; "
                "the robot must face +x, and be the same on both sides"
            )
        if found != sign:
            raise UsageError(f"by its axis, the mirror of {name} is {'-' * (found < 0)}{twin}")
    return Reflection(indices, signs)


def joined(*parts: Reflection) -> Reflection:
    """Of vectors that are joined in this order."""
    indices, signs = [], []
    for part in parts:
        indices += [len(signs) + i for i in part.indices]
        signs += part.signs
    return Reflection(indices, signs)
