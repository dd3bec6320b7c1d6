"""What a simulator takes and gives. There are two: `mjx_physics` and `native_physics`."""

import math
from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxrl_envs.humanoid.body import Body
from jaxrl_envs.humanoid.ground import Ground
from jaxrl_envs.humanoid.terrain import Stairs


class Motion(NamedTuple):
    """MuJoCo's coordinates: the free root's, then the joints'."""

    qpos: Float[Array, " Q"]
    qvel: Float[Array, " V"]
    qacc: Float[Array, " V"]
    """The solver's next first guess."""
    foot_forces: Float[Array, " 2"]
    """The size of the ground's force on each."""


class Drive(NamedTuple):
    """What acts on the robot. The PD torque is recomputed at every physics step."""

    target: Float[Array, " J"]
    kp: Float[Array, " J"]
    kd: Float[Array, " J"]
    force: Float[Array, " V"]
    """Added to it: a push on the root, and what the motors give beyond their command."""

    def torque(self, motion: Motion, body: Body) -> Float[Array, " J"]:
        wanted = self.kp * (self.target - motion.qpos[body.angles])
        wanted -= self.kd * motion.qvel[body.speeds]
        return jnp.clip(wanted, *body.torque_range)


class Dynamics(NamedTuple):
    """How one instance differs from the model. L counts its links."""

    mass_scale: Float[Array, " L"]
    """It scales inertias too."""
    mass_shift: Float[Array, "L 3"]
    damping: Float[Array, " V-6"]
    friction: Float[Array, " V-6"]


class Joints(NamedTuple):
    """What the motors and the joints' friction come to, over one step on the device."""

    force: Float[Array, " V"]
    damping: Float[Array, " V-6"]
    inertia: Float[Array, " V"]
    """Added to the armature."""


Terrain = Stairs | Ground | None
Forward = Callable[[Motion, Joints, Dynamics, Terrain], tuple[Array, Array]]
"""One robot's `qacc` and `foot_forces`."""

Physics = Callable[[Motion, Drive, Dynamics, Terrain], Motion]
"""Advances one robot by a fixed time."""


def count_steps(seconds: float, longest: float) -> int:
    """The fewest equal steps, none over `longest`, that fill `seconds`."""
    return math.ceil(seconds / longest - 1e-6)
