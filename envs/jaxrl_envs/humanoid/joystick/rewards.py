"""What the joystick task pays for."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from jaxrl_envs.humanoid import rewards
from jaxrl_envs.humanoid.body import Body
from jaxrl_envs.humanoid.gait import Gait
from jaxrl_envs.humanoid.joystick.build import Build
from jaxrl_envs.humanoid.joystick.controller import CONTROL_STEP
from jaxrl_envs.humanoid.kinematics import Posture, along_heading, yaw_of

WEIGHTS = {
    "velocity": 0.28,
    "drift": 0.2,
    "turning": 0.11,
    "footing": 0.14,
    "foot_force": 0.12,
    "foot_speed": 0.11,
    "clearance": 0.13,
    "upright": 0.04,
    "height": 0.02,
    "posture": 0.03,
    "calm": 0.02,
    "effort": -0.1,
    "saturation": -0.05,
    "action_rate": -0.05,
    "joint_limits": -0.3,
}
"""Terms with positive weights are at most 1. The others are costs, which are 0 at best."""

_LIFT = 0.09


class Truth(NamedTuple):
    """The robot after a control step, without noise."""

    posture: Posture
    height: Float[Array, ""]
    """Of the root, above the ground under the feet."""
    velocity: Float[Array, " 3"]
    """Forwards, leftwards and in yaw, smoothed."""
    drift: Float[Array, " 3"]
    """The velocity less the command, over about a stride, in which the body's sway cancels."""
    spin: Float[Array, " 3"]
    angles: Float[Array, " J"]
    torque: Float[Array, " J"]
    action_change: Float[Array, " J"]
    foot_heights: Float[Array, " 2"]
    foot_speeds: Float[Array, " 2"]
    foot_loads: Float[Array, " 2"]
    """As shares of the robot's weight."""


def terms(
    truth: Truth,
    command: Float[Array, " 3"],
    phase: Float[Array, ""],
    stands: Bool[Array, ""],
    gait: Gait,
    body: Body,
    build: Build,
) -> dict[str, Array]:
    """One for each of `WEIGHTS`."""
    error, lift = truth.velocity - command, _LIFT * build.pace**2
    clocks = jnp.where(stands, 1, gait.clocks(phase))
    arches = rewards.arch(jnp.where(stands, 0, gait.swung(phase)), lift)
    left, right = truth.posture.feet
    apart = along_heading(left - right, yaw_of(truth.posture.rotation))
    misstep = apart[:2] - _stance(command * ~stands, phase, gait, build)
    offsets = (truth.angles - body.pose) * jnp.where(stands, 1, 1 - 0.85 * build.pitches)
    load = abs(truth.torque) / np.minimum(abs(body.torque_range).min(0), 2 * body.kp)
    return {
        "velocity": _tracking(error[:2] / build.pace, 4, 40),
        "drift": 0.75 * jnp.exp(-3 * jnp.linalg.norm(truth.drift[:2]) / build.pace)
        + 0.25 * jnp.exp(-2 * abs(truth.drift[2])),
        "turning": _tracking(error[2], 2, 20),
        "foot_force": rewards.foot_force(clocks, truth.foot_loads),
        "foot_speed": rewards.foot_speed(clocks, truth.foot_speeds / build.pace),
        "clearance": rewards.clearance(truth.foot_heights - arches, lift),
        "upright": rewards.closeness(truth.posture.rotation[:2, 2], 50),
        "height": rewards.closeness((truth.height - body.robot.height) / build.size, 300),
        "posture": rewards.closeness(offsets, 5),
        "footing": _tracking(misstep / build.size, 15, 200),
        "calm": rewards.closeness(truth.spin[:2], 1),
        "effort": jnp.square(load).mean(),
        "saturation": jnp.clip(5 * (load - 0.8), 0, 1).sum(),
        "action_rate": jnp.square(truth.action_change).mean(),
        "joint_limits": _past_limits(truth.angles, body),
    }


def _stance(command: Array, phase: Array, gait: Gait, build: Build) -> Float[Array, " 2"]:
    """From the right foot to the left, in strides that make the commanded speed.

    The speed answers an action only a step later, and this does so at once.
    """
    forwards, leftwards = command[:2] * gait.period * CONTROL_STEP / 2
    lead = jnp.cos(2 * np.pi * (phase + gait.support / 2) / gait.period)
    return jnp.stack([forwards * lead, build.width + abs(leftwards) + leftwards * lead])


def _tracking(error: Array, loose: float, exacting: float) -> Array:
    return (rewards.closeness(error, loose) + rewards.closeness(error, exacting)) / 2


def _past_limits(angles: Array, body: Body) -> Array:
    """Radians into the last twentieth of each range."""
    (low, high), limited = body.model.jnt_range[body.driven].T, body.model.jnt_limited[body.driven]
    middle, reach = ((low + high) / 2).astype("f4"), (0.45 * (high - low)).astype("f4")
    return jnp.where(limited.astype(bool), jnp.maximum(abs(angles - middle) - reach, 0), 0).sum()
