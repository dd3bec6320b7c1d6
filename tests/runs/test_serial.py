import os
import sys
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxrl
from jaxrl.runs.execute import serial
from jaxrl.runs.execute.program import Program
from jaxrl.runs.execute.workload import Workload


def test_a_workload_counts_the_multiplications_of_products_and_convolutions():
    def products(x):
        return jax.lax.map(lambda x: jnp.einsum("bij,bkj->bik", x, x), x)

    def convolution(x):
        return jax.lax.conv(x, jnp.ones((7, 3, 2, 2)), (1, 1), "VALID")

    x = jnp.ones((2, 3, 4, 5))
    assert Workload.of(jax.make_jaxpr(products)(x))[1:] == (2 * 3 * 4 * 4 * 4, 3 * 4 * 4 * 5)
    assert Workload.of(jax.make_jaxpr(convolution)(x)).largest_product == (2 * 7 * 3 * 4) * 12


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="only a CPU has a pool of threads")
@pytest.mark.parametrize(
    ("cores", "settings", "alone"),
    [
        (2, {}, True),
        (1, {}, False),
        (2, {"hidden_sizes": [512, 512]}, False),
        (2, {"seeds": 2}, False),
    ],
)
def test_only_one_small_agent_leaves_the_pool_of_threads(monkeypatch, cores, settings, alone):
    monkeypatch.setattr(serial, "cores", lambda: cores)
    before = dict(os.environ)
    program = Program(jaxrl.preset("dqn", **settings))
    blank = jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), program.template)
    assert (program.place(blank).seed.device not in jax.devices()) == alone
    assert os.environ == before


def scaled(env, config: jaxrl.PPOConfig, axis_name=None):
    agent, two = jaxrl.ppo(env, config, axis_name), jax.device_put(2.0, jax.devices()[0])
    return agent._replace(policy=lambda state: jax.tree.map(two.__mul__, agent.policy(state)))


def test_a_state_is_made_where_it_trains_and_its_policy_mixes_with_other_arrays(monkeypatch):
    monkeypatch.setattr(serial, "cores", lambda: 2)
    monkeypatch.setitem(sys.modules, "scaling", SimpleNamespace(scaled=scaled))
    program = Program(jaxrl.preset("scaling:scaled", hidden_sizes=[4]))
    state = program.init()
    assert state.seed.device == program.place(state).seed.device
    found, plain = program.policy(state).weights, state.learner.weights
    assert jax.tree.all(jax.tree.map(lambda x, y: np.array_equal(x, 2 * y), found, plain))
