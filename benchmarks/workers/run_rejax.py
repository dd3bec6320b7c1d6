# /// script
# requires-python = ">=3.11"
# dependencies = ["rejax==0.1.3", "gymnax==0.0.9"]
#
# [tool.uv]
# override-dependencies = ["jax==0.10.2", "jaxlib==0.10.2"]
# ///
"""Rejax's PPO, with its evaluation turned off."""

from importlib.metadata import version

import rejax
import work


def prepare(num_envs, steps):
    algorithm = rejax.PPO.create(
        env=work.ENV,
        num_envs=num_envs,
        num_steps=work.ROLLOUT,
        num_epochs=work.EPOCHS,
        num_minibatches=work.MINIBATCHES,
        agent_kwargs={"hidden_layer_sizes": work.HIDDEN, "activation": "tanh"},
        learning_rate=work.LEARNING_RATE,
        max_grad_norm=work.MAX_GRAD_NORM,
        ent_coef=work.ENTROPY_COEF,
        total_timesteps=steps,
        eval_freq=steps,
        skip_initial_evaluation=True,
    )
    return work.compile_jax(algorithm.replace(eval_callback=lambda *_: ()).train)


work.serve(f"{version('rejax')} on jax {version('jax')}", prepare)
