import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium import spaces

import jaxrl
from jaxrl.core.evaluation import play_episodes
from worlds import Bandit, Counter, Drift, GymCounter

KEY = jax.random.key(0)


def untrained(env, **settings):
    agent = jaxrl.ppo(env, jaxrl.PPOConfig(hidden_sizes=(), **settings))
    return agent.policy(agent.init(KEY, 1))


@pytest.fixture(scope="module")
def policy():
    return untrained(Counter(), frame_stack=2)


class Lottery(Counter):
    """Half of its episodes last 1 step and half 40. Each step pays the curriculum's progress."""

    def make_data(self, key):
        return jnp.float32(0)

    def refresh(self, key, progress, data):
        return progress

    def reset(self, key, data):
        return jnp.where(jax.random.bernoulli(key), 1, 40), jnp.zeros(1)

    def step(self, key, left, action, data):
        return left - 1, jnp.zeros(1), data, left == 1, False


def test_short_episodes_are_not_favoured(policy):
    returns = jaxrl.evaluate(policy, Lottery(), KEY, episodes=2051)
    assert returns.shape == (2051,)
    assert set(returns.tolist()) == {1, 40}
    assert abs((returns == 1).mean() - 0.5) < 0.04


def test_every_episode_is_a_new_one():
    returns = jaxrl.evaluate(untrained(Drift()), Drift(), KEY, episodes=1100)
    assert len(np.unique(returns)) > 1090


def test_an_endless_episode_is_cut(policy):
    episodes = play_episodes(policy, Counter(limit=10**9), KEY, 2, max_steps=21)
    assert episodes.lengths.tolist() == [21, 21]
    assert not episodes.ended.any()


def test_a_host_simulator_takes_no_step_after_its_episode(policy):
    limits, steps = [], []

    class Uneven(GymCounter):
        def reset(self, *, seed=None, options=None):
            started = super().reset(seed=seed)
            limits.append(limit := self.np_random.integers(1, 50))
            self.limit = limit
            return started

        def step(self, action):
            steps.append(action)
            seen, reward, *_ = super().step(action)
            return seen, reward, bool(seen[0] == self.limit), False, {}

    env = jaxrl.make_env(Uneven)
    del limits[:], steps[:]
    returns = jaxrl.evaluate(policy, env, KEY, episodes=20)
    assert returns.tolist() == limits and len(steps) == sum(limits)


def test_host_simulators_are_opened_in_batches_and_closed(policy):
    opened = set()

    class Tracked(GymCounter):
        def __init__(self):
            super().__init__()
            opened.add(self)
            assert len(opened) <= 32

        def close(self):
            opened.remove(self)

    returns = jaxrl.evaluate(policy, jaxrl.make_env(Tracked), KEY, episodes=70, max_steps=3)
    jax.effects_barrier()
    assert returns.tolist() == [3] * 70
    assert not opened


def test_other_spaces_are_refused(policy):
    with pytest.raises(jaxrl.UsageError, match=r"observations are Box\(\(1,\)\).*Box\(\(2,\)\)"):
        jaxrl.evaluate(policy, Drift(), KEY)
    narrow, wide = (Bandit(spaces.Box(-bound, bound, (1,)), 0) for bound in (1, 3))
    with pytest.raises(jaxrl.UsageError, match=r"high=1.*high=3"):
        jaxrl.evaluate(untrained(narrow), wide, KEY)
