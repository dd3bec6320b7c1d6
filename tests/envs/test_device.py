import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxrl
from support import play
from worlds import Counter


class Truncating(Counter):
    def step(self, key, state, action, data):
        return (state[0] + 0.5, state[1]), jnp.zeros(1), 0, False, False


class Misshapen(Counter):
    def reset(self, key, data):
        return (0, jnp.zeros(0)), jnp.zeros(3)


class OldStyle(Counter):
    def step(self, key, state, action, data):
        return state, jnp.zeros(1), 0, False


class Growing(Counter):
    def step(self, key, state, action, data):
        return (*state, 0), jnp.zeros(1), 0, False, False


class ManyRewards(Counter):
    def step(self, key, state, action, data):
        return state, jnp.zeros(1), jnp.zeros(2), False, False


@pytest.mark.parametrize(
    ("env", "message"),
    [
        (Truncating(), r"state\[0\] is int32\(\) after reset but float32"),
        (Misshapen(), r"shape \(3,\).*\(1,\)"),
        (Growing(), "after reset but"),
        (ManyRewards(), "one reward"),
        (OldStyle(), "terminated, truncated"),
    ],
)
def test_an_environment_that_breaks_the_protocol_is_told_how(env, message):
    with pytest.raises(jaxrl.UsageError, match=message):
        play(env, [[0]])


class Curriculum(Counter):
    def make_data(self, key):
        return {"pool": jnp.zeros(100_000), "level": jnp.float32(-1)}

    def refresh(self, key, progress, data):
        return data | {"level": progress}

    def step(self, key, state, action, data):
        return state, jnp.zeros(1), data["level"], True, False


def test_shared_data_is_stored_once_and_refreshed_with_progress():
    agent = jaxrl.ppo(Curriculum(), jaxrl.PPOConfig(num_envs=4, num_steps=2, hidden_sizes=()))
    state, metrics = jaxrl.train(agent, jax.random.key(0), total_steps=32)
    np.testing.assert_allclose(metrics["episode_return"], [0, 0.25, 0.5, 0.75])
    assert sum(x.size for x in jax.tree.leaves(state)) < 101_000
