"""Brax's PPO on our humanoid, with the preset's networks, batch and gradient steps.

It restarts an episode from a stored state, where we draw a new one.
"""

import functools
import queue
import threading
from importlib.metadata import version

import jax
import jax.numpy as jnp
import work
from brax import envs
from brax.training.agents.ppo import networks
from brax.training.agents.ppo.train import train

import jaxrl
from jaxrl.runs.store import config as configs
from jaxrl_envs.device import reset_one, step_one

_MOST_CALLS = 10_000


class ForBrax(envs.Env):
    backend = "mjx"

    def __init__(self, env):
        self.env = env

    observation_size = property(lambda self: self.env.observation_space.shape[0])
    action_size = property(lambda self: self.env.action_space.shape[0])

    def reset(self, key):
        state, observation = reset_one(self.env, key, jnp.ones(()))
        return envs.State(state, observation, jnp.zeros(()), jnp.zeros(()), info={"key": key})

    def step(self, state, action):
        key, now = jax.random.split(state.info["key"])
        inner, observation, reward, fell, _ = step_one(
            self.env, now, state.pipeline_state, action, None
        )
        changes = {"pipeline_state": inner, "obs": observation, "reward": reward}
        return state.replace(done=fell.astype("f"), info=state.info | {"key": key}, **changes)


def restore_replication():
    if "device_put_replicated" not in dir(jax):  # JAX has dropped it, and Brax still calls it.
        jax.device_put_replicated = lambda x, devices: jax.pmap(lambda _: x)(
            jnp.zeros(len(devices))
        )


def train_like(config, **more):
    restore_replication()
    train(
        ForBrax(jaxrl.make_env(config.env).env),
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
        **more,
    )


def humanoid(num_envs, steps, size="default"):
    """Brax owns its loop, so it runs in a thread and waits for its turn in its own callback."""
    config = configs.merge(configs.preset_settings(work.HUMANOID, size), {"num_envs": num_envs})
    go, done = threading.Semaphore(0), queue.SimpleQueue()

    def wait(step, *_):
        done.put(step)
        go.acquire()

    def learn():
        try:
            length = {"num_timesteps": steps * _MOST_CALLS, "num_evals": 1 + _MOST_CALLS}
            train_like(config, policy_params_fn=wait, **length)
        except Exception as error:
            done.put(error)

    def reached():
        if isinstance(step := done.get(), Exception):
            raise step
        return int(step)

    def run():
        nonlocal step
        go.release()
        before, step = step, reached()
        return step - before

    threading.Thread(target=learn, daemon=True).start()
    step = reached()
    run()  # Brax compiles for its first call and again for its second, which is the warm-up.
    return run


if __name__ == "__main__":
    work.serve(version("brax"), humanoid=humanoid)
