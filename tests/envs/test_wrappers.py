import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium import spaces

import jaxrl
from jaxrl.core.preprocessing import PreprocessingConfig
from jaxrl_envs import vision
from support import play
from worlds import Counter, Doors, Drift


def preprocessed(env, **settings):
    envs = (
        PreprocessingConfig(**settings).preprocessing(env.observation_space).wrap(env.vectorize())
    )
    env.vectorize = lambda repeat: envs
    return env


@pytest.mark.parametrize("name", ["worlds:Counter", "gymnasium/worlds:Counter-v0"])
def test_a_stack_never_mixes_episodes(name):
    first, steps = play(preprocessed(jaxrl.make_env(name), frame_stack=3), np.zeros((4, 1), int))
    assert first.tolist() == [[0, 0, 0]]
    assert steps.observation[:, 0].tolist() == [[0, 0, 1], [0, 1, 2], [0, 0, 0], [0, 0, 1]]
    assert steps.final_observation[2, 0].tolist() == [1, 2, 3]


def test_only_the_kept_entries_are_seen():
    actions = np.zeros((4, 2, 2))
    first, steps = play(Drift(3), actions)
    seen_first, seen = play(preprocessed(Drift(3), keep_observations=[1]), actions)
    assert (seen_first == first[:, 1:]).all()
    assert (seen.observation == steps.observation[..., 1:]).all()
    assert (seen.final_observation == steps.final_observation[..., 1:]).all()


def test_a_policy_preprocesses_raw_observations_itself():
    config = jaxrl.PPOConfig(hidden_sizes=(), keep_observations=[1], frame_stack=2)
    agent = jaxrl.ppo(Drift(), config)
    policy = agent.policy(agent.init(jax.random.key(0), 1))
    memory, kernel = policy.initial_memory(1), policy.weights.params["actor_head"]["kernel"]
    for x, start, stack in [(1, False, [1, 1]), (2, False, [1, 2]), (3, True, [3, 3])]:
        action, memory = policy.act(np.array([[9, x]]), memory, start=[start])
        np.testing.assert_allclose(action[0], np.array(stack) @ kernel, rtol=1e-5)


def test_unsuitable_observations_are_named():
    with pytest.raises(jaxrl.UsageError, match=r"keep_observations \[1\].*Box\(\(1,\)\)"):
        preprocessed(Counter(), keep_observations=[1])
    with pytest.raises(jaxrl.UsageError, match=r"frame_stack.*Dict"):
        preprocessed(Doors(), frame_stack=2)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_shrinking_averages_squares_of_pixels(dtype):
    images = np.random.default_rng(0).integers(256, size=(2, 6, 9, 2)).astype(dtype)
    shrink = vision.shrink_images(spaces.Box(0, 255, (6, 9, 2), dtype), 3)
    _, found = shrink.apply((), jnp.asarray(images), None)
    assert shrink.space.contains(np.asarray(found[0]))
    expected = images.reshape(2, 2, 3, 3, 3, 2).mean((2, 4))
    np.testing.assert_allclose(found, expected, atol=0.5 if dtype == np.uint8 else 1e-4)
