import jax.numpy as jnp
import numpy as np

from jaxrl.returns import greedy_targets, munchausen_targets


def test_munchausen_on_two_close_actions():
    q = jnp.array([1, 1.03])
    targets = munchausen_targets(0.0, 0.99, jnp.tile(q, (3, 1)), q, q, 0, 0.03, 0.9)
    # T ln pi = (1, 1.03) - V for the soft value V, so the expectation is V itself.
    soft = 1 + 0.03 * np.log(1 + np.e)
    np.testing.assert_allclose(targets, [0.9 * (1 - soft) + 0.99 * soft] * 3, rtol=1e-5)


def test_the_munchausen_bonus_is_clipped_and_illegal_actions_count_for_nothing():
    q = jnp.array([0, 50, -jnp.inf])
    targets = munchausen_targets(2.0, 0.5, jnp.array([[0.0, 40, 900]]), q, q, 0, 0.03, 0.9)
    np.testing.assert_allclose(targets, [2 - 0.9 + 0.5 * 40], rtol=1e-5)


def test_greedy_targets_follow_the_values_and_not_the_samples():
    returns = jnp.array([[1.0, 5, 9], [2, 6, 10]])
    targets = greedy_targets(1.0, 0.5, returns, jnp.array([0, 1, -jnp.inf]))
    np.testing.assert_array_equal(targets, [3.5, 4])
