import jax
import numpy as np
import pytest
from scipy import stats

from jaxrl.core.keys import NUMBERED_STREAMS, Keys, evaluation_seed
from jaxrl.primitives.random import bits, uniform


def test_no_key_is_used_twice():
    key, data, names = jax.random.key(0), [], [*NUMBERED_STREAMS, "bonus", "a", "b", ""]
    for seed in (
        Keys.for_init(key).seed,
        evaluation_seed(key),
        evaluation_seed(jax.random.key(1)),
    ):
        for iteration in np.int32([-1, 0, 1, 2**31 - 1]):
            data += [
                jax.random.key_data(Keys(seed, iteration).key(u, np.arange(40))) for u in names
            ]
    data = np.concatenate(data)
    assert len(np.unique(data, axis=0)) == len(data)


@pytest.mark.parametrize("name", ["reset", "mine"])
def test_neighbouring_keys_give_independent_numbers(name):
    seed = Keys.for_init(jax.random.key(0)).seed
    now, then = (
        np.asarray(jax.vmap(jax.random.uniform)(Keys(seed, i).key(name, np.arange(20_000))))
        for i in (0, 1)
    )
    for x, y in ((now[:-1], now[1:]), (now, then)):
        assert stats.chisquare(np.histogram2d(x, y, 8)[0].ravel()).pvalue > 1e-3


def test_the_written_out_cipher_equals_jaxs():
    for seed, shape in enumerate([(), (7,), (3, 50, 2)]):
        key = jax.random.fold_in(jax.random.key(seed), 5)
        np.testing.assert_array_equal(bits(key, shape), jax.random.bits(key, shape))
        np.testing.assert_array_equal(uniform(key, shape), jax.random.uniform(key, shape))


def test_streams_keep_the_numbers_that_stored_runs_resume_by():
    keys = Keys(np.uint32([100, 200]), 7)
    found = [jax.random.key_data(keys.key(name, 2)).tolist() for name in ("weights", "genes")]
    assert found == [[100 + 32, 207], [100 + 32 + 11, 207]]
