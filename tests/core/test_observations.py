import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium import spaces

from jaxrl.core import observations
from jaxrl.networks.torsos import flatten


def features(space, batch, normalize=False):
    return flatten(
        observations.encode(space, batch, observations.initial_moments(space, normalize))
    )


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_a_dict_flattens_alike_in_any_key_order(order):
    parts = {"a": spaces.Box(-1, 1, (2,)), "b": spaces.Discrete(3)}
    values = {"a": jnp.array([[0.5, -1]]), "b": jnp.array([2])}
    space = spaces.Dict([(key, parts[key]) for key in order])
    assert features(space, {key: values[key] for key in order}).tolist() == [[0.5, -1, 0, 0, 1]]


def test_an_offset_discrete_is_one_hot_from_its_start():
    assert features(spaces.Discrete(3, start=-1), jnp.array([-1])).tolist() == [[1, 0, 0]]


def test_discrete_spaces_flatten_as_gymnasium_does_and_are_not_normalised():
    grid = spaces.MultiDiscrete([[2, 3], [4, 2]], start=[[0, -1], [5, 0]])
    space = spaces.Tuple([grid, spaces.MultiBinary(3), spaces.Discrete(4, start=2)], seed=0)
    for _ in range(5):
        sample = space.sample()
        batch = tuple(jnp.asarray(x)[None] for x in sample)
        assert features(space, batch, True)[0].tolist() == spaces.flatten(space, sample).tolist()


def test_images_are_scaled_when_not_normalised():
    image = jnp.array([[0, 51, 255]], jnp.uint8)
    np.testing.assert_allclose(features(spaces.Box(0, 255, (3,), np.uint8), image), [[0, 0.2, 1]])


def test_a_feature_that_never_varied_stays_bounded():
    space = spaces.Box(-9, 9, (1,))
    moments = observations.initial_moments(space, True)
    moments = observations.update_moments(space, moments, jnp.ones((5, 1)), None)
    assert observations.encode(space, jnp.array([[1.0], [2]]), moments).tolist() == [[0], [10]]
