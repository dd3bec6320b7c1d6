import gymnax
import jax
import numpy as np
import pytest

import jaxrl
from jaxrl.core import Actors
from jaxrl_envs import spaces
from support import play

# The MNIST bandit downloads its data.
NAMES = [name for name in gymnax.registered_envs if "MNIST" not in name]


@pytest.mark.parametrize("name", NAMES)
def test_every_environment_fits_the_protocol(name):
    env = jaxrl.make_env(name)
    envs, keys = env.vectorize(), jax.random.split(jax.random.key(0), 2)

    def start_and_step():
        before = Actors.reset(envs, keys, None, ())
        noise = jax.tree.map(lambda x: x[0], envs.draw(keys[None], keys[None], None))
        return before, before.step(envs, spaces.zeros(env.action_space, 2), (), noise, None)[0]

    before, after = jax.eval_shape(start_and_step)
    assert before == after


def test_arguments_reach_the_parameters_and_the_constructor():
    first, steps = play(jaxrl.make_env("CartPole-v1", tau=0.0), [[1]])
    np.testing.assert_array_equal(steps.observation[0], first)
    assert jaxrl.make_env("Catch-bsuite", rows=6, columns=3).observation_space.shape == (6, 3)


@pytest.mark.parametrize("chance", [0.25, 1])
def test_sticky_actions_repeat_the_last_that_was_taken(chance):
    env = jaxrl.make_env("CartPole-v1", sticky=chance)
    first, steps = play(env, [[1] * 2000] * 2)
    pushed_right = np.diff([first[:, 1], *steps.observation[:, :, 1]], axis=0) > 0
    np.testing.assert_allclose(pushed_right.mean(1), [1 - chance, 1 - chance**2], atol=0.03)
    assert pushed_right[1, pushed_right[0]].all()


def test_a_chance_of_sticking_is_at_most_one():
    with pytest.raises(jaxrl.UsageError, match="sticky"):
        jaxrl.make_env("Breakout-MinAtar", sticky=10)
