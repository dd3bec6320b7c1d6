# /// script
# requires-python = ">=3.11"
# dependencies = ["rejax==0.1.3", "gymnax==0.0.9"]
#
# [tool.uv]
# override-dependencies = ["jax==0.10.2", "jaxlib==0.10.2"]
# ///
"""Rejax's agents, with their evaluation turned off."""

from functools import partial
from importlib.metadata import version

import rejax
import work


def ppo(num_envs, steps, seeds=1, num_steps=work.ROLLOUT, num_minibatches=work.MINIBATCHES):
    algorithm = rejax.PPO.create(
        env=work.ENV,
        num_envs=num_envs,
        num_steps=num_steps,
        num_epochs=work.EPOCHS,
        num_minibatches=num_minibatches,
        agent_kwargs={"hidden_layer_sizes": work.HIDDEN, "activation": "tanh"},
        learning_rate=work.LEARNING_RATE,
        max_grad_norm=work.MAX_GRAD_NORM,
        ent_coef=work.ENTROPY_COEF,
        **length(steps),
    )
    return prepare(algorithm, steps, seeds)


def off_policy(cls, num_envs, steps, num_updates=1, batch_size=work.BATCH, **settings):
    algorithm = cls.create(
        env=work.ENV,
        num_envs=num_envs,
        num_epochs=num_updates,
        batch_size=batch_size,
        buffer_size=work.REPLAY,
        fill_buffer=work.WARMUP,
        target_update_freq=work.TARGET_PERIOD,
        agent_kwargs={"activation": "relu"},  # The layers are 64-64: in its DQN, always.
        **length(steps) | settings,
    )
    return prepare(algorithm, steps)


def pqn(num_envs, steps):
    algorithm = rejax.PQN.create(env=work.ENV, num_envs=num_envs, **work.PQN, **length(steps))
    return prepare(algorithm, steps)


def length(steps):
    return {"total_timesteps": steps, "eval_freq": steps, "skip_initial_evaluation": True}


def prepare(algorithm, steps, seeds=1):
    return work.compile_jax(algorithm.replace(eval_callback=lambda *_: ()).train, steps, seeds)


dqn = partial(off_policy, rejax.DQN, ddqn=False)
iqn = partial(
    off_policy, rejax.IQN, num_tau_samples=work.QUANTILES, num_tau_prime_samples=work.QUANTILES
)
name = f"{version('rejax')} on jax {version('jax')}"
work.serve(name, ppo=ppo, pqn=pqn, dqn=dqn, iqn=iqn, iqn_unshared=iqn)
