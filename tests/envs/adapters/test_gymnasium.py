import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from jaxrl_envs import UsageError, make_env
from support import play
from worlds import GymCounter


def test_a_mask_in_info_joins_the_observation():
    first, _ = play(make_env("gymnasium/Taxi-v4"), np.zeros((1, 5), int))
    real = gymnasium.make("Taxi-v4").unwrapped
    for state, mask in zip(first["observation"], first["action_mask"], strict=True):
        assert mask.tolist() == real.action_mask(int(state)).tolist()


def test_tuple_observations_and_arguments():
    env = make_env("gymnasium/Blackjack-v1")
    first, _ = play(env, [[0]])
    assert env.observation_space.contains(tuple(int(x[0]) for x in first))
    assert make_env("gymnasium/FrozenLake-v1", map_name="8x8").observation_space.n == 64


def test_a_space_with_no_fixed_shape_is_named():
    class Chatty(GymCounter):
        observation_space = spaces.Text(5)

    with pytest.raises(UsageError, match="Text"):
        make_env(Chatty)


def test_one_instance_cannot_serve_as_many():
    shared = GymCounter()
    with pytest.raises(UsageError, match="a new environment on every call"):
        make_env(lambda: shared)


def test_float64_bounds_hold_and_rewards_may_be_arrays():
    class Strict(GymCounter):
        action_space = spaces.Box(-0.1, 0.1, (1,), np.float64)

        def step(self, action):
            assert self.action_space.contains(action)
            return self.count, action if action > 0 else 2.0, False, False, {}

    _, steps = play(make_env(Strict), [[[0.1], [-0.1]]])
    np.testing.assert_allclose(steps.reward, [[0.1, 2]])
