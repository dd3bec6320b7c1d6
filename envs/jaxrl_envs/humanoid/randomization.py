"""Domain randomisation: of starts, masses, joint losses, pushes, gains and back-EMF."""

import dataclasses
import math
from collections.abc import Iterable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, Key

from jaxrl_envs.humanoid.body import Body
from jaxrl_envs.humanoid.physics import Drive, Dynamics
from jaxrl_envs.support.settings import Settings, setting

_PUSH = np.array([20, 20, 20, 6, 6, 6], "f4")
"""The most force and torque on each axis of the root."""

_PUSH_CHANCE, _PUSH_STEPS = 1 / 100, 40
_DRAG_CHANCE = 0.1


@dataclasses.dataclass(frozen=True, kw_only=True)
class DomainRandomization(Settings):
    randomization: float = setting(1.0, "of starts, masses and joint losses", low=0, high=1)
    pushes: float = setting(1.0, "scales their strength", low=0, high=100)
    observation_noise: float = setting(1.0, "scales the sensors' noise", low=0, high=100)
    action_smoothing: float = setting(0.5, "the last action's share of the target", low=0, high=1)
    gain_noise: float = setting(0.0, "PD gains vary by this share at each step", low=0, high=1)
    back_emf: float = setting(0.0, "most torque that a motor loses for 1 rad/s", low=0, high=1000)
    motors: str | None = setting(None, "an actuator network, as `jaxrl fit-motors` writes it")


class Disturbance(NamedTuple):
    """The disturbances that last from one step to the next."""

    push: Float[Array, " 6"]
    push_steps: Int[Array, ""]
    """Left in the current push."""
    drag: Float[Array, " J"]
    """Back-EMF: the torque that each motor loses for 1 rad/s."""


def uniforms(key: Key[Array, ""], *shapes: tuple[int, ...]) -> list[Array]:
    """Arrays in [-1, 1). One flat draw compiles and runs faster than several."""
    ends = np.cumsum([math.prod(shape) for shape in shapes])
    parts = jnp.split(jax.random.uniform(key, (ends[-1],), minval=-1), ends[:-1])
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


def choice(uniform: Array, chances: Iterable[float]) -> Int[Array, ""]:
    """An index drawn with `chances`, by one of `uniforms`."""
    return (abs(uniform) >= np.cumsum(list(chances))[:-1]).sum()


def draw_start(
    key: Key[Array, ""], body: Body, settings: DomainRandomization
) -> tuple[Float[Array, " 7+J"], Dynamics, Disturbance]:
    """A pose whose z is the soles' height above the ground, and a body to keep for the episode."""
    joints, links, scale = body.pose.shape, (body.model.nbody - 1,), settings.randomization
    lift, tilt, angles, mass, shift, damping, friction, drag = uniforms(
        key, (1,), (2,), joints, links, (*links, 3), joints, joints, joints
    )
    off = scale * math.radians(3)
    quaternion = jnp.concatenate([np.ones(1), tilt * off / 2, np.zeros(1)])
    quaternion /= jnp.linalg.norm(quaternion)
    position = jnp.pad(0.01 * scale * (lift + 1), (2, 0))

    def towards(nominal: np.ndarray, drawn: Array) -> Array:
        return scale * drawn + (1 - scale) * nominal[6:].astype("f4")

    dynamics = Dynamics(
        1 + 0.05 * scale * mass,
        0.01 * scale * shift,
        towards(body.model.dof_damping, 1.01 + 0.99 * damping),
        towards(body.model.dof_frictionloss, 1 + friction),
    )
    initial = Disturbance(jnp.zeros(6), jnp.int32(0), _drag(drag, settings))
    return jnp.concatenate([position, quaternion, body.pose + off * angles]), dynamics, initial


def disturb(
    key: Key[Array, ""],
    disturbance: Disturbance,
    target: Array,
    body: Body,
    settings: DomainRandomization,
) -> tuple[Disturbance, Drive]:
    """This step's disturbances, and the drive towards `target` under them."""
    coins, push, drag, gains = uniforms(key, (2,), (6,), target.shape, (2, len(target)))
    pushed, redrawn = (coins + 1) / 2 < np.array([_PUSH_CHANCE, _DRAG_CHANCE])
    last = disturbance.push * (disturbance.push_steps > 1)
    disturbance = Disturbance(
        jnp.where(pushed, settings.pushes * _PUSH * push, last),
        jnp.where(pushed, _PUSH_STEPS, jnp.maximum(disturbance.push_steps - 1, 0)),
        jnp.where(redrawn, _drag(drag, settings), disturbance.drag),
    )
    kp, kd = np.array([body.kp, body.kd]) * (1 + settings.gain_noise * gains)
    return disturbance, Drive(target, kp, kd, jnp.pad(disturbance.push, (0, len(target))))


def _drag(uniform: Array, settings: DomainRandomization) -> Array:
    """From an eighth of the most to all of it."""
    return settings.back_emf * (9 + 7 * uniform) / 16
