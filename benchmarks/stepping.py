"""Timing environments under random actions, with resets, on all of this process's cores.

Ours run as one device a core, and Gymnasium's as one process a core.
"""

import os
import time
from statistics import median

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium.vector.utils import batch_space

import jaxrl

CORES = len(os.sched_getaffinity(0))
VECTOR_MODE = "async" if CORES > 1 else "sync"


def _draw(space, steps):
    space.seed(0)
    return np.array([space.sample() for _ in range(steps)])


def on_device(name, space, num_envs, steps, **arguments):
    """A turn, in which the environment's data is also renewed once. `space` is of one action."""
    jax.config.update("jax_num_cpu_devices", CORES)
    env = jaxrl.make_env(name, **arguments)
    envs, actions = env.vectorize(), _draw(batch_space(space, num_envs), steps)

    @jax.pmap
    def start(key):
        data = env.make_data(key)
        return key, data, envs.reset(jax.random.split(key, num_envs), data)

    @jax.pmap
    def play(key, data, now):
        key, renew, rest = jax.random.split(key, 3)
        data = env.refresh(renew, jnp.float32(1), data)
        luck = envs.draw(*jax.random.split(rest, (2, steps, num_envs)), data)

        def step(now, inputs):
            state, timestep = envs.step(now[0], *inputs, data)
            seen = timestep.observation  # Read at every step, so that every step must compute it.
            glimpse = seen[jnp.arange(num_envs), state.score.length % seen.shape[1]]
            return (state, seen), glimpse.reshape(num_envs, -1)[:, 0]

        now, glimpses = jax.lax.scan(step, now, (actions, luck))
        return (key, data, now), glimpses

    state = start(jax.random.split(jax.random.key(0), jax.local_device_count()))

    def turn():
        nonlocal state
        state, _ = jax.block_until_ready(play(*state))
        return num_envs * steps * jax.local_device_count()

    return turn


def on_host(envs, space, steps):
    """`space` is of a batch of actions."""
    envs.reset()
    actions = _draw(space, steps)

    def turn():
        for action in actions:
            envs.step(action)
        return actions.shape[0] * actions.shape[1]

    return turn


def race(turns, count):
    """Prints a table, with the first of the `turns` as ours. One round is a warm-up."""
    rates = {name: [] for name in turns}
    for _ in range(1 + count):
        for name, turn in turns.items():
            began = time.perf_counter()
            rates[name].append(turn() / (time.perf_counter() - began))
    print(f"{CORES} cores\n\n| | Steps/s | Ours over it (range) |\n|---|---|---|")
    for name, own in rates.items():
        ratios = np.divide(next(iter(rates.values())), own)[1:]
        ratio = f"{median(ratios):.1f} ({min(ratios):.1f}-{max(ratios):.1f})"
        print(f"| {name} | {median(own[1:]):,.0f} | {ratio} |")
