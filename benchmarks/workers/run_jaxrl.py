"""Our environments and agents, with their metrics and PPO's normalisers left on."""

import runpy
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

import gymnax  # noqa: F401  (Imports are not timed, for any library.)
import jax
import jax.numpy as jnp
import work

import jaxrl
from jaxrl.core import observations
from jaxrl.runs.execute.program import Program
from jaxrl.runs.store import config as configs

EXAMPLES = Path(__file__).parents[2] / "experiments" / "agents"
ROUND = 128


def ppo(num_envs, steps, seeds=1, **changes):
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
    return prepare(jaxrl.ppo, replace(config, **changes), steps, seeds)


def ppo_lstm(num_envs, steps):
    sizes = {"hidden_sizes": (work.LSTM_SIZE,), "lstm_size": work.LSTM_SIZE}
    return ppo(num_envs, steps, sequence_length=work.ROLLOUT, **sizes)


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


def dqn(num_envs, steps, **changes):
    return prepare(jaxrl.dqn, jaxrl.DQNConfig(num_envs=num_envs, **OFF_POLICY | changes), steps)


def iqn(num_envs, steps, **changes):
    config = jaxrl.IQNConfig(
        num_envs=num_envs,
        head_size=work.HEAD,
        num_cosines=work.COSINES,
        num_quantiles=work.QUANTILES,
        num_target_quantiles=work.QUANTILES,
        num_action_quantiles=work.ACTION_QUANTILES,
        **OFF_POLICY | changes,
    )
    return prepare(jaxrl.iqn, config, steps)


def pqn(num_envs, steps):
    example = runpy.run_path(EXAMPLES / "pqn.py")
    return prepare(example["pqn"], example["PQNConfig"](num_envs=num_envs, **work.PQN), steps)


def sac(num_envs, steps, width):
    example = runpy.run_path(EXAMPLES / "sac.py")
    config = example["SACConfig"](
        num_envs=num_envs,
        batch_size=work.SAC_BATCH,
        replay_size=work.REPLAY,
        warmup_steps=work.WARMUP,
        hidden_sizes=(width, width),
        learning_rate=work.LEARNING_RATE,
    )
    return prepare(example["sac"], config, steps, env=work.SAC_ENV)


def prepare(factory, config, steps, seeds=1, env=work.ENV):
    agent = factory(jaxrl.make_env(env), config)
    return work.compile_jax(lambda key: jaxrl.train(agent, key, steps), steps, seeds)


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
    return stepping(jaxrl.ppo(jaxrl.make_env("car-racing"), config))


def humanoid(num_envs, steps, size="default"):
    """The preset without its mirror, which Brax has not."""
    changes = {"num_envs": num_envs, "mirror_coef": 0, "mirror_augmentation": False}
    config = configs.merge(configs.preset_settings(work.HUMANOID, size), changes)
    return stepping(jaxrl.ppo(jaxrl.make_env(config.env), config))


def stepping(agent):
    state = agent.init(jax.random.key(0), 10**9)
    step = jax.jit(agent.step).lower(state).compile()

    def run():
        nonlocal state
        state, _ = jax.block_until_ready(step(state))
        return agent.steps_per_iteration

    return run


def preset(name, num_envs, seeds, size="default", **changes):
    """More environments than the preset's get as much more learning."""
    config = configs.merge(configs.preset_settings(name, size))
    if "batch_size" in vars(config):  # PPO's is a property, which grows by itself.
        changes["batch_size"] = config.batch_size * num_envs // config.num_envs
    config = replace(config, num_envs=num_envs, seeds=seeds, **changes)
    return work.train_as_a_run(Program, config)[0]


def environment(name, num_envs, **arguments):
    """Random legal actions, with resets. Its data is renewed as often as in a rollout of 128."""
    env = jaxrl.make_env(name, **arguments)
    envs, actions = env.vectorize(), work.random_actions(env.action_space, ROUND, num_envs)

    def start(key):
        data = env.make_data(key)
        return key, data, envs.reset(jax.random.split(key, num_envs), data)

    def play(key, data, now, actions):
        key, renew, rest = jax.random.split(key, 3)
        data = env.refresh(renew, jnp.float32(1), data)

        def step(now, inputs):
            (state, seen), (action, noise) = now, inputs
            if (legal := observations.action_mask(env.observation_space, seen)) is not None:
                ranks = legal.cumsum(1)
                action = (ranks > (action % ranks[:, -1].clip(1))[:, None]).argmax(1)
            state, timestep = envs.step(state, action, noise, data)
            # Any entry may be read at any step, so every step must compute them all.
            place = jnp.arange(num_envs), timestep.episode_length
            flat = [x.reshape(num_envs, -1) for x in jax.tree.leaves(timestep.observation)]
            glimpse = [x[place[0], place[1] % x.shape[1]] for x in flat]
            return (state, timestep.observation), (glimpse, timestep.reward)

        noise = envs.draw(*jax.random.split(rest, (2, *actions.shape[:2])), data)
        now, glimpses = jax.lax.scan(step, now, (actions, noise))
        return (key, data, now), glimpses

    state, actions = jax.jit(start)(jax.random.key(0)), jnp.asarray(actions)
    compiled = jax.jit(play).lower(*state, actions).compile()

    def run():
        nonlocal state
        state, _ = jax.block_until_ready(compiled(*state, actions))
        return ROUND * num_envs

    return run


races = {name: partial(race, work_name=name) for name in work.RACES}
races |= {"ppo": ppo, "ppo_lstm": ppo_lstm, "dqn": dqn, "iqn": iqn, "humanoid": humanoid}
races |= {"pqn": pqn, "sac": partial(sac, width=128), "sac_wide": partial(sac, width=256)}
races["iqn_unshared"] = partial(iqn, share_quantiles=False)
work.serve(version("jaxrl"), environment=environment, preset=preset, **races)
