import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxrl.networks.initialization import initialize
from jaxrl.networks.transformer import Transformer

pytestmark = pytest.mark.usefixtures("full_precision")
T, B, CONTEXT = 24, 3, 4
NETWORK, KEY = Transformer(width=8, depth=2, heads=2, context=CONTEXT), jax.random.key(0)
TOKENS = np.random.default_rng(0).normal(size=(T, B, 5)).astype(np.float32)
STARTS = np.zeros((T, B), bool)
STARTS[0] = STARTS[[9, 10, 13], 1] = STARTS[17, 2] = True


@pytest.fixture(scope="module")
def params():
    params = initialize(NETWORK, KEY, NETWORK.initial_memory(B), TOKENS[:1], STARTS[:1])
    generator = np.random.default_rng(1)
    return jax.tree.map(lambda x: np.float32(x + 0.3 * generator.normal(size=x.shape)), params)


@jax.jit
def run(params, cache, tokens, starts):
    return NETWORK.apply({"params": params}, cache, tokens, starts)


def by_hand(params, x):
    """One episode, with a loop over its steps and heads."""

    def dense(layer, x):
        return x @ layer["kernel"] + layer["bias"]

    def norm(x):
        return x / np.sqrt((x**2).mean(-1, keepdims=True) + 1e-6)

    x, first = dense(params["embedding"], x), None
    for block in (params["block_0"], params["block_1"]):
        q, k, v, g = (
            dense(block[n], norm(x)).reshape(len(x), 2, -1)
            for n in ("query", "key", "value", "gates")
        )
        gate, mix = np.split(1 / (1 + np.exp(-g)), 2, axis=-1)
        first = v if first is None else first
        v, read = (1 - mix) * v + mix * first, np.zeros_like(v)
        for t, h in np.ndindex(len(x), 2):
            back = np.arange(min(t + 1, CONTEXT))
            weights = np.exp(k[t - back, h] @ q[t, h] / 2 + block["bias"][h, back] - back / 2**h)
            read[t, h] = gate[t, h] * (weights @ v[t - back, h]) / weights.sum()
        x = x + dense(block["output"], read.reshape(len(x), -1))
        x = x + dense(block["contract"], np.maximum(dense(block["expand"], norm(x)), 0))
    return norm(x)


@pytest.mark.parametrize("length", [1, 3, T])
def test_pieces_of_any_length_equal_each_episode_alone(params, length):
    cache = jax.tree.map(lambda x: jnp.full_like(x, 3), NETWORK.initial_memory(B))
    outputs = []
    for t in range(0, T, length):
        cache, piece = run(params, cache, TOKENS[t : t + length], STARTS[t : t + length])
        outputs.extend(piece)
    for b in range(B):
        episodes = np.split(TOKENS[:, b], np.flatnonzero(STARTS[:, b])[1:])
        expected = np.concatenate([by_hand(params, x) for x in episodes])
        np.testing.assert_allclose(np.array(outputs)[:, b], expected, atol=2e-5)
    assert jax.tree.map(jnp.shape, cache) == jax.tree.map(jnp.shape, NETWORK.initial_memory(B))
