"""Reward terms. Each is 1 at its best, and the task weighs them."""

import math

import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from jaxtyping import Array, Float

from jaxrl_envs.support.errors import UsageError, choose

Scalar = Float[Array, ""]
Pair = Float[Array, " 2"]


def reweighted(weights: dict[str, float], changes: dict[str, float]) -> dict[str, float]:
    weights = dict(weights)
    for name, weight in changes.items():
        name = choose(name, weights, "reward term")
        if type(weight) not in (int, float) or not math.isfinite(weight):
            raise UsageError(f"the weight of {name} must be a number, not {weight!r:.60}")
        weights[name] = float(weight)
    return weights


def closeness(error: ArrayLike, sharpness: float) -> Scalar:
    return jnp.exp(-sharpness * jnp.sum(jnp.square(error)))


def foot_force(clocks: Pair, loads: Pair) -> Scalar:
    """A standing foot carries half the weight or more, and a swinging one none. Down to -1."""
    return _in_time(clocks, 2 * loads)


def foot_speed(clocks: Pair, speeds: Pair) -> Scalar:
    """A standing foot is still, and a swinging one moves at 0.2 m/s or more. Down to -1."""
    return _in_time(-clocks, speeds / 0.2)


def clearance(errors: Pair, lift: float) -> Scalar:
    """Each foot is as high as it should be, on an arch of height `lift`."""
    return closeness(errors / lift, 2)


def arch(swung: Array, lift: float) -> Array:
    return lift * jnp.sin(np.pi * swung)


def height(error: Scalar, speed: ArrayLike = 0) -> Scalar:
    """The faster the walk, the more the root may bob."""
    return closeness(jnp.where(abs(error) < 0.01 + 0.05 * speed, 0, error), 40)


def upright(rotation: Float[Array, "3 3"]) -> Scalar:
    return closeness(rotation[:2, 2], 20)


def heading(errors: Array) -> Scalar:
    """The root and the feet point the right way."""
    return jnp.exp(-10 * (1 - jnp.cos(errors))).mean()


def calm(angular_velocity: Array, acceleration: Array) -> Scalar:
    return jnp.exp(-0.25 * (abs(angular_velocity).sum() + abs(acceleration).sum()))


def posture(offsets: Array) -> Scalar:
    return jnp.exp(-jnp.linalg.norm(offsets))


def smoothness(torque_change: Array, target_change: Array) -> Scalar:
    return (
        jnp.exp(-0.25 * abs(torque_change).mean()) + jnp.exp(-5 * abs(target_change).mean())
    ) / 2


def footing(misses: Float[Array, "2 3"]) -> Scalar:
    """Both feet are where the plan has them now. Half of it reaches far, and half is exacting."""
    miss = jnp.linalg.norm(misses, axis=-1).sum()
    return (jnp.exp(-miss / 0.4) + jnp.exp(-miss / 0.1)) / 2


def _in_time(clocks: Pair, amounts: Pair) -> Scalar:
    return jnp.tan(np.pi / 4 * clocks * (2 * jnp.minimum(amounts, 1) - 1)).mean()
