import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxrl.replay.sum_tree import SumTrees


@pytest.mark.parametrize(("count", "leaves"), [(1, 1), (1, 32), (3, 33), (2, 1500)])
def test_finding_equals_a_search_of_the_running_sum(count, leaves):
    rng = np.random.default_rng(leaves)
    weights = rng.integers(0, 4, count * leaves).astype("f")  # Whole numbers sum exactly.
    weights[0] = 1
    trees = SumTrees.zeros(count, leaves).set(*np.divmod(np.arange(len(weights)), leaves), weights)
    masses = rng.integers(weights.sum(), size=200) + 0.5
    tree, leaf = jax.jit(SumTrees.find)(trees, masses / weights.sum())
    np.testing.assert_array_equal(tree * leaves + leaf, np.searchsorted(weights.cumsum(), masses))


def test_many_updates_with_repeats_neither_drift_nor_reach_an_empty_leaf():
    rng = np.random.default_rng(0)
    leaves, weights = rng.integers(5, 37, (10_000, 8)), rng.lognormal(0, 5, (10_000, 8)).astype("f")
    update = lambda trees, x: (trees.set(jnp.ones(8, int), *x), None)  # noqa: E731
    trees, _ = jax.lax.scan(update, SumTrees.zeros(3, 64), (leaves, weights))

    expected = np.zeros(64)
    for some, values in zip(leaves[-200:], weights[-200:], strict=True):
        expected[some] = 0
        np.maximum.at(expected, some, values)
    np.testing.assert_array_equal(trees.get(jnp.ones(64, int), jnp.arange(64)), expected)
    np.testing.assert_allclose(trees.totals, [0, expected.sum(), 0], rtol=1e-6)
    tree, leaf = trees.find(jnp.linspace(0, 1.001, 5000))
    assert (tree == 1).all() and (expected[leaf] > 0).all()
