"""Our PPO, through the public `train`, with its normalisers and metrics left on."""

from importlib.metadata import version

import gymnax  # noqa: F401  (Imports are not timed, for any library.)
import work

import jaxrl


def prepare(num_envs, steps):
    config = jaxrl.PPOConfig(
        num_envs=num_envs,
        num_steps=work.ROLLOUT,
        num_epochs=work.EPOCHS,
        num_minibatches=work.MINIBATCHES,
        hidden_sizes=work.HIDDEN,
        learning_rate=work.LEARNING_RATE,
        max_grad_norm=work.MAX_GRAD_NORM,
        entropy_coef=work.ENTROPY_COEF,
    )
    agent = jaxrl.ppo(jaxrl.make_env(work.ENV), config)
    return work.compile_jax(lambda key: jaxrl.train(agent, key, steps))


work.serve(version("jaxrl"), prepare)
