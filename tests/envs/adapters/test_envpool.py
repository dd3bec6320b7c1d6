import jax
import numpy as np
import pytest

import jaxrl

pytest.importorskip("envpool")


def test_ppo_trains_on_atari_frames_kept_as_bytes():
    config = jaxrl.PPOConfig(num_envs=2, num_steps=8, hidden_sizes=(4,))
    agent = jaxrl.ppo(jaxrl.make_env("envpool/Pong-v5", stack_num=2), config)
    state, metrics = jaxrl.train(agent, jax.random.key(0), total_steps=32)
    frames = state.actors.observation
    assert (frames.shape, frames.dtype) == ((2, 2, 84, 84), np.uint8)
    assert state.learner.weights.observation_moments.mean.max() > 100
    assert np.isfinite(metrics["loss"]).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"num_envs": 2}, "set by the agent"),
        ({"stack_nmu": 2}, "did you mean 'stack_num'"),
        ({"stack_num": "four"}, "stack_num must be"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(jaxrl.UsageError, match=message):
        jaxrl.make_env("envpool/Pong-v5", **arguments)
