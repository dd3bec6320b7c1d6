"""Standing still."""

import dataclasses
from typing import ClassVar

from jaxtyping import Array

from jaxrl_envs.humanoid import rewards
from jaxrl_envs.humanoid.task import Reading, Task


@dataclasses.dataclass(frozen=True, kw_only=True)
class Stand(Task):
    WEIGHTS: ClassVar = {
        "velocity": 0.3,
        "turning": 0.3,
        "height": 0.1,
        "upright": 0.1,
        "effort": 0.1,
        "posture": 0.1,
    }

    def terms(self, goal: tuple[()], reading: Reading) -> dict[str, Array]:
        return {
            "velocity": rewards.closeness(reading.velocity[:2], 4),
            "turning": rewards.closeness(reading.velocity[2], 4),
            "height": rewards.height(reading.height_error),
            "upright": rewards.upright(reading.posture.rotation),
            "effort": rewards.closeness(reading.torque, 5e-5),
            "posture": rewards.closeness(reading.joint_offsets, 1),
        }
