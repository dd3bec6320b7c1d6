import jax
import numpy as np
import pytest

from jaxrl.networks.initialization import initialize
from jaxrl.networks.layers import NoisyDense
from jaxrl.networks.q_network import QNetwork, scale_noise
from jaxrl.networks.torsos import MLP, ConvMLP

pytestmark = pytest.mark.usefixtures("full_precision")
KEY = jax.random.key(0)


def randomised(params):
    rng = np.random.default_rng(0)
    return jax.tree.map(lambda x: rng.normal(size=x.shape).astype("f"), params)


@pytest.mark.parametrize("dueling", [False, True])
@pytest.mark.parametrize("draws", [1, 2])
def test_quantiles_match_the_papers_formulas(dueling, draws):
    rng = np.random.default_rng(1)
    states, taus = rng.normal(size=(2, 3)), rng.random((draws, 5))
    legal = np.array([[1, 1, 1, 1], [0, 1, 0, 1]], bool)
    network = QNetwork(MLP((6,), "relu"), 4, head_size=7, dueling=dueling, num_cosines=9)
    p = randomised(initialize(network, KEY, states, legal, taus))
    found = network.apply({"params": p}, states, legal, taus)

    def affine(layer, x):
        return x @ layer["kernel"] + layer["bias"]

    for b, k in np.ndindex(2, 5):
        psi = affine(p["torso"]["Dense_0"], states[b]).clip(0)
        phi = affine(p["embedding"], np.cos(np.pi * np.arange(1, 10) * taus[b % draws, k])).clip(0)
        z = affine(p["output"], affine(p["hidden"], psi * phi).clip(0))
        if dueling:
            z = z[4] + z[:4] - z[:4][legal[b]].mean()
        np.testing.assert_allclose(found[b, k], z, rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize("draws", [0, 1, 3])
def test_a_noisy_layer_matches_its_formula(draws):
    rng = np.random.default_rng(1)
    x, noise = rng.normal(size=(3, 2, 5)), rng.normal(size=(draws, 5 + 4)) if draws else None
    p = randomised(initialize(NoisyDense(4), KEY, x, None))
    found = NoisyDense(4).apply({"params": p}, x, noise)
    for b in range(3):
        e = noise[b % draws] if draws else np.zeros(9)
        u, v = np.split(np.sign(e) * abs(e) ** 0.5, [5])
        kernel = p["kernel"] + p["kernel_sigma"] * np.outer(u, v)
        expected = x[b] @ kernel + p["bias"] + p["bias_sigma"] * v
        np.testing.assert_allclose(found[b], expected, atol=1e-4)


def test_noise_starts_at_its_scale_gets_a_gradient_and_may_differ_between_items():
    network, states = QNetwork(MLP((16,), "relu"), 3, head_size=4, noisy=True), np.ones((2, 3))
    params = scale_noise(initialize(network, KEY, states, None, None), 0.1)
    np.testing.assert_allclose(params["hidden"]["kernel_sigma"], 0.1 / 4)
    np.testing.assert_allclose(params["output"]["bias_sigma"], 0.1 / 2)
    assert scale_noise({"torso": {"log_sigma": 1}}, 0.1) == {"torso": {"log_sigma": 1}}

    def values(params, *noise):
        return network.apply({"params": params}, states, None, None, *noise)

    quiet, shared, each = values(params), values(params, KEY), values(params, KEY, True)
    assert (shared != quiet).all() and (each[0] != each[1]).all()
    np.testing.assert_allclose(shared[0], shared[1], atol=1e-6)
    grads = jax.grad(lambda params: values(params, KEY).sum())(params)
    assert all(x.any() for x in jax.tree.leaves(grads))


@pytest.mark.parametrize(
    ("shape", "hidden", "features"),
    [((4,), (512,), 512), ((84, 84, 4), (), 3136), ((10, 10, 4), (), 1024)],
)
def test_the_usual_networks_have_their_published_sizes(shape, hidden, features):
    network = QNetwork(ConvMLP((), hidden, "relu"), 2, head_size=512, num_cosines=64)
    params = jax.eval_shape(
        lambda: initialize(network, KEY, np.ones((1, *shape)), None, np.ones((1, 1)))
    )
    assert params["hidden"]["kernel"].shape == (features, 512)
    assert shape != (4,) or sum(x.size for x in jax.tree.leaves(params)) == 299_522
