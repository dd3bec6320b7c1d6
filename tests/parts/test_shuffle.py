import jax
import numpy as np
import pytest
from scipy import stats

from jaxrl.primitives.shuffle import permutations


@pytest.mark.parametrize("size", [1, 2, 7, 512, 1000, 70_001])
def test_each_row_is_a_permutation(size):
    assert (np.sort(permutations(jax.random.key(size), 3, size)) == np.arange(size)).all()


def test_all_orders_of_four_are_equally_likely():
    _, counts = np.unique(permutations(jax.random.key(0), 24_000, 4), axis=0, return_counts=True)
    assert len(counts) == 24
    assert stats.chisquare(counts).pvalue > 1e-3


@pytest.mark.parametrize("size", [96, 512])
def test_neighbours_are_scattered_independently(size):
    orders = np.asarray(permutations(jax.random.key(1), 20_000, size))
    assert stats.chisquare(np.bincount(orders[:, 5])).pvalue > 1e-3
    gaps = (orders[:, 1] - orders[:, 0]) % size
    assert stats.chisquare(np.bincount(gaps)[1:]).pvalue > 1e-3
