"""What every kind of environment must do at the end of an episode."""

import gymnax
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnax.environments import spaces as gymnax_spaces

from jaxrl_envs import TimeLimit, make_env
from support import play
from worlds import Counter, Fragile, GymCounter


class GymnaxCounter(gymnax.environments.environment.Environment):
    def reset_env(self, key, params):
        return jnp.zeros(1), gymnax.EnvState(time=0)

    def step_env(self, key, state, action, params):
        return state.time[None] + 1.0, gymnax.EnvState(time=state.time + 1), 1.0, False, {}

    def observation_space(self, params):
        return gymnax_spaces.Box(0, 9, (1,))

    def action_space(self, params):
        return gymnax_spaces.Discrete(2)


def brax_counter():
    envs = pytest.importorskip("brax.envs")

    class BraxCounter(envs.Env):
        observation_size, action_size, backend = 1, 1, "none"

        def reset(self, rng):
            return envs.State(None, jnp.zeros(1), 0.0, 0.0)

        def step(self, state, action):
            return state.replace(obs=state.obs + 1, reward=1.0)

    wrappers = envs.training  # As `brax.envs.create` stacks them.
    return make_env(lambda: wrappers.AutoResetWrapper(wrappers.EpisodeWrapper(BraxCounter(), 3, 1)))


COUNTERS = {
    "small state": Counter,
    "large state": lambda: Counter(ballast=1000),
    "time limit": lambda: TimeLimit(Counter(limit=99), 3),
    "gymnax": lambda: make_env(lambda: (GymnaxCounter(), gymnax.EnvParams(3))),
    "brax": brax_counter,
    "gymnasium": lambda: make_env("gymnasium/worlds:Counter-v0"),
}


@pytest.mark.parametrize("kind", COUNTERS)
def test_the_final_observation_survives_a_reset_in_the_same_step(kind):
    first, steps = play(COUNTERS[kind](), np.zeros((7, 2), int))
    assert first.tolist() == [[0], [0]]
    assert steps.final_observation[:, 0, 0].tolist() == [1, 2, 3, 1, 2, 3, 1]
    assert steps.observation[:, 0, 0].tolist() == [1, 2, 0, 1, 2, 0, 1]
    assert steps.truncated[:, 0].tolist() == [0, 0, 1, 0, 0, 1, 0]
    assert not steps.terminated.any()
    assert steps.episode_return[steps.done].tolist() == [3] * 4
    assert steps.episode_length[steps.done].tolist() == [3] * 4


@pytest.mark.parametrize(
    "make",
    [
        Fragile,
        lambda: Fragile(-np.inf),
        lambda: Fragile(1e30),
        lambda: make_env("gymnasium/worlds:Counter-v0", fragile=True),
    ],
)
def test_one_simulation_that_blows_up_is_reset_alone(make):
    actions = np.zeros((4, 4), int)
    actions[1, 2] = 1
    _, steps = play(make(), actions)
    assert (steps.diverged == actions).all()
    assert (steps.terminated == actions).all()
    assert (steps.reward == 1 - actions).all()
    assert steps.observation[..., 0].T.tolist() == [[1, 2, 0, 1]] * 2 + [[1, 0, 1, 2], [1, 2, 0, 1]]
    assert steps.final_observation.max() == 3


@pytest.mark.parametrize("suite", ["gymnax", "gymnasium", "envpool"])
def test_cartpole_follows_gymnasiums_dynamics_with_no_dummy_step(suite):
    import gymnasium

    pytest.importorskip(suite)
    env = make_env(f"{suite}/CartPole-v1", max_episode_steps=12)
    actions = (np.random.default_rng(0).random((50, 3)) < [0.5, 0.5, 1]).astype(int)
    first, steps = play(env, actions)
    before = np.concatenate([first[None], steps.observation[:-1]])

    real = gymnasium.make("CartPole-v1").unwrapped
    for index in np.ndindex(actions.shape):
        real.reset()
        real.state = before[index].astype(float)
        observation, reward, terminated, _, _ = real.step(actions[index])
        np.testing.assert_allclose(steps.final_observation[index], observation, atol=1e-5)
        assert steps.reward[index] == reward
        if suite == "envpool":  # It reports a fall on the very last step as a truncation alone.
            terminated &= ~steps.truncated[index]
        assert steps.terminated[index] == terminated
    assert steps.terminated.any()
    assert steps.truncated.any()
    assert (steps.truncated == (steps.episode_length == 12)).all()

    starts = np.concatenate([first, steps.observation[steps.done]])
    assert abs(starts).max() <= 0.05
    assert len(np.unique(starts, axis=0)) == len(starts) > 12
    assert (play(env, actions)[1].observation == steps.observation).all()
    assert (play(env, actions, seed=1)[0] != first).all()


class BadStart(Counter):
    def reset(self, key, data):
        return super().reset(key, data)[0], jnp.full(1, jnp.nan)


class GymBadStart(GymCounter):
    def reset(self, **options):
        return super().reset(**options)[0] + np.nan, {}


@pytest.mark.parametrize("factory", [BadStart, GymBadStart])
def test_a_start_that_blows_up_is_counted(factory):
    first, steps = play(make_env(factory), np.zeros((3, 2), int))
    assert steps.diverged.all()
    assert all(np.isfinite(x).all() for x in jax.tree.leaves((first, steps)))
