import jax
import jax.numpy as jnp
import numpy as np

from jaxrl.core.normalization import Moments, standardize


def test_moments_of_two_batches():
    moments = Moments.initial().update(jnp.array([1, 2])).update(jnp.array([3, 4, 5]))
    np.testing.assert_allclose(moments, [3, 2, 5], rtol=1e-6)
    np.testing.assert_allclose(moments.normalize(5), 1.4142, rtol=1e-4)
    np.testing.assert_allclose(moments.denormalize(moments.normalize(7.5)), 7.5, rtol=1e-6)


def test_uneven_batches_far_from_zero_match_numpy():
    data = np.random.default_rng(0).normal([1e4, 0, -3], [1, 1e-3, 50], (100, 2, 3))
    moments = Moments.initial((3,))
    for batch in np.split(data, [1, 30, 34]):
        moments = moments.update(jnp.asarray(batch))
    np.testing.assert_allclose(moments.mean, data.mean((0, 1)), rtol=1e-5)
    np.testing.assert_allclose(moments.variance, data.var((0, 1)), rtol=2e-3)


def test_moments_still_move_after_two_to_the_31_samples():
    moments = Moments(jnp.float32(0), jnp.float32(1), jnp.float32(2**32))
    np.testing.assert_allclose(moments.update(jnp.full(4096, 2.0**20)).mean, 1, rtol=1e-4)


def test_statistics_span_devices(four_devices):
    data = np.random.default_rng(0).normal(size=(4, 6)) + np.arange(4)[:, None]
    both = jax.pmap(lambda x: (Moments.initial().update(x, "d"), standardize(x, (0,), "d")), "d")
    moments, standardized = both(data)
    np.testing.assert_allclose(np.transpose(moments), [[data.mean(), data.var(), 24]] * 4, 1e-5)
    np.testing.assert_allclose(standardized, (data - data.mean()) / data.std(), atol=1e-5)
