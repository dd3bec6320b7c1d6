"""What differs between episodes, and the commands and shoves within one."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Key

from jaxrl_envs.humanoid.body import Body
from jaxrl_envs.humanoid.ground import Ground
from jaxrl_envs.humanoid.joystick.build import Build
from jaxrl_envs.humanoid.joystick.controller import CONTROL_STEP, is_moving
from jaxrl_envs.humanoid.joystick.settings import JoystickSettings
from jaxrl_envs.humanoid.physics import Dynamics
from jaxrl_envs.humanoid.randomization import uniforms

_COMMAND_SECONDS, _SHOVE_SECONDS = 3.0, 5.0
"""Between two of each, on average. A robot that is told to stand is shoved twice as often."""


class Conditions(NamedTuple):
    dynamics: Dynamics
    ground: Ground
    delay: Float[Array, ""]
    """From an action to the motors, in control steps."""
    strength: Float[Array, " J"]
    """It scales both gains."""
    offsets: Float[Array, " J"]
    """The errors in the joints' zeros."""


def difficulty(progress: Array, settings: JoystickSettings) -> Array:
    """From 0 to 1. The robot first learns to walk with little in its way."""
    return jnp.minimum(0.1 + 0.9 * progress / max(settings.curriculum, 1e-9), 1)


def draw_conditions(
    key: Key[Array, ""], body: Body, build: Build, settings: JoystickSettings, level: Array
) -> Conditions:
    model, joints, links = body.model, body.pose.shape, (body.model.nbody - 1,)
    hardships, scalars, mass, shift, strength, offsets, damping, friction = uniforms(
        key, (5,), (6,), links, (*links, 3), joints, joints, joints, joints
    )
    # Each is absent from most episodes. All at once would teach only caution.
    load, delay, slip, bump, steep = level * jnp.maximum((hardships - 0.2) / 0.8, 0)
    grip, spacing, bearing, seed, motors, unlike = (scalars + 1) / 2
    scale, short = settings.randomization * level * unlike, min(build.size, 1)

    masses = model.body_mass[1:].astype("f4")
    payload = settings.payload * load * masses.sum()
    reach = build.size * np.array([0.03] + [0.005] * (len(masses) - 1), "f4")[:, None]
    dynamics = Dynamics(
        1 + 0.1 * scale * mass + payload * _payload_shares(masses) / masses,
        scale * reach * shift,
        model.dof_damping[6:].astype("f4")
        + body.spread(scale * 0.004 * body.kp * abs(damping))[6:],
        model.dof_frictionloss[6:].astype("f4") * (1 - scale)
        + body.spread(scale * _most_friction(body) * abs(friction))[6:],
    )
    low, high = settings.friction
    direction = jnp.stack([jnp.cos(2 * np.pi * bearing), jnp.sin(2 * np.pi * bearing)])
    ground = Ground(
        slope=jnp.tan(np.radians(settings.slope) * steep) * direction,
        bump=settings.roughness * short * bump,
        spacing=short * (0.07 + 0.25 * spacing**2),
        seed=(seed * 2**24).astype(jnp.uint32),
        friction=high + (low - high) * jnp.maximum(slip, grip / 2),
    )
    return Conditions(
        dynamics,
        ground,
        delay=delay * settings.delay / CONTROL_STEP,
        strength=1 + scale * (0.1 * strength + 0.2 * (motors - 0.5)),
        offsets=0.015 * scale * offsets,
    )


def draw_command(
    uniform: Float[Array, " 7"], build: Build, settings: JoystickSettings, level: Array
) -> Array:
    """One in five is zero, and each speed of the others is zero a third of the time."""
    if settings.command:
        return jnp.array(settings.command, jnp.float32)
    forwards, back, sideways, yaw = settings.top_speeds
    ranges = np.array([[-back, forwards], [-sideways, sideways], [-yaw, yaw]], "f4")
    low, high = ranges.T * np.array([build.pace, build.pace, 1], "f4")
    speeds, kept = (
        low + (high - low) * abs(uniform[:3]),
        abs(uniform[3:6]) > np.array([0.2, 0.4, 0.4], "f4"),
    )
    return jnp.minimum(0.35 + 1.5 * level, 1) * speeds * kept * (abs(uniform[6]) > 0.2)


def draw_events(
    key: Key[Array, ""], command: Array, build: Build, settings: JoystickSettings, level: Array
) -> tuple[Float[Array, " 3"], Float[Array, " 2"]]:
    """The next command, and what a shove adds to the root's velocity. Both come at any phase."""
    coins, draws, (bearing, strength) = uniforms(key, (2,), (7,), (2,))
    rates = 1 / _COMMAND_SECONDS, jnp.where(is_moving(command), 1, 2) / _SHOVE_SECONDS
    chances = CONTROL_STEP * jnp.array(rates)
    changes, shoved = abs(coins) < level * chances  # Each is noise in a beginner's advantages.
    speed = shoved * level * settings.shoves * build.pace * abs(strength)
    shove = speed * jnp.stack([jnp.cos(np.pi * bearing), jnp.sin(np.pi * bearing)])
    return jax.lax.select(changes, draw_command(draws, build, settings, level), command), shove


def _payload_shares(masses: np.ndarray) -> np.ndarray:
    """Half is carried, and half spread over all links."""
    return (masses / masses.sum() + (np.arange(len(masses)) == 0)).astype("f4") / 2


def _most_friction(body: Body) -> np.ndarray:
    return 2 * body.model.dof_frictionloss[body.speeds].astype("f4") + 0.004 * body.kp
