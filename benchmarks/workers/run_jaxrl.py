"""Our agents, through the public `train`, with their metrics and PPO's normalisers left on."""

from functools import partial
from importlib.metadata import version

import gymnax  # noqa: F401  (Imports are not timed, for any library.)
import jax
import work

import jaxrl


def ppo(num_envs, steps):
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
    return prepare(jaxrl.ppo, config, steps)


OFF_POLICY = {
    "num_updates": 1,
    "batch_size": work.BATCH,
    "hidden_sizes": work.HIDDEN,
    "replay_size": work.REPLAY,
    "warmup_steps": work.WARMUP,
    "target_period": work.TARGET_PERIOD,
    "double": False,
    "normalize_observations": False,
}


def dqn(num_envs, steps):
    return prepare(jaxrl.dqn, jaxrl.DQNConfig(num_envs=num_envs, **OFF_POLICY), steps)


def iqn(num_envs, steps, share_quantiles=True):
    config = jaxrl.IQNConfig(
        num_envs=num_envs,
        head_size=work.HEAD,
        num_cosines=work.COSINES,
        num_quantiles=work.QUANTILES,
        num_target_quantiles=work.QUANTILES,
        num_action_quantiles=work.ACTION_QUANTILES,
        share_quantiles=share_quantiles,
        **OFF_POLICY,
    )
    return prepare(jaxrl.iqn, config, steps)


def prepare(factory, config, steps):
    agent = factory(jaxrl.make_env(work.ENV), config)
    return work.compile_jax(lambda key: jaxrl.train(agent, key, steps))


def race(num_envs, steps, work_name):
    settings = work.RACES[work_name]
    config = jaxrl.PPOConfig(
        num_envs=num_envs,
        num_steps=work.ROLLOUT,
        num_minibatches=num_envs * work.ROLLOUT // settings["minibatch"],
        **{name: x for name, x in settings.items() if name != "minibatch"},
        crop_images=(0, 80, 0, 96),
        grey_images=True,
        sharpen_images=1,
        edge_thresholds=(50, 150),
        shrink_images=2,
        activation="relu",
        shared_network=True,
    )
    agent = jaxrl.ppo(jaxrl.make_env("car-racing"), config)
    state = [agent.init(jax.random.key(0), 10**9)]
    step = jax.jit(agent.step).lower(*state).compile()

    def run():
        for _ in range(steps // agent.steps_per_iteration):
            state[0], _ = jax.block_until_ready(step(*state))

    return run


races = {name: partial(race, work_name=name) for name in work.RACES}
unshared = partial(iqn, share_quantiles=False)
work.serve(version("jaxrl"), ppo=ppo, dqn=dqn, iqn=iqn, iqn_unshared=unshared, **races)
