"""What runs on the robot around the policy: the clock, the history and the smoothing.

Training and `jaxrl export --controller` call the same two functions.
"""

import dataclasses
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from jaxrl_envs.humanoid.gait import Gait
from jaxrl_envs.humanoid.symmetry import joined
from jaxrl_envs.protocol import Reflection

CONTROL_STEP = 0.02
"""Seconds between two actions."""

SENSORS = "sensors"
"""The key of the observation that `Controller.observe` makes."""

_DEAD_ZONE = 0.03
SPIN, SHIFT, COMMAND = (Reflection(range(3), x) for x in ([-1, 1, -1], [1, -1, 1], [1, -1, -1]))
"""The mirror images of an angular velocity, of a direction and of a command."""


class Readings(NamedTuple):
    gyro: Float[Array, " 3"]
    gravity: Float[Array, " 3"]
    """The unit vector that points down, in the root's frame."""
    joint_pos: Float[Array, " J"]
    joint_vel: Float[Array, " J"]


class Memory(NamedTuple):
    """Zeros are a robot that has stood still in its standing pose."""

    phase: Float[Array, ""]
    """In control steps."""
    frames: Float[Array, " (H-1)*F"]
    """Earlier readings, each with the action before it, newest first."""
    action: Float[Array, " J"]


@dataclasses.dataclass(frozen=True)
class Controller:
    pose: np.ndarray
    gait: Gait
    history: int
    smoothing: float

    def initial_memory(self) -> Memory:
        joints = len(self.pose)
        frames = jnp.zeros((self.history - 1) * (6 + 3 * joints))
        return Memory(jnp.zeros(()), frames, jnp.zeros(joints))

    def observe(self, memory: Memory, readings: Readings, command: Array) -> tuple[Memory, Array]:
        """The policy's input. The clock runs on while the robot stands, for a step to catch it."""
        tilt, offsets = readings.gravity + np.array([0, 0, 1], "f4"), readings.joint_pos - self.pose
        now = readings.gyro, tilt, offsets, readings.joint_vel, memory.action
        frames = jnp.concatenate([*now, memory.frames])
        moving = is_moving(command).astype(jnp.float32)[None]
        clock = self.gait.observe(memory.phase)
        stride = jnp.outer(clock, command).ravel()  # A small network is slow to learn a product.
        seen = jnp.concatenate([command, moving, clock, stride, frames])
        return memory._replace(frames=frames[: len(memory.frames)]), seen

    def act(self, memory: Memory, action: Array) -> tuple[Memory, Float[Array, " J"]]:
        """The joints' targets."""
        targets = action + self.pose + self.smoothing * (memory.action - action)
        phase = jnp.where(memory.phase + 1 < self.gait.period, memory.phase + 1, 0)
        return memory._replace(phase=phase, action=action), targets

    def reflection(self, joints: Reflection) -> Reflection:
        """Of the policy's input."""
        frame = SPIN, SHIFT, joints, joints, joints
        clock, stride = Reflection(range(3), [1, -1, -1]), Reflection(range(3), [-1, 1, 1])
        return joined(COMMAND, clock, stride, stride, *frame * self.history)


def is_moving(command: Float[Array, " 3"]) -> Bool[Array, ""]:
    return abs(command).max() > _DEAD_ZONE
