"""What no sensor reads, for the critic."""

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jaxrl_envs.humanoid.joystick.conditions import Conditions
from jaxrl_envs.humanoid.joystick.controller import COMMAND, SHIFT
from jaxrl_envs.humanoid.joystick.rewards import Truth
from jaxrl_envs.humanoid.kinematics import along_heading, yaw_of
from jaxrl_envs.humanoid.physics import Motion
from jaxrl_envs.humanoid.symmetry import joined
from jaxrl_envs.protocol import Reflection

_PAIR, _FEET = Reflection([1, 0], [1, 1]), Reflection([3, 4, 5, 0, 1, 2], [1, -1, 1] * 2)
REFLECTION = joined(
    *(SHIFT, SHIFT, _FEET, COMMAND, COMMAND, SHIFT, _PAIR, _PAIR, _PAIR),
    Reflection(range(7), [1] * 7),
)


def observe(
    motion: Motion, truth: Truth, drawn: Conditions, stands: Bool[Array, ""]
) -> Float[Array, " D"]:
    ground, dynamics = drawn.ground, drawn.dynamics
    uphill = jnp.append(ground.slope, ground.spacing)
    vectors = jnp.vstack([motion.qvel[:3], uphill, truth.posture.feet - motion.qpos[:3]])
    numbers = truth.height, stands, ground.friction, ground.bump, drawn.delay
    return jnp.concatenate(
        [
            along_heading(vectors, yaw_of(truth.posture.rotation)).ravel(),
            *(truth.velocity, truth.drift, dynamics.mass_shift[0]),
            *(truth.foot_heights, truth.foot_speeds, truth.foot_loads),
            jnp.stack([*numbers, dynamics.mass_scale[0], drawn.strength.mean()]),
        ]
    )
