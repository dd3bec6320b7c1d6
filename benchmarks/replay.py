"""What a large replay costs: time for each step, and memory for a million Atari frames."""

import argparse
import time
from statistics import median

import jax
import jax.numpy as jnp

import jaxrl
from workers import work

SIZES = (100_000, 1_000_000)
AGENTS = {"dqn": (jaxrl.dqn, jaxrl.DQNConfig, 5000), "iqn": (jaxrl.iqn, jaxrl.IQNConfig, 250)}
QUANTILES = {"num_quantiles": work.QUANTILES, "num_target_quantiles": work.QUANTILES}


def stepper(agent):
    def run(state, count):
        return jax.lax.fori_loop(0, count, lambda _, state: agent.step(state)[0], state)

    return jax.jit(run, donate_argnums=0)


def full_run(name, size, prioritized):
    """A function that times one call of the throughput benchmark's work, on a full replay."""
    factory, config, steps = AGENTS[name]
    settings = {"num_envs": 1, "num_updates": 1, "batch_size": work.BATCH, "double": False}
    settings |= {"replay_size": size, "prioritized": prioritized, "normalize_observations": False}
    settings |= QUANTILES if name == "iqn" else {}
    env = jaxrl.make_env(work.ENV)
    filler = factory(env, config(**settings, warmup_steps=2 * size, num_steps=1000))
    state = stepper(filler)(filler.init(jax.random.key(0), 10**9), size // 1000)
    assert state.replay.filled.item() == size
    run = stepper(factory(env, config(**settings)))

    def timed():
        nonlocal state
        began = time.perf_counter()
        state = jax.block_until_ready(run(state, steps))
        return (time.perf_counter() - began) / steps

    timed()
    return timed


def compare_sizes(repeats):
    print("| Agent | Replay | Step with 100k | With 1M | Ratio (range) |\n|---|---|---|---|---|")
    for name in AGENTS:
        for prioritized in (False, True):
            runs = [full_run(name, size, prioritized) for size in SIZES]
            pairs = [[timed() for timed in runs] for _ in range(repeats)]
            times = " | ".join(f"{1e6 * median(x):,.0f} µs" for x in zip(*pairs, strict=True))
            ratios = [large / small for small, large in pairs]
            ratio = f"{median(ratios):.2f} ({min(ratios):.2f}-{max(ratios):.2f})"
            kind = "prioritised" if prioritized else "uniform"
            print(f"| {name} | {kind} | {times} | {ratio} |", flush=True)


def atari_memory():
    """Trains briefly with the full-size network, after writing to every byte of the frames."""
    config = jaxrl.IQNConfig(
        replay_size=SIZES[1],
        frame_stack=4,
        prioritized=True,
        normalize_observations=False,
        hidden_sizes=(),
        head_size=512,
        batch_size=32,
        num_updates=1,
        num_action_quantiles=8,
        warmup_steps=64,
    )
    agent = jaxrl.iqn(jaxrl.make_env("PongNoFrameskip-v4"), config)
    state = agent.init(jax.random.key(0), 10**6)
    frames = jax.jit(lambda x: x + jnp.uint8(1), donate_argnums=0)(state.replay.frames)
    state = state._replace(replay=state.replay._replace(frames=frames))
    state = jax.block_until_ready(stepper(agent)(state, 20))
    size = sum(x.nbytes for x in jax.tree.leaves(state.replay))
    print(f"A replay of 1M Atari frames takes {size / 1e9:.2f} GB.")
    print(f"The process peaked at {work.peak_bytes() / 1e9:.2f} GB.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=("time", "memory"))
    parser.add_argument("--repeats", type=int, default=9)
    options = parser.parse_args()
    compare_sizes(options.repeats) if options.measure == "time" else atari_memory()
