"""Fitting actuator networks to a log of a robot's motors."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Key

from jaxrl_envs.humanoid.motors import HISTORY, PERIOD, Motors
from jaxrl_envs.support.errors import UsageError

_HIDDEN, _BATCH, _STEPS, _RATE = 16, 256, 4000, 1e-2
_HELD_OUT, _LEAST_SPREAD = 0.2, 0.02
_LEAST, _MOST = 200, 720_000
"""Samples, `PERIOD` apart: from a second to an hour."""


class Log(NamedTuple):
    """T rows at any increasing times, for J joints."""

    time: np.ndarray
    command: np.ndarray
    velocity: np.ndarray
    torque: np.ndarray


class Fit(NamedTuple):
    motors: Motors
    error_before: np.ndarray
    """Each joint's RMS error on the last fifth of the log, if torque were taken to be command."""
    error_after: np.ndarray
    """That of the networks, which never saw that part."""


def fit(log: Log, key: Key[Array, ""]) -> Fit:
    inputs, torque, ends = _resample(log)
    seen, unseen = np.split(ends, [round(len(ends) * (1 - _HELD_OUT))])
    scales = np.sqrt(np.square(inputs[seen]).mean(0))
    if (inputs[seen].std(0) < _LEAST_SPREAD).any():
        raise UsageError(
            f"a joint's command or velocity varies by under {_LEAST_SPREAD} in the log, "
            "so its effect cannot be learned; leave that joint out"
        )
    joints, features = len(scales), 2 * HISTORY

    @jax.jit
    def train(key: Array, inputs: Array, torque: Array, seen: Array) -> Motors:
        def loss(weights: tuple[Array, ...], rows: Array) -> Array:
            errors = Motors(scales, *weights).torque(_windows(inputs, rows)) - torque[rows]
            return jnp.square(errors / scales[:, 0]).mean(0).sum()

        def step(carry: tuple, key: Array) -> tuple[tuple, None]:
            weights, state = carry
            grads = jax.grad(loss)(weights, jax.random.choice(key, seen, (_BATCH,)))
            updates, state = optimizer.update(grads, state)
            return (optax.apply_updates(weights, updates), state), None

        keys = jax.random.split(key, _STEPS + 1)
        kernel = jax.random.normal(keys[0], (joints, features, _HIDDEN)) / features**0.5
        weights = jnp.zeros((joints, features)), kernel, *jnp.zeros((2, joints, _HIDDEN))
        optimizer = optax.adam(optax.cosine_decay_schedule(_RATE, _STEPS))
        (weights, _), _ = jax.lax.scan(step, (weights, optimizer.init(weights)), keys[1:])
        return Motors(jnp.asarray(scales), *weights)

    motors = train(key, inputs, torque, seen)
    guesses = inputs[unseen, :, 0], np.asarray(motors.torque(_windows(inputs, unseen)))
    return Fit(motors, *(np.sqrt(np.square(x - torque[unseen]).mean(0)) for x in guesses))


def _windows(inputs: Array | np.ndarray, ends: Array | np.ndarray) -> Array:
    return jnp.swapaxes(inputs[ends[:, None] - np.arange(HISTORY)], 1, 2)


def _resample(log: Log) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Inputs [T, J, 2] and torques `PERIOD` apart, and the rows that have a whole history."""
    count = (log.time[-1] - log.time[0]) / PERIOD + 1 + 1e-6
    if count > _MOST:
        raise UsageError(f"the log spans {count * PERIOD:,.0f} s; the most is {_MOST * PERIOD:g} s")
    times = log.time[0] + PERIOD * np.arange(int(count))
    command, velocity, torque = (
        np.stack([np.interp(times, log.time, column) for column in x.T], axis=1).astype("f4")
        for x in log[1:]
    )
    row = np.searchsorted(log.time, times).clip(1, len(log.time) - 1)
    pauses = np.diff(log.time)[row - 1] > HISTORY * PERIOD
    ends = np.flatnonzero(np.convolve(pauses, np.ones(HISTORY))[: len(times)] == 0)
    ends = ends[ends >= HISTORY - 1]
    if len(ends) < _LEAST:
        raise UsageError(
            f"the log must hold over {_LEAST * PERIOD:g} s of rows that are at most "
            f"{HISTORY * PERIOD:g} s apart; time is in seconds"
        )
    return np.stack([command, velocity], axis=-1), torque, ends
