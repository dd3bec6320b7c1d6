import jax
import numpy as np
import pytest

from jaxrl.networks.initialization import initialize
from jaxrl.networks.layers import Dense
from jaxrl.networks.torsos import MLP

pytestmark = pytest.mark.usefixtures("full_precision")


@pytest.mark.parametrize(
    ("batch", "inputs", "outputs", "own_gradient"),
    [
        *[(3, 5, 1, False), (70, 5, 1, False), (70, 5, 4, False), (70, 5, 9, False)],
        *[(1024, 5, 17, True), (1024, 17, 5, True)],
    ],
)
def test_dense_and_its_derivatives_match_numpy(batch, inputs, outputs, own_gradient):
    rng = np.random.default_rng(0)
    shapes = (batch, inputs), (inputs, outputs), (outputs,), (batch, outputs)
    x, kernel, bias, g = (rng.normal(size=shape).astype(np.float32) for shape in shapes)

    def dense(x, kernel, bias):
        return Dense(outputs).apply({"params": {"kernel": kernel, "bias": bias}}, x)

    assert ("custom_jvp" in str(jax.make_jaxpr(dense)(x, kernel, bias))) == own_gradient
    y, pull_back = jax.vjp(dense, x, kernel, bias)
    _, dy = jax.jvp(dense, (x, kernel, bias), (x, kernel, bias))
    expected = x @ kernel + bias, 2 * x @ kernel + bias, g @ kernel.T, x.T @ g, g.sum(0)
    for actual, wanted in zip((y, dy, *pull_back(g)), expected, strict=True):
        np.testing.assert_allclose(actual, wanted, atol=1e-3)


def test_dense_takes_any_leading_axes_and_integers():
    x = np.arange(24).reshape(2, 3, 4)
    variables = Dense(5).init(jax.random.key(0), x)
    for part in (x, x[0, 0]):
        expected = part @ np.asarray(variables["params"]["kernel"])
        np.testing.assert_allclose(Dense(5).apply(variables, part), expected, atol=1e-4)


def plain_init(network, key, *inputs):
    return network.init(key, *inputs)["params"]


@pytest.mark.parametrize("initialize", [initialize, plain_init])
def test_initial_weights_are_orthogonal_unbiased_and_unrelated(initialize):
    network, keys = MLP((7, 7, 7, 2), "tanh"), jax.random.split(jax.random.key(0), 999)
    params = jax.jit(jax.vmap(lambda key: initialize(network, key, np.ones((1, 3)))))(keys)
    kernels = [np.asarray(layer["kernel"]) for layer in params.values()]
    assert [kernel.shape[1:] for kernel in kernels] == [(3, 7), (7, 7), (7, 7), (7, 2)]
    for kernel in kernels:
        np.testing.assert_allclose(np.linalg.svd(kernel).S, 2**0.5, rtol=1e-4)
        assert abs(kernel.mean(0)).max() < 0.08
    assert abs((kernels[1] * kernels[2]).mean()) < 0.01


@pytest.mark.parametrize("initialize", [initialize, plain_init])
def test_many_seeds_initialise_without_batched_factorisations(initialize):
    """Those can deadlock a CPU's thread pool."""
    init = jax.vmap(lambda key: initialize(MLP((64, 64), "tanh"), key, np.ones((1, 4))))
    text = jax.jit(init).lower(jax.random.split(jax.random.key(0), 8)).as_text()
    calls = [line for line in text.splitlines() if "custom_call" in line]
    assert calls
    assert not any("tensor<8x" in line for line in calls)
