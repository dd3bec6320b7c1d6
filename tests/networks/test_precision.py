"""`compute_dtype: bfloat16`."""

import re

import jax
import numpy as np
import pytest

import jaxrl
from jaxrl.runs.store.loading import open_run
from jaxrl_envs import spaces
from worlds import Drift, Recall

KEY = jax.random.key(0)
CONVOLUTION = {"conv_channels": (4,), "conv_sizes": (3,), "conv_strides": (1,)}


def products(function, *arguments):
    """The dtype of each matrix product's result."""
    text = str(jax.make_jaxpr(function)(*arguments))
    return re.findall(r":(\w+)\[[\d,]*\] = (?:dot_general|conv_general_dilated)", text)


@pytest.mark.parametrize(
    ("factory", "cls", "env", "settings"),
    [
        (jaxrl.ppo, jaxrl.PPOConfig, "Breakout-MinAtar", CONVOLUTION | {"lstm_size": 8}),
        (jaxrl.iqn, jaxrl.IQNConfig, "Breakout-MinAtar", {"noisy": True}),
        (jaxrl.world_model, jaxrl.WorldModelConfig, Drift, {"num_envs": 32}),
    ],
)
def test_most_products_are_bfloat16_and_the_state_is_not(factory, cls, env, settings):
    agent = factory(jaxrl.make_env(env), cls(compute_dtype="bfloat16", **settings))
    state = jax.eval_shape(lambda: agent.init(KEY, 1000))
    dtypes = products(agent.step, state)
    assert dtypes.count("bf16") > dtypes.count("f32") > 0
    assert "bfloat16" not in {str(x.dtype) for x in jax.tree.leaves(agent.step.eval_shape(state))}


@pytest.mark.parametrize("name", ["world-model", "car-racing", "codegen"])
def test_trained_weights_mostly_act_alike_in_both(name):
    policies = [
        open_run(f"pretrained/{name}", changes={"compute_dtype": dtype}).policy
        for dtype in ("float32", "bfloat16")
    ]
    space = policies[0].behavior.observation_space
    space.seed(0)
    samples = [spaces.conform(space, space.sample()) for _ in range(64)]
    batch = jax.tree.map(lambda *x: np.stack(x), *samples)

    def act(policy):
        return policy.act(batch, policy.initial_memory(64))[0]

    assert "bf16" in products(act, policies[1]) and "bf16" not in products(act, policies[0])
    assert np.mean(jax.jit(act)(policies[0]) == jax.jit(act)(policies[1])) > 0.85


def test_an_lstm_learns_to_remember_in_bfloat16():
    settings = {"num_steps": 16, "lstm_size": 16, "hidden_sizes": (16,), "learning_rate": 1e-2}
    agent = jaxrl.ppo(Recall(), jaxrl.PPOConfig(compute_dtype="bfloat16", **settings))

    @jax.jit
    def score():
        state, _ = jaxrl.train(agent, KEY, 20_000)
        return jaxrl.evaluate(agent.policy(state), Recall(), KEY, 50).mean()

    assert score() == 1
