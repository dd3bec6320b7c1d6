"""PD gains for a robot of any size."""

from typing import Any, NamedTuple

import numpy as np

from jaxrl_envs.humanoid.engine import mujoco

SHARES = {"hip": 0.45, "knee": 0.6, "ankle": 0.2}
"""Of the weight times the leg's length: a joint's stiffness, and its torque if it has no limit."""

_LAG = 0.035
"""Seconds: damping over stiffness."""

_HOLDING_RATE, _SHORTEST_STEP = 40.0, 0.002


class Gains(NamedTuple):
    kp: float
    kd: float


def stiffness(model: Any, joint: str, wanted: float, limit: float) -> float:
    """Near `wanted`, but reaching the torque's `limit` no sooner than at 0.25 rad.

    A geared servo's own damping may be so large that it needs more, to move in time.
    """
    return _round(max(min(wanted, limit / 0.25), model.joint(joint).damping[0] / (2 * _LAG)))


def damping(model: Any, standing: Any, joint: str, kp: float) -> float:
    """What a controller of stiffness `kp` adds to the joint's own."""
    more = max(_LAG * kp - model.joint(joint).damping[0], 0)
    return _round(min(more, _stable(model, standing, joint).kd))


def holding(model: Any, standing: Any, joint: str) -> Gains:
    """Stiff enough for the joint to pass as welded."""
    inertia, _ = _inertias(model, standing, joint)
    most = _stable(model, standing, joint)
    kp = min(inertia * _HOLDING_RATE**2, most.kp)
    return Gains(_round(kp), _round(min(2 * np.sqrt(kp * inertia), most.kd)))


def _stable(model: Any, standing: Any, joint: str) -> Gains:
    """The most for a controller that computes its torque once in each of the file's steps."""
    _, inertia = _inertias(model, standing, joint)
    step = max(model.opt.timestep, _SHORTEST_STEP)
    return Gains(0.1 * inertia / step**2, 0.5 * inertia / step)


def _inertias(model: Any, standing: Any, joint: str) -> tuple[float, float]:
    """What the joint's motor feels if all other joints are locked, and if they are free."""
    unit = np.eye(model.nv)[model.joint(joint).dofadr]
    locked, free = np.empty(model.nv), np.empty_like(unit)
    mujoco.mj_mulM(model, standing, locked, unit[0])
    mujoco.mj_solveM(model, standing, free, unit)
    return float(locked @ unit[0]), float(1 / (free[0] @ unit[0]))


def _round(x: float) -> float:
    return float(f"{x:.2g}")
