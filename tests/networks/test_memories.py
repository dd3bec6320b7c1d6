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
