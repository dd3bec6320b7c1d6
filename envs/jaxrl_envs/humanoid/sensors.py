"""What the robot feels of itself."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Key

from jaxrl_envs.humanoid.body import Body
from jaxrl_envs.humanoid.kinematics import Posture
from jaxrl_envs.humanoid.physics import Motion
from jaxrl_envs.humanoid.symmetry import joined
from jaxrl_envs.protocol import Reflection


class _Sensor(NamedTuple):
    noise: float
    """The most, either way."""
    reflection: Reflection


class Sensors:
    """Roll and pitch, angular velocity, joint angles and velocities, and on some robots torques."""

    def __init__(self, body: Body) -> None:
        sensors = [
            _Sensor(0.05, Reflection([0, 1], [-1, 1])),
            _Sensor(0.05, Reflection([0, 1, 2], [-1, 1, -1])),
            _Sensor(0.02, body.reflection),
            _Sensor(0.05, body.reflection),
            _Sensor(5.0, body.reflection),
        ][: 4 + body.robot.senses_torque]
        self.noises = np.array([noise for noise, part in sensors for _ in part.signs], "f4")
        self.reflection = joined(*(sensor.reflection for sensor in sensors))

    def read(
        self, key: Key[Array, ""], motion: Motion, posture: Posture, torque: Array, noise: float
    ) -> Float[Array, " D"]:
        x, y, z = posture.rotation[2]
        tilt = jnp.stack([jnp.arctan2(y, z), jnp.arctan2(-x, jnp.hypot(y, z))])
        parts = [tilt, motion.qvel[3:6], motion.qpos[7:], motion.qvel[6:], torque]
        errors = noise * self.noises * jax.random.uniform(key, self.noises.shape, minval=-1)
        return jnp.concatenate(parts)[: len(errors)] + errors
