import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import expit

from jaxrl.networks.memories import LSTM, unroll

pytestmark = pytest.mark.usefixtures("full_precision")


@pytest.mark.parametrize("split", range(5))
def test_memory_clears_before_an_episodes_first_step(split):
    inputs = jnp.array([[1, 1], [2, 2], [3, 3], [4, 4]])
    starts = jnp.array([[0, 0], [0, 0], [1, 0], [0, 0]], bool)

    def add(h, x):
        return h + x, h + x

    memory, early = unroll(add, jnp.zeros(2, int), inputs[:split], starts[:split])
    _, late = unroll(add, memory, inputs[split:], starts[split:])
    assert np.concatenate([early, late]).T.tolist() == [[1, 3, 3, 7], [1, 3, 6, 10]]


def test_lstm_matches_a_plain_loop():
    rng, lstm = np.random.default_rng(0), LSTM(4)
    inputs, starts = rng.normal(size=(6, 2, 3)), rng.random((6, 2)) < 0.3
    variables = lstm.init(jax.random.key(0), lstm.initial_memory(2), inputs, starts)
    variables = jax.tree.map(lambda x: rng.normal(size=x.shape), {"params": variables["params"]})
    _, outputs = lstm.apply(variables, lstm.initial_memory(2), inputs, starts)

    weights = variables["params"]
    for env in range(2):
        c = h = np.zeros(4)
        for t in range(6):
            if starts[t, env]:
                c = h = np.zeros(4)
            driven = inputs[t, env] @ weights["input"]["kernel"] + weights["input"]["bias"]
            i, f, g, o = np.split(driven + h @ weights["recurrent"], 4)
            c = expit(f) * c + expit(i) * np.tanh(g)
            h = expit(o) * np.tanh(c)
            np.testing.assert_allclose(outputs[t, env], h, atol=1e-5)


def test_lstm_has_the_gradients_of_single_steps():
    rng, lstm = np.random.default_rng(1), LSTM(4)
    inputs, starts = rng.normal(size=(5, 2, 3)), rng.random((5, 2)) < 0.3
    memory = tuple(rng.normal(size=(2, 2, 4)))
    params = jax.eval_shape(lstm.init, jax.random.key(0), memory, inputs, starts)["params"]
    params = jax.tree.map(lambda x: rng.normal(size=x.shape), params)

    def loss(params, memory, inputs, length):
        total = 0
        for t in range(0, 5, length):
            part = slice(t, t + length)
            memory, outputs = lstm.apply({"params": params}, memory, inputs[part], starts[part])
            total += jnp.sin(outputs).sum()
        return total + (memory[0] * memory[1]).sum()

    gradient = jax.jit(jax.grad(loss, (0, 1, 2)), static_argnums=3)
    whole, steps = (jax.tree.leaves(gradient(params, memory, inputs, n)) for n in (5, 1))
    assert starts[1:].any() and not starts[0].all()
    for x, y in zip(whole, steps, strict=True):
        np.testing.assert_allclose(x, y, atol=1e-5)
