import jax
import numpy as np
import pytest

from jaxrl.networks.layers import affine, orthogonal


@pytest.mark.parametrize(("batch", "outputs"), [(3, 1), (70, 1), (70, 4), (70, 9)])
def test_affine_and_its_gradients_match_numpy(batch, outputs):
    rng = np.random.default_rng(0)
    shapes = (batch, 5), (5, outputs), (outputs,), (batch, outputs)
    x, kernel, bias, g = (rng.normal(size=shape).astype(np.float32) for shape in shapes)
    y, pull_back = jax.vjp(affine, x, kernel, bias)
    expected = x @ kernel + bias, g @ kernel.T, x.T @ g, g.sum(0)
    for actual, wanted in zip((y, *pull_back(g)), expected, strict=True):
        np.testing.assert_allclose(actual, wanted, atol=1e-4)


@pytest.mark.parametrize("shape", [(3, 7), (7, 3), (4, 4)])
def test_orthogonal_has_equal_singular_values_and_no_favourite_sign(shape):
    matrices = jax.vmap(lambda k: orthogonal(k, shape, 2.0))(
        jax.random.split(jax.random.key(0), 999)
    )
    np.testing.assert_allclose(np.linalg.svd(matrices).S, 2, rtol=1e-4)
    assert abs(matrices.mean(0)).max() < 0.15
