import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxrl.runs.execute import workers


@pytest.mark.parametrize(
    ("seeds", "cores", "expected"), [(64, 1, 1), (64, 2, 2), (5, 2, 5), (6, 4, 3), (509, 8, 1)]
)
def test_seeds_are_split_only_as_far_as_it_saves_time(monkeypatch, seeds, cores, expected):
    monkeypatch.setattr(workers, "cores", lambda: cores)
    assert workers.count(seeds) == expected


def test_workers_keep_the_order_of_seeds_with_keys_and_empty_arrays(monkeypatch):
    monkeypatch.setattr(workers, "cores", lambda: 3)
    function = jax.jit(lambda x, n: (x[0] * n + len(x[0]), *x[1:]))
    x = jnp.arange(6), jax.random.split(jax.random.key(0), 6), jnp.zeros((6, 0))
    numbers, keys, empty = workers.compile(function, x, np.int32(0))(x, np.int32(10))
    np.testing.assert_array_equal(numbers, 10 * np.arange(6) + 2)
    assert (keys == x[1]).all() and empty.shape == (6, 0)


@pytest.mark.parametrize("effect", ["lapack", "callback"])
def test_what_cannot_run_twice_at_once_stays_whole(monkeypatch, effect):
    monkeypatch.setattr(workers, "cores", lambda: 2)

    @jax.jit
    def function(x, _):
        y = jnp.linalg.cholesky(x) if effect == "lapack" else jax.pure_callback(np.array, x, x)
        return y * len(x)

    x = jnp.ones((4, 1, 1))
    np.testing.assert_array_equal(workers.compile(function, x, None)(x, None), 4 * x)
