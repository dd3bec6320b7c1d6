import jax
import jax.numpy as jnp
import pytest

import jaxrl
from worlds import GymCounter

KEY = jax.random.key(0)
SMALL = {"num_envs": 2, "num_steps": 4, "hidden_sizes": ()}


def test_each_reset_has_simulators_of_its_own():
    envs, action = jaxrl.make_env(GymCounter).vectorize(), jnp.zeros(1, int)
    a, _ = envs.reset(KEY[None], None)
    a, _ = envs.step(a, action, None, None)
    b, _ = envs.reset(KEY[None], None)
    assert envs.step(a, action, None, None)[1].observation == 2
    assert envs.step(b, action, None, None)[1].observation == 1


@pytest.mark.parametrize("over", ["keys", "rates"])
def test_vmap_is_refused_by_name(over):
    env = jaxrl.make_env("gymnasium/CartPole-v1")

    def run(key, rate):
        return jaxrl.train(jaxrl.ppo(env, jaxrl.PPOConfig(**SMALL, learning_rate=rate)), key, 16)

    with pytest.raises(jaxrl.UsageError, match=r"gymnasium/CartPole-v1 runs on the host.*vmap"):
        if over == "keys":
            jax.vmap(run, (0, None))(jax.random.split(KEY), 0.1)
        else:
            jax.vmap(run, (None, 0))(KEY, jnp.ones(2))


def test_devices_are_refused():
    with pytest.raises(jaxrl.UsageError, match="host"):
        jaxrl.ppo(jaxrl.make_env(GymCounter), axis_name="devices")
