"""What a task is, and what it may read of the robot."""

import abc
import dataclasses
from typing import ClassVar, NamedTuple

import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Float, Key, PyTree

from jaxrl_envs.humanoid.gait import Gait
from jaxrl_envs.humanoid.kinematics import Posture
from jaxrl_envs.humanoid.randomization import DomainRandomization
from jaxrl_envs.humanoid.rewards import reweighted
from jaxrl_envs.humanoid.terrain import Stairs
from jaxrl_envs.support.settings import setting

CONTROL_STEP = 0.025
"""Seconds between two actions."""


class Reading(NamedTuple):
    """The robot after a control step, without noise. Rates are means over the step."""

    position: Float[Array, " 3"]
    posture: Posture
    height_error: Float[Array, ""]
    """Of the root above the lower foot."""
    velocity: Float[Array, " 3"]
    """Forwards, leftwards and in yaw, along the root's heading."""
    angular_velocity: Float[Array, " 3"]
    acceleration: Float[Array, " 3"]
    joint_offsets: Float[Array, " J"]
    """From the standing pose."""
    torque: Float[Array, " J"]
    torque_change: Float[Array, " J"]
    target_change: Float[Array, " J"]
    foot_speeds: Float[Array, " 2"]
    foot_loads: Float[Array, " 2"]
    """As shares of the robot's weight."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Task(DomainRandomization, abc.ABC):
    """The settings of an environment, and pure functions over a `goal` that the task defines."""

    rewards: dict[str, float] = setting({}, "changes to the weights of the reward's terms")  # noqa: RUF009
    max_episode_steps: int = setting(400, "where an episode is truncated", low=1)
    physics_step: float | None = setting(
        None, "the longest, in seconds; none suits the simulator", low=1e-4, high=0.0125
    )

    WEIGHTS: ClassVar[dict[str, float]]
    MIRROR_SIGNS: ClassVar[tuple[int, ...]] = ()
    """Of each number that `observe` returns."""
    OUTCOMES: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "rewards", reweighted(self.WEIGHTS, self.rewards))

    def begin(self, key: Key[Array, ""], posture: Posture, progress: Array) -> PyTree:
        """The goal of a new episode. `progress` through training runs from 0 to 1."""
        return ()

    def advance(self, key: Key[Array, ""], goal: PyTree, reading: Reading) -> PyTree:
        return goal

    def observe(self, goal: PyTree, position: Array, posture: Posture) -> Float[Array, " _"]:
        return jnp.zeros(0)

    @abc.abstractmethod
    def terms(self, goal: PyTree, reading: Reading) -> dict[str, Array]:
        """One for each of `WEIGHTS`."""

    def is_lost(self, goal: PyTree) -> ArrayLike:
        """Whether to end the episode, though the robot is still up."""
        return False

    def outcomes(self, goal: PyTree) -> dict[str, Array]:
        """One for each of `OUTCOMES`."""
        return {}

    def stairs(self, goal: PyTree) -> Stairs | None:
        return None

    def markers(self, goal: PyTree) -> Float[Array, "_ 3"]:
        """Up to two points to draw."""
        return jnp.zeros((0, 3))


@dataclasses.dataclass(frozen=True, kw_only=True)
class GaitTask(Task):
    swing_steps: int = setting(16, "control steps that a foot is in the air", low=4, high=1000)
    support_steps: int = setting(4, "on both feet, after each swing", low=2, high=1000)
    foot_lift: float = setting(0.08, "how high a swinging foot should rise", above=0, high=1)

    @property
    def gait(self) -> Gait:
        return Gait(self.swing_steps, self.support_steps)
