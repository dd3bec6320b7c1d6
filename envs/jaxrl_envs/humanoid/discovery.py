"""A `Robot` from a maker's file: its feet, legs, standing pose, gains, limits and mirror."""

import os
from typing import Any

import numpy as np

from jaxrl_envs.humanoid import gains, mjcf
from jaxrl_envs.humanoid.engine import mujoco
from jaxrl_envs.humanoid.overrides import Overrides, by_joint, matching
from jaxrl_envs.humanoid.robots import Joint, Robot
from jaxrl_envs.humanoid.soles import sole, undersides
from jaxrl_envs.humanoid.symmetry import mirror_sign
from jaxrl_envs.humanoid.welding import torque_range
from jaxrl_envs.support.errors import UsageError, choose

_KNEE_BEND = 0.5
"""Radians. A straight leg can neither shorten nor push."""


def discover(path: str | os.PathLike[str], given: Overrides) -> Robot:
    model = mjcf.load(path)
    pose = _keyframe(model, given.keyframe)
    hinges = [name for name in pose if model.joint(name).type[0] == mujoco.mjtJoint.mjJNT_HINGE]
    feet = _feet(model, mjcf.posed(model, pose), given.feet, path)
    legs = _legs(model, feet)
    powered = [x for x in hinges if not model.nu or len(mjcf.motors_of(model, model.joint(x).id))]
    wanted = {name for pattern in given.joints for name in matching(pattern, hinges)}
    driven = [x for x in hinges if x in wanted] or [x for x in powered if x in legs[0] + legs[1]]
    if not driven:
        raise UsageError(f"{path}: no motor drives a hinge of a leg; name some with joints=[...]")
    passive = [x for x in legs[0] + legs[1] if x not in (*powered, *driven)]
    if not passive and not given.keyframe:
        pose |= _bent(model, pose, feet, [[x for x in leg if x in driven] for leg in legs])
    if angles := by_joint(given.pose, hinges):
        _check_pose(model, pose, angles, feet)
        pose |= angles

    standing = mjcf.posed(model, pose)
    ground = min(sole(model, standing, foot)[..., 2].min() for foot in feet)
    heights = {name: standing.joint(name).xanchor[2] - ground for name in driven}
    length = max([heights[x] for x in driven if x in legs[0] + legs[1]] or heights.values())
    kp, kd, limits, twins = (
        by_joint(x, driven) for x in (given.kp, given.kd, given.torque_limits, given.mirror)
    )
    joints = []
    for name in driven:
        part = _part(heights[name] / length)
        strength = gains.SHARES[part] * model.body_mass.sum() * 9.81 * length
        if np.isinf(limit := min(np.abs(torque_range(model, model.joint(name).id)))):
            limit = limits.setdefault(name, float(f"{strength:.2g}"))
        kp.setdefault(name, gains.stiffness(model, name, strength, limits.get(name, limit)))
        kd.setdefault(name, gains.damping(model, standing, name, kp[name]))
        twin = twins.get(name) or _twin(standing, name, driven)
        angle = round(float(np.ravel(pose[name])[0]), 4)
        joints.append(Joint(name, kp[name], kd[name], angle, twin))
        if kp[name] == 0:
            raise UsageError(f"the kp of {name} must be above 0")
    left, right = (model.body(foot).name for foot in feet)
    if (given.fall_height or 0) >= (height := given.height or round(float(-ground), 3)):
        raise UsageError(f"fall_height must be below the standing height of {height} m")
    return Robot(
        model=path,
        joints=joints,
        feet=(left, right),
        height=height,
        fall_height=given.fall_height or round(float(-ground - 0.35 * length), 3),
        welded={x: float(np.ravel(pose[x])[0]) for x in hinges if x not in driven + passive},
        passive={name: np.ravel(pose[name]).tolist() for name in passive},
        torque_limits=limits,
    )


def _check_pose(
    model: Any, pose: dict[str, Any], angles: dict[str, float], feet: list[int]
) -> None:
    """The user's `angles` are within range, and leave the feet as flat as they were."""
    for name, angle in angles.items():
        (low, high), limited = model.joint(name).range, model.joint(name).limited[0]
        if limited and not low <= angle <= high:
            raise UsageError(f"{name} turns from {low:.3g} to {high:.3g} radians, not to {angle}")
    usual, standing = mjcf.posed(model, pose), mjcf.posed(model, pose | angles)
    for foot in feet:
        before, after = (np.ptp(sole(model, x, foot), axis=(0, 1)) for x in (usual, standing))
        if after[:2].prod() < before[:2].prod() / 2 or after[2] > before[2] + 0.1 * before[0]:
            raise UsageError(
                f"that pose tilts {model.body(foot).name}; turn the hip and the ankle to match"
            )


def _keyframe(model: Any, name: str | None) -> dict[str, Any]:
    """Each joint's position in the named keyframe, or else in the likeliest."""
    data, keys = mujoco.MjData(model), [model.key(i).name for i in range(model.nkey)]
    usual = [key for key in keys if key.lower() in ("home", "stand")]
    if keys or name:
        chosen = choose(name, keys, "keyframe") if name else (usual + keys)[0]
        mujoco.mj_resetDataKeyframe(model, data, keys.index(chosen))
    return {data.joint(i).name: data.joint(i).qpos.copy() for i in range(1, model.njnt)}


def _feet(model: Any, data: Any, given: tuple[str, ...], path: Any) -> list[int]:
    """The bodies that reach lowest on each side."""
    if given:
        names = [model.body(i).name for i in range(1, model.nbody)]
        feet = [model.body(choose(name, names, "body")).id for name in given]
        for foot in feet:
            if not len(mjcf.solid_geoms(model, foot)):
                raise UsageError(f"the foot {model.body(foot).name} has no geom that collides")
        return feet
    solid = {i: x for i in range(2, model.nbody) if len(x := undersides(model, data, i))}
    sides = [[i for i, x in solid.items() if side * x[:, 1].mean() > 1e-3] for side in (1, -1)]
    if not all(sides):
        raise UsageError(f"{path}: found no feet; the robot must face +x, and its feet collide")
    return [min(side, key=lambda i: solid[i][:, 2].min()) for side in sides]


def _legs(model: Any, feet: list[int]) -> list[list[str]]:
    """Each leg's joints: those below the body where the two part."""
    left, right = (set(mjcf.ancestors(model, foot)) for foot in feet)
    above = [set(mjcf.ancestors(model, link)) for link in model.jnt_bodyid]
    return [
        [model.joint(i).name for i, links in enumerate(above) if links & own]
        for own in (left - right, right - left)
    ]


def _bent(
    model: Any, pose: dict[str, Any], feet: list[int], legs: list[list[str]]
) -> dict[str, Any]:
    """For straight legs: angles with bent knees, level feet, and the weight over the soles."""
    data = mjcf.posed(model, pose)
    pitching = [[x for x in leg if abs(data.joint(x).xaxis[1]) > 0.95] for leg in legs]
    if any(len(x) != 3 or abs(pose[x[1]] - model.joint(x[1]).qpos0) > 0.1 for x in pitching):
        return {}

    def leaning(lean: float) -> dict[str, Any]:
        turns = -_KNEE_BEND / 2 - lean, _KNEE_BEND, -_KNEE_BEND / 2 + lean
        return {
            name: pose[name] + turn * np.sign(data.joint(name).xaxis[1])
            for leg in pitching
            for name, turn in zip(leg, turns, strict=True)
        }

    def imbalance(angles: dict[str, Any]) -> float:
        data = mjcf.posed(model, pose | angles)
        return abs(data.subtree_com[1, 0] - sole(model, data, feet[0])[..., 0].mean())

    return min(map(leaning, np.linspace(-0.2, 0.2, 41)), key=imbalance)


def _part(height: float) -> str:
    """Of a leg, by a joint's share of its length above the ground."""
    return "ankle" if height < 0.28 else "knee" if height < 0.62 else "hip"


def _twin(standing: Any, name: str, driven: list[str]) -> str:
    image = standing.joint(name).xanchor * (1, -1, 1)
    for twin in sorted(driven, key=lambda x: np.linalg.norm(standing.joint(x).xanchor - image)):
        if sign := mirror_sign(standing, name, twin):
            return twin if sign > 0 else f"-{twin}"
    raise UsageError(
        f"no driven joint mirrors {name} in the standing pose; "
        "the robot must face +x, and be the same on both sides"
    )
