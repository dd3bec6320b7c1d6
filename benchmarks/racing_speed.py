"""Steps/s of `car-racing`, Gymnasium's CarRacing-v3 and envpool's, each making RGB frames.

All take random continuous actions, reset when episodes end, and have this process's cores: ours
as one device each, Gymnasium's as one process each, and envpool's as one thread each.
They take turns. Ours also renews its tracks, once in a turn.
"""

import argparse
import os
import time
from statistics import median

import envpool
import gymnasium
import jax
import jax.numpy as jnp
import numpy as np

import jaxrl

CORES = len(os.sched_getaffinity(0))
LOW, HIGH = np.float32([-1, 0, 0]), np.float32([1, 1, 0.2])


def ours(num_envs=32, steps=1000):
    env = jaxrl.make_env("car-racing", continuous=True)
    envs = env.vectorize()

    @jax.pmap
    def start(key):
        data = env.make_data(key)
        return key, data, envs.reset(jax.random.split(key, num_envs), data)

    @jax.pmap
    def play(key, data, now):
        key, renew, act, rest = jax.random.split(key, 4)
        data = env.refresh(renew, jnp.float32(1), data)
        actions = jax.random.uniform(act, (steps, num_envs, 3), minval=LOW, maxval=HIGH)
        luck = envs.draw(*jax.random.split(rest, (2, steps, num_envs)), data)

        def step(now, inputs):
            state, timestep = envs.step(now[0], *inputs, data)
            frames = timestep.observation  # Read at every step, so that every step must draw.
            return (state, frames), frames[jnp.arange(num_envs), state.score.length % 96, 48]

        now, seen = jax.lax.scan(step, now, (actions, luck))
        return (key, data, now), seen

    state = start(jax.random.split(jax.random.key(0), jax.local_device_count()))

    def turn():
        nonlocal state
        state, _ = jax.block_until_ready(play(*state))
        return num_envs * steps * jax.local_device_count()

    return turn


def on_host(envs, num_envs, steps):
    envs.reset()
    generator = np.random.default_rng(0)

    def turn():
        for _ in range(steps):
            envs.step(generator.uniform(LOW, HIGH, (num_envs, 3)).astype(np.float32))
        return num_envs * steps

    return turn


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=8)
    options = parser.parse_args()
    real = gymnasium.make_vec("CarRacing-v3", CORES, "async" if CORES > 1 else "sync")
    pool = envpool.make_gymnasium("CarRacing-v3", num_envs=8 * CORES, num_threads=CORES)
    jax.config.update("jax_num_cpu_devices", CORES)
    turns = {
        "car-racing": ours(),
        "Gymnasium": on_host(real, CORES, 250),
        "envpool": on_host(pool, 8 * CORES, 250),
    }
    rates = {name: [] for name in turns}
    for _ in range(1 + options.turns):
        for name, turn in turns.items():
            began = time.perf_counter()
            rates[name].append(turn() / (time.perf_counter() - began))
    print(f"{CORES} cores\n\n| | Steps/s | Ours over it (range) |\n|---|---|---|")
    for name, own in rates.items():
        ratios = np.divide(rates["car-racing"], own)[1:]
        ratio = f"{median(ratios):.1f} ({min(ratios):.1f}-{max(ratios):.1f})"
        print(f"| {name} | {median(own[1:]):,.0f} | {ratio} |")


if __name__ == "__main__":
    main()
