"""What a trained world model is good for: prediction, planning, and a steady cost of acting."""

import argparse
import time

import jax
import jax.numpy as jnp
import numpy as np

import jaxrl
from jaxrl.core.evaluation import play_episodes

HORIZONS = (1, 5, 15)
STEPS, MOVING = 1000, slice(6)


def record(policy, env, key, episodes):
    """First episodes under sampled actions: [T, N] of memory, observation, action and timestep."""
    envs = env.vectorize()

    def step(now, inputs):
        (state, observation, memory, start), (key, noise) = now, inputs
        action, after = policy.act(observation, memory, start=start, key=key)
        state, timestep = envs.step(state, action, noise, None)
        return (state, timestep.observation, after, timestep.done), (
            memory,
            observation,
            action,
            timestep,
        )

    starts, acting, rest = jax.random.split(key, 3)
    state, observation = envs.reset(jax.random.split(starts, episodes), None)
    noise = envs.draw(*jax.random.split(rest, (2, STEPS, episodes)), None)
    now = state, observation, policy.initial_memory(episodes), jnp.ones(episodes, bool)
    return jax.lax.scan(step, now, (jax.random.split(acting, STEPS), noise))[1]


def first_episodes(timesteps):
    return timesteps.done.cumsum(0) - timesteps.done == 0


def fit_linear(env, observations, actions, timesteps):
    """The least-squares step from the observation, the action and a constant."""

    def features(observations, actions):
        if not env.action_space.shape:
            actions = np.eye(env.action_space.n)[actions]
        return np.concatenate([observations, actions, np.ones((len(actions), 1))], axis=1)

    inside = first_episodes(timesteps)
    inputs = features(observations[inside], actions[inside])
    matrix = np.linalg.lstsq(inputs, timesteps.final_observation[inside], rcond=None)[0]
    return lambda observations, actions: features(observations, actions) @ matrix


def prediction(run, episodes, seed):
    """Open-loop errors from every step that has enough of its episode left."""
    policy, env = run.policy, run.env
    play = jax.jit(lambda key: record(policy, env, key, episodes))
    fitting, testing = jax.random.split(jax.random.key(seed))
    linear = fit_linear(env, *jax.device_get(play(fitting)[1:]))
    memory, observations, actions, timesteps = jax.device_get(play(testing))
    inside = first_episodes(timesteps)
    variance = timesteps.final_observation[inside].var(axis=0)
    times, envs = np.nonzero(inside)
    later = np.minimum(times + np.arange(max(HORIZONS))[:, None], STEPS - 1)
    first, taken = observations[times, envs], actions[later, envs]

    @jax.jit
    def imagine(*inputs):
        def one(inputs):
            observation, memory, start, taken = jax.tree.map(lambda x: x[None], inputs)
            dream = policy.imagine(
                observation, memory, len(later), start=start, actions=taken.swapaxes(0, 1)
            )
            return jax.tree.map(lambda x: x[:, 0], dream)

        return jax.tree.map(lambda x: x.swapaxes(0, 1), jax.lax.map(one, inputs, batch_size=256))

    history = first, jax.tree.map(lambda x: x[times, envs], memory), times == 0
    dream = jax.device_get(imagine(*history, taken.swapaxes(0, 1)))
    shuffled = np.random.default_rng(0).permutation(taken.swapaxes(0, 1))
    line = [first]
    for action in taken:
        line.append(linear(line[-1], action))
    guesses = {
        "The model": dream.observations,
        "A linear model": line[1:],
        "Copying the last state": [first] * len(later),
        "The model with shuffled actions": np.array(imagine(*history, shuffled).observations),
    }
    header = " | ".join(f"After {h}" for h in HORIZONS)
    print(f"{len(times):,} steps\n\n| | {header} |\n|---|---|---|---|")
    for name, guess in guesses.items():
        cells = []
        for h in HORIZONS:
            known = (times + h <= STEPS) & inside[later[h - 1], envs]
            errors = (guess[h - 1] - timesteps.final_observation[later[h - 1], envs])[known]
            cells.append(f"{(errors**2 / variance)[:, MOVING].mean():.4f}")
        print(f"| {name} | {' | '.join(cells)} |")

    rewards, ended = timesteps.reward[inside], timesteps.terminated[inside]
    print(f"\nReward: squared error {np.mean((dream.rewards[0] - rewards) ** 2):.2f}", end="")
    print(f", against {rewards.var():.2f} for the best constant")
    model, constant = (
        -np.log(np.where(ended, 1 - alive, alive).clip(1e-7)).mean()
        for alive in (dream.survival[0], 1 - ended.mean())
    )
    print(f"Done: cross-entropy {model:.4f}, against {constant:.4f} for the base rate\n")


def returns(policy, env, episodes, seed):
    play = jax.jit(lambda policy: play_episodes(policy, env, jax.random.key(seed), episodes))
    return np.array(play(policy).returns)


def planning(path, run, episodes, seed):
    """On the first kept checkpoint whose evaluation during training was above 0."""
    step = next(row["step"] for row in run.metrics if (row.get("eval_return") or 0) > 0)
    policy = jaxrl.load(path, step).policy
    plain, planned = (returns(x, run.env, episodes, seed) for x in (policy, policy.with_planning()))
    gains = planned - plain
    margin = 1.96 * gains.std(ddof=1) / episodes**0.5
    print(
        f"At {step:,} steps: {plain.mean():.1f} without planning and {planned.mean():.1f} with it"
    )
    print(
        f"Gain on the same {episodes} starts: {gains.mean():.1f} ± {margin:.1f} (95%)\n", flush=True
    )


def acting(run):
    """One compiled step, timed alternately at several ages of an episode."""
    policy, observation, memories = run.policy, jnp.zeros((64, 8)), {}
    act, memory = jax.jit(policy.act), policy.initial_memory(64)
    for age in range(10_001):
        if age in (1, 100, 10_000):
            memories[age] = memory
        _, memory = act(observation, memory)
    seconds = {age: [] for age in memories}
    for _ in range(2000):
        for age, memory in memories.items():
            began = time.perf_counter()
            jax.block_until_ready(act(observation, memory))
            seconds[age].append(time.perf_counter() - began)
    for age, own in seconds.items():
        print(f"Step {age:,} of 64 episodes: {1e6 * np.median(own):.0f} µs")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "run", help="of world-model on a lander, with a checkpoint at each evaluation"
    )
    parts = ["prediction", "planning", "acting"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--episodes", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    run = jaxrl.load(options.run)
    if "prediction" in options.parts:
        prediction(run, options.episodes, options.seed)
    if "planning" in options.parts:
        planning(options.run, run, options.episodes, options.seed)
    if "acting" in options.parts:
        acting(run)


if __name__ == "__main__":
    main()
