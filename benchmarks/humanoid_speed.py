"""Steps/s of our PPO and of Brax's on one humanoid, and the share of ours outside the simulator.

Both get the same environment, networks, batch and gradient steps, and no mirror. They take turns
in one process. Brax restarts an episode from a stored state, where we draw a new one.
"""

import argparse
import dataclasses
import functools
import time
from statistics import median

import jax
import jax.numpy as jnp
from brax import envs
from brax.training.agents.ppo import networks
from brax.training.agents.ppo.train import train

import jaxrl
from jaxrl.runs import config as configs
from jaxrl_envs.humanoid.physics import Drive

ITERATIONS = 8
"""In a turn."""


class ForBrax(envs.Env):
    backend = "mjx"

    def __init__(self, env):
        self.env = env

    observation_size = property(lambda self: self.env.observation_space.shape[0])
    action_size = property(lambda self: self.env.action_space.shape[0])

    def reset(self, key):
        state, observation = self.env.reset(key, jnp.ones(()))
        return envs.State(state, observation, jnp.zeros(()), jnp.zeros(()), info={"key": key})

    def step(self, state, action):
        key, now = jax.random.split(state.info["key"])
        inner, observation, reward, fell, _ = self.env.step(now, state.pipeline_state, action, None)
        changes = {"pipeline_state": inner, "obs": observation, "reward": reward}
        return state.replace(done=fell.astype("f"), info=state.info | {"key": key}, **changes)


def timer(function, state):
    """Compiles `function`, and returns what advances `state` for a turn and gives its seconds."""
    function = jax.jit(function).lower(state).compile()

    def turn():
        nonlocal state
        began = time.perf_counter()
        for _ in range(ITERATIONS):
            state = function(state)[0]
        jax.block_until_ready(state)
        return time.perf_counter() - began

    return turn


def training(env, config):
    agent = jaxrl.ppo(env, config)
    return timer(agent.step, agent.init(jax.random.key(0), 10**9))


def physics_alone(env, config):
    """MJX does the same work whatever the state, so the robots may as well hold their pose."""
    body, keys = env.body, jax.random.split(jax.random.key(0), config.num_envs)
    drive = Drive(body.pose, body.kp, body.kd, jnp.zeros(body.model.nv))

    @jax.vmap
    def rollout(state):
        def step(_, motion):
            return env.physics(motion, drive, state.dynamics, env.task.stairs(state.goal))

        return state, jax.lax.fori_loop(0, config.num_steps, step, state.motion)

    return timer(rollout, jax.jit(jax.vmap(lambda key: env.reset(key, 1.0)[0]))(keys))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preset", default="jvrc_walk")
    parser.add_argument("--turns", type=int, default=5)
    options = parser.parse_args()
    preset = configs.read(configs.preset_path(options.preset))
    config = dataclasses.replace(preset, mirror_coef=0, mirror_augmentation=False)
    env, steps = jaxrl.make_env(config.env), ITERATIONS * config.batch_size
    others = {
        "jaxrl": training(env, config),
        "jaxrl, the preset with its mirror": training(env, preset),
        "MJX alone": physics_alone(env.env, config),
    }
    seconds, began = {name: [] for name in ("brax", *others)}, time.perf_counter()

    def after_braxs_turn(step, *_):
        nonlocal began
        if step:
            seconds["brax"].append(time.perf_counter() - began)
            for name, turn in others.items():
                seconds[name].append(turn())
        began = time.perf_counter()

    if "device_put_replicated" not in dir(jax):  # JAX has dropped it, and Brax still calls it.
        jax.device_put_replicated = lambda x, devices: jax.pmap(lambda _: x)(
            jnp.zeros(len(devices))
        )
    warm_up = 2
    train(
        ForBrax(env.env),
        num_timesteps=steps * (warm_up + options.turns),
        num_evals=1 + warm_up + options.turns,
        run_evals=False,
        episode_length=400,
        num_envs=config.num_envs,
        unroll_length=config.num_steps,
        batch_size=config.num_envs // config.num_minibatches,
        num_minibatches=config.num_minibatches,
        num_updates_per_batch=config.num_epochs,
        normalize_observations=True,
        max_grad_norm=config.max_grad_norm,
        network_factory=functools.partial(
            networks.make_ppo_networks,
            policy_hidden_layer_sizes=config.hidden_sizes,
            value_hidden_layer_sizes=config.hidden_sizes,
            activation=getattr(jax.nn, config.activation),
        ),
        policy_params_fn=after_braxs_turn,
    )
    seconds = {name: x[warm_up:] for name, x in seconds.items()}
    print("| | Steps/s | Over Brax (range) | Outside the simulator |\n|---|---|---|---|")
    for name, own in seconds.items():
        ratios = [a / b for a, b in zip(seconds["brax"], own, strict=True)]
        outside = median(1 - a / b for a, b in zip(seconds["MJX alone"], own, strict=True))
        ratio = f"{median(ratios):.2f} ({min(ratios):.2f}-{max(ratios):.2f})"
        print(f"| {name} | {steps / median(own):,.0f} | {ratio} | {outside:.0%} |")


if __name__ == "__main__":
    main()
