"""Walking, stepping in place and standing, on command."""

import dataclasses
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Float, Int, Key

from jaxrl_envs.humanoid import rewards
from jaxrl_envs.humanoid.kinematics import Posture
from jaxrl_envs.humanoid.randomization import choice, uniforms
from jaxrl_envs.humanoid.task import CONTROL_STEP, GaitTask, Reading
from jaxrl_envs.support.errors import UsageError
from jaxrl_envs.support.settings import setting

FORWARD, IN_PLACE, STAND = range(3)
_MODE_CHANCES = 0.55, 0.3, 0.15
_CHANGE_CHANCE = 0.1
"""Of a new command, between two swings."""


class Order(NamedTuple):
    phase: Int[Array, ""]
    mode: Int[Array, ""]
    command: Float[Array, " 3"]
    """Forwards, leftwards and in yaw."""
    travel: Float[Array, " 3"]
    """Since the start: x, y and the unwrapped yaw."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Walk(GaitTask):
    command: tuple[float, ...] = setting(
        (), "fixed speeds forwards, leftwards and in yaw; none draws them", low=-10, high=10
    )
    top_speed: float = setting(0.5, "of the forward commands that are drawn", low=0, high=10)

    WEIGHTS: ClassVar = {
        "velocity": 0.25,
        "turning": 0.15,
        "foot_force": 0.15,
        "foot_speed": 0.15,
        "clearance": 0.1,
        "height": 0.05,
        "upright": 0.05,
        "posture": 0.05,
        "calm": 0.025,
        "smoothness": 0.025,
    }
    MIRROR_SIGNS = (-1, -1, 1, 1, 1, -1, 1, -1)
    OUTCOMES = ("distance", "turn")

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.command) not in (0, 3):
            raise UsageError("command takes three speeds: [forwards, leftwards, in yaw]")

    def begin(self, key: Key[Array, ""], posture: Posture, progress: Array) -> Order:
        side, draws = uniforms(key, (), (5,))
        return Order(
            self.gait.between_swings(side > 0), *self._order(draws, IN_PLACE), jnp.zeros(3)
        )

    def advance(self, key: Key[Array, ""], goal: Order, reading: Reading) -> Order:
        coin, draws = uniforms(key, (), (5,))
        phase = (goal.phase + 1) % self.gait.period
        changes = self.gait.is_between_swings(phase) & (abs(coin) < _CHANGE_CHANCE)
        mode, command = self._order(draws, goal.mode)
        return Order(
            phase,
            jnp.where(changes, mode, goal.mode),
            jnp.where(changes, command, goal.command),
            jnp.append(reading.position[:2], goal.travel[2] + CONTROL_STEP * reading.velocity[2]),
        )

    def observe(self, goal: Order, position: Array, posture: Posture) -> Float[Array, " 8"]:
        mode = jax.nn.one_hot(goal.mode, 3)
        return jnp.concatenate([self.gait.observe(goal.phase), mode, jnp.roll(goal.command, 1)])

    def terms(self, goal: Order, reading: Reading) -> dict[str, Array]:
        stands, error = goal.mode == STAND, reading.velocity - goal.command
        clocks = jnp.where(stands, 1, self.gait.clocks(goal.phase))
        wanted = rewards.arch(jnp.where(stands, 0, self.gait.swung(goal.phase)), self.foot_lift)
        return {
            "velocity": rewards.closeness(error[:2], 10),
            "turning": rewards.closeness(error[2], 4),
            "foot_force": rewards.foot_force(clocks, reading.foot_loads),
            "foot_speed": rewards.foot_speed(clocks, reading.foot_speeds),
            "clearance": rewards.clearance(reading.posture.feet[:, 2] - wanted, self.foot_lift),
            "height": rewards.height(reading.height_error, jnp.linalg.norm(goal.command[:2])),
            "upright": rewards.upright(reading.posture.rotation),
            "posture": rewards.posture(reading.joint_offsets),
            "calm": rewards.calm(reading.angular_velocity, reading.acceleration),
            "smoothness": rewards.smoothness(reading.torque_change, reading.target_change),
        }

    def outcomes(self, goal: Order) -> dict[str, Array]:
        return {"distance": jnp.linalg.norm(goal.travel[:2]), "turn": goal.travel[2]}

    def _order(self, uniform: Float[Array, " 5"], before: ArrayLike) -> tuple[Array, Array]:
        """A mode and its command. Half of the forward ones go straight.

        Between walking and standing, the robot always steps in place.
        """
        if self.command:
            mode = FORWARD if any(self.command[:2]) else IN_PLACE if self.command[2] else STAND
            return jnp.int32(mode), jnp.array(self.command, jnp.float32)
        pick, straight, forwards, leftwards, yaw = uniform
        mode = choice(pick, _MODE_CHANCES)
        mode = jnp.sign(mode - before) + before
        veers = (mode == FORWARD) & (straight < 0)
        command = [
            (mode == FORWARD) * self.top_speed * abs(forwards),
            veers * 0.1 * leftwards,
            (veers | (mode == IN_PLACE)) * 0.5 * yaw,
        ]
        return mode, jnp.stack(command)
