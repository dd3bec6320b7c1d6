import jax
import numpy as np
import pytest

import jaxrl


@pytest.mark.parametrize(
    ("terminated", "truncated", "expected"),
    [(0, 1, [7.56, 8, 1.6]), (1, 0, [1.08, -1, 1.6]), (1, 1, [1.08, -1, 1.6])],
)
def test_truncation_bootstraps_and_termination_does_not(terminated, truncated, expected):
    flags = [0, terminated, 0], [0, truncated, 0]
    advantages = jaxrl.gae([1, 1, 1], [1, 2, 3], [2, 10, 4], *flags, gamma=0.9, lam=0.8)
    np.testing.assert_allclose(advantages, expected, rtol=1e-5)


@pytest.mark.parametrize("shape", [(1,), (2, 3), (37, 5), (128, 2, 3)])
def test_gae_matches_a_backward_loop(shape):
    rng = np.random.default_rng(0)
    rewards, values, next_values = rng.normal(size=(3, *shape))
    terminated, truncated = rng.random((2, *shape)) < 0.1
    estimate = jax.jit(jaxrl.gae)
    for gamma, lam in [(0.97, 0.9), (1.0, 1.0), (0.0, 0.5), (0.9, 0.0)]:
        expected, later = np.zeros(shape), 0
        for t in reversed(range(shape[0])):
            delta = rewards[t] + gamma * next_values[t] * ~terminated[t] - values[t]
            later = expected[t] = delta + gamma * lam * later * ~(terminated[t] | truncated[t])
        actual = estimate(rewards, values, next_values, terminated, truncated, gamma, lam)
        np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5)


def test_the_value_after_a_termination_is_never_read():
    assert jaxrl.gae([1.0], [0.25], [np.nan], [True], [False]) == 0.75


def test_shapes_that_would_broadcast_are_refused():
    x = np.zeros(3)
    with pytest.raises(jaxrl.UsageError, match="one shape"):
        jaxrl.gae(x, x[:, None], x, x, x)


@pytest.mark.parametrize("length", [1, 2, 23])
def test_multi_step_returns_match_sums_taken_one_at_a_time(length):
    rng = np.random.default_rng(length)
    rewards, next_values = rng.normal(size=(2, length, 3))
    terminated, truncated = rng.random((2, length, 3)) < 0.15
    rollout = rewards, next_values, terminated, truncated

    def n_step(t, b, n):
        ends = terminated[t, b] or truncated[t, b] or t == length - 1 or n == 1
        later = next_values[t, b] * (not terminated[t, b]) if ends else n_step(t + 1, b, n - 1)
        return rewards[t, b] + 0.9 * later

    def table(n):
        return np.array([[n_step(t, b, n) for b in range(3)] for t in range(length)])

    for n in (1, 3, 100):
        actual = jaxrl.returns.n_step_returns(*rollout, 0.9, n)
        np.testing.assert_allclose(actual, table(n), atol=1e-5)
    mixture = sum(0.4 * 0.6 ** (n - 1) * table(n) for n in range(1, 40))
    np.testing.assert_allclose(jaxrl.returns.lambda_returns(*rollout, 0.9, 0.6), mixture, atol=1e-5)
