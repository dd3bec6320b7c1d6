import jax
import numpy as np
import pytest

from jaxrl.networks.initialization import initialize
from jaxrl.networks.layers import Dense
from jaxrl.networks.torsos import MLP

pytestmark = pytest.mark.usefixtures("full_precision")


@pytest.mark.parametrize(("batch", "outputs"), [(3, 1), (70, 1), (70, 4), (70, 9), (1024, 9)])
def test_dense_and_its_derivatives_match_numpy(batch, outputs):
    rng = np.random.default_rng(0)
    shapes = (batch, 5), (5, outputs), (outputs,), (batch, outputs)
    x, kernel, bias, g = (rng.normal(size=shape).astype(np.float32) for shape in shapes)

    def dense(x, kernel, bias):
        return Dense(outputs).apply({"params": {"kernel": kernel, "bias": bias}}, x)

    y, pull_back = jax.vjp(dense, x, kernel, bias)
    _, dy = jax.jvp(dense, (x, kernel, bias), (x, kernel, bias))
    expected = x @ kernel + bias, 2 * x @ kernel + bias, g @ kernel.T, x.T @ g, g.sum(0)
    for actual, wanted in zip((y, dy, *pull_back(g)), expected, strict=True):
        np.testing.assert_allclose(actual, wanted, atol=1e-3)


def test_initial_weights_are_orthogonal_unbiased_and_unrelated():
    network, keys = MLP((7, 7, 7, 2), "tanh"), jax.random.split(jax.random.key(0), 999)
    params = jax.jit(jax.vmap(lambda key: initialize(network, key, np.ones((1, 3)))))(keys)
    kernels = [np.asarray(layer["kernel"]) for layer in params.values()]
    assert [kernel.shape[1:] for kernel in kernels] == [(3, 7), (7, 7), (7, 7), (7, 2)]
    for kernel in kernels:
        np.testing.assert_allclose(np.linalg.svd(kernel).S, 2**0.5, rtol=1e-4)
        assert abs(kernel.mean(0)).max() < 0.08
    assert abs((kernels[1] * kernels[2]).mean()) < 0.01


def test_many_seeds_initialise_without_batched_factorisations():
    """Those can deadlock a CPU's thread pool."""
    init = jax.vmap(lambda key: initialize(MLP((64, 64), "tanh"), key, np.ones((1, 4))))
    text = jax.jit(init).lower(jax.random.split(jax.random.key(0), 8)).as_text()
    calls = [line for line in text.splitlines() if "custom_call" in line]
    assert calls
    assert not any("tensor<8x" in line for line in calls)
