import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.stats import truncnorm

from jaxrl.distributions.histogram import Histogram

BINS = Histogram(20, 5.0)


@pytest.mark.parametrize("x", [-99, -4.9, 0.13, 5])
def test_targets_are_a_truncated_gaussian(x):
    centre, std = np.clip(x, -5, 5), 0.75 * 0.5
    normal = truncnorm((-5 - centre) / std, (5 - centre) / std, centre, std)
    expected = np.diff(normal.cdf(np.linspace(-5, 5, 21)))
    np.testing.assert_allclose(BINS.encode(jnp.float32(x)), expected, atol=1e-6)


def test_decoding_undoes_encoding_away_from_the_edges():
    x = jnp.linspace(-3.5, 3.5, 101)
    np.testing.assert_allclose(BINS.decode(jnp.log(BINS.encode(x) + 1e-30)), x, atol=0.005)


@pytest.mark.parametrize(
    ("value", "target", "towards"),
    [
        (0.0, 0.3, 0.3),
        (0.0, 3.0, 0.4),
        (0.0, -3.0, -0.4),
        (2.0, 1.9, 1.9),
        (1.0, 3.0, None),
        (-1.0, -3.0, None),
    ],
)
def test_the_clipped_loss_aims_no_further_than_the_clip(value, target, towards):
    logits = jnp.log(BINS.encode(jnp.float32(value)) + 1e-6)
    gradient = jax.grad(BINS.clipped_loss)(logits, jnp.float32(target), jnp.float32(0), 0.4)
    expected = 0 if towards is None else jax.nn.softmax(logits) - BINS.encode(jnp.float32(towards))
    np.testing.assert_allclose(gradient, expected, atol=1e-5)
