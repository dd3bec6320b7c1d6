"""Images in any layout, numbers in any unit, and JAX's own switches."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium import spaces

import jaxrl
from jaxrl import core
from odd_worlds import Scaled, Sees
from support import TINY

KEY = jax.random.key(0)
CONV = {"conv_channels": [8], "conv_sizes": [8], "conv_strides": [4]}
_ROLLOUT = {"num_steps": 4, "sequence_length": 4, "num_epochs": 1, "num_minibatches": 1}
SMALL = {"ppo-lstm": _ROLLOUT, "world-model": _ROLLOUT | {"depth": 1}}
SMALL["dream"] = {"depth": 1, "model_updates": 1, "num_dreams": 8, "genes": "bred"}
SMALL["iqn"] = {"prioritized": True, "warmup_steps": 0, "replay_size": 256}


def image(*shape):
    return spaces.Box(0, 255, shape, np.uint8)


def kernels(agent, space, **settings):
    config = (jaxrl.PPOConfig if agent is jaxrl.ppo else jaxrl.DQNConfig)(**settings)
    state = jax.eval_shape(lambda: agent(Sees(space), config).init(KEY, 1))
    return [x.shape for x in jax.tree.leaves(state.learner.weights.params) if x.ndim == 2]


@pytest.mark.parametrize(("agent", "settings"), [(jaxrl.ppo, CONV), (jaxrl.dqn, {})])
@pytest.mark.parametrize(
    ("shape", "same_as"),
    [((3, 64, 48), (64, 48, 3)), ((64, 64), (64, 64, 1)), ((4, 64, 64, 3), (64, 64, 12))],
)
def test_an_image_in_any_layout_gets_its_convolutions(agent, settings, shape, same_as):
    expected = kernels(agent, image(*same_as), **settings)
    assert (64 * same_as[-1], settings.get("conv_channels", [32])[0]) in expected
    for space in (image(*shape), spaces.Dict(view=image(*shape))):
        assert kernels(agent, space, **settings) == expected


@pytest.mark.parametrize(
    ("shape", "layout", "arrange"),
    [
        ((3, 10, 10), "auto", lambda x: np.dstack(list(x))),
        ((3, 12, 16), "auto", lambda x: np.dstack(list(x))),
        ((9, 5, 7), "channels-first", lambda x: np.dstack(list(x))),
        ((2, 9, 8, 3), "auto", lambda x: np.dstack(list(x))),
        ((2, 3, 9, 9), "auto", lambda x: np.dstack([*x[0], *x[1]])),
        ((7, 7, 25), "auto", lambda x: x),
        ((3, 10, 10), "as-given", lambda x: x),
    ],
)
def test_pixels_keep_their_places(shape, layout, arrange):
    x = image(*shape).sample()
    made = core.PreprocessingConfig(image_layout=layout).preprocessing(image(*shape), True)
    _, (found,) = made.apply(made.initial_memory(1), x[None], jnp.ones(1, bool))
    np.testing.assert_array_equal(found, arrange(x))
    assert made.space.shape == found.shape


def test_a_setting_with_no_effect_is_named(cli):
    flags = "--conv-channels 8 --conv-sizes 3 --conv-strides 1 --initial-std 0.1 --eval-every 9"
    lines = cli(f"train ppo {TINY} --total-steps 32 --eval-episodes 0 {flags}").err.splitlines()
    named = {line.split()[2] for line in lines}
    assert named == {"conv_channels", "conv_sizes", "conv_strides", "initial_std", "eval_every"}
    unused = jaxrl.IQNConfig(noisy=True).unused(jaxrl.make_env("CartPole-v1"), own_network=True)
    assert {"priority_beta", "epsilon_end", "munchausen_scale", "hidden_sizes"} <= unused.keys()
    assert not {"initial_noise", "target_rate", "head_size"} & unused.keys()


@pytest.mark.parametrize("unit", [1e-12, 1e-6, 1.0, 1e9])
def test_normalising_does_not_depend_on_the_unit(unit):
    seen = unit * jnp.tile(jnp.array([[1.0, 0.1, 0.0], [3.0, 0.1, 0.0]]), (5000, 1))
    moments = core.Moments.initial((3,)).update(seen[:778]).update(seen)
    for found in (moments.normalize(seen), core.standardize(seen, (0,))):
        np.testing.assert_allclose(found[:2], [[-1, 0, 0], [1, 0, 0]], rtol=1e-3)


@pytest.mark.parametrize("shape", [(), (1,), (3,)])
def test_a_constant_is_zero_and_a_small_signal_on_a_large_mean_is_kept(shape):
    @jax.jit
    def normalized(x):
        return core.Moments.initial(shape).update(x).normalize(x)

    assert not normalized(jnp.full((128, 16, *shape), 9.81)).any()
    signs = jnp.ones((128, 16, *shape)).at[::2].set(-1)
    np.testing.assert_allclose(normalized(1e6 + signs), signs, rtol=1e-2)


def test_ppo_learns_from_tiny_observations_and_rewards():
    config = jaxrl.PPOConfig(num_steps=4, num_minibatches=1, hidden_sizes=[8], learning_rate=0.01)
    agent = jaxrl.ppo(Scaled(1e-6), config)
    state, metrics = jax.jit(lambda key: jaxrl.train(agent, key, 64 * 20))(KEY)
    assert metrics["episode_return"][-1] > 0.9e-6
    seen = 1e-6 * jnp.array([[1, 0.1], [3, 0.1]])
    np.testing.assert_allclose(agent.policy(state).value(seen), 1e-6, rtol=0.2)


class Wide(Scaled):
    """Counts in steps that float32 would lose."""

    def reset(self, key, data):
        return jnp.ones(()), jnp.zeros(2)

    def step(self, key, state, action, data):
        return state + 1e-9, jnp.zeros(2), (state - 1) * 1e9, False, state > 1 + 2.5e-9


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["ppo-lstm", "iqn", "world-model", pytest.param("dream", marks=pytest.mark.extended)]
)
def test_with_x64_an_agent_trains_and_the_environment_has_its_64_bits(name):
    with jax.enable_x64(True):
        agent = jaxrl.build(jaxrl.preset(name, env=Wide, **SMALL[name]))

        def train_and_score(key):
            state, _ = jaxrl.train(agent, key, 1)
            return state.learner, jaxrl.evaluate(agent.policy(state), Wide(), key, 1)

        learner, score = jax.jit(train_and_score)(KEY)
    assert score == pytest.approx(0 + 1 + 2 + 3, rel=1e-4)
    assert all(x.dtype.itemsize <= 4 for x in jax.tree.leaves(learner))


def test_a_healthy_run_raises_nothing_under_debug_nans():
    env = jaxrl.make_env("CartPole-v1")
    with jax.debug_nans(True):
        agent = jaxrl.ppo(env, jaxrl.PPOConfig(num_envs=4, num_steps=4, hidden_sizes=[4]))
        _, metrics = jax.jit(agent.step)(agent.init(KEY, 32))
        assert metrics["episodes"] == 0
        assert jaxrl.train(agent, KEY, 16)[1]["episodes"] == 0
