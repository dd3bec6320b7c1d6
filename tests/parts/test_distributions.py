import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium import spaces
from scipy import integrate, special, stats

from jaxrl import UsageError
from jaxrl.distributions import Gaussian, SquashedGaussian, action_model

PLAIN = spaces.Discrete(1)


def test_zero_logits_on_multi_discrete():
    actions = action_model(spaces.MultiDiscrete([2, 3]), PLAIN)
    distribution = actions.distribution(jnp.zeros(5), None)
    np.testing.assert_allclose(distribution.log_prob(jnp.array([1, 2])), -1.7918, rtol=1e-4)
    np.testing.assert_allclose(distribution.entropy(), 1.7918, rtol=1e-4)
    samples = actions.sample(distribution, actions.noise(jax.random.key(0), 500))
    assert samples.max(axis=0).tolist() == [1, 2]


@pytest.mark.parametrize("size", [3, 4, 7])
def test_masked_categorical_matches_scipy(size):
    logits, mask = np.random.default_rng(size).normal(size=size), np.arange(size) != 1
    expected = special.softmax(np.where(mask, logits, -np.inf))
    actions = action_model(spaces.Discrete(size, start=-1), PLAIN)
    distribution = actions.distribution(logits, mask)

    probabilities = np.exp(distribution.log_prob(jnp.arange(size)[:, None]))
    np.testing.assert_allclose(probabilities, expected, atol=1e-6)
    np.testing.assert_allclose(distribution.entropy(), stats.entropy(expected), rtol=1e-5)
    taken = actions.to_action(
        actions.sample(distribution, actions.noise(jax.random.key(0), 20_000))
    )
    counts = np.bincount(taken + 1)
    assert counts[1] == 0
    np.testing.assert_allclose(counts / 20_000, expected, atol=0.015)
    gradient = jax.grad(lambda x: actions.distribution(x, mask).entropy())(logits)
    slope = -expected * (np.log(expected + 1e-30) + stats.entropy(expected))
    np.testing.assert_allclose(gradient, slope, atol=1e-6)


@pytest.mark.parametrize("size", [2, 7])
def test_a_mask_with_no_legal_action_is_uniform(size):
    actions = action_model(spaces.Discrete(size), PLAIN)
    distribution = actions.distribution(jnp.arange(size) / 2, np.zeros(size, bool))
    np.testing.assert_allclose(distribution.entropy(), np.log(size), rtol=1e-5)


def test_gaussian_matches_scipy():
    mean, std, x = np.array([[0.5, -1], [0.3, 2], [0.1, 3]])
    gaussian, expected = Gaussian(mean, np.log(std)), stats.norm(mean, std)
    np.testing.assert_allclose(gaussian.log_prob(x), expected.logpdf(x).sum(), rtol=1e-5)
    np.testing.assert_allclose(gaussian.entropy(), expected.entropy().sum(), rtol=1e-5)


@pytest.mark.parametrize(("u", "expected"), [(0, -0.9189), (10, -32.3052), (-10, -32.3052)])
def test_saturated_tanh_has_a_finite_log_probability(u, expected):
    actions = action_model(spaces.Box(-1, 1, (1,)), squash=True)

    def log_prob(x):
        return actions.distribution((x[:1], x[1:2])).log_prob(x[2:])

    value, gradient = jax.value_and_grad(log_prob)(jnp.array([0.0, 0, u]))
    np.testing.assert_allclose(value, expected, rtol=1e-4)
    assert np.isfinite(gradient).all()


def test_squashed_entropy_matches_an_integral():
    def density(a):
        return stats.norm(0.4, 0.6).pdf(np.arctanh(a)) / (1 - a**2)

    expected, _ = integrate.quad(lambda a: special.entr(density(a)), -1, 1)
    squashed = SquashedGaussian(jnp.array([0.4]), np.log(0.6))
    np.testing.assert_allclose(squashed.entropy(), expected, atol=1e-4)


def test_uneven_bounds():
    box = spaces.Box(np.float32([0, -1]), np.float32([5, 3]))
    squashed = action_model(box, PLAIN, squash=True)
    samples = jnp.arctanh(jnp.array([[-1, -1], [0, 0], [1, 0.5]]))
    np.testing.assert_allclose(squashed.to_action(samples), [[0, -1], [2.5, 1], [5, 2]], rtol=1e-6)
    beyond = jnp.array([(7 - 2.5) / 2.5, (-4 - 1) / 2])  # [7, -4] in the environment's units.
    assert action_model(box, PLAIN).to_action(beyond).tolist() == [5, -1]


def test_unbounded_dimensions_are_not_rescaled():
    box = spaces.Box(np.float32([-np.inf, 10, -3e38]), np.float32([np.inf, np.inf, 3e38]))
    assert action_model(box, PLAIN).to_action(jnp.array([50.0, 2, -7])).tolist() == [50, 12, -7]


@pytest.mark.parametrize(
    ("actions", "mask", "squash", "message"),
    [
        (spaces.Dict(a=spaces.Discrete(2)), None, False, r"Dict\(a=Discrete\(2\)\) is not supp"),
        (spaces.Box(0, 3, (1,), np.int32), None, False, "not supported"),
        (spaces.Box(0, np.inf, (1,)), None, True, "needs bounded"),
        (spaces.Discrete(3), 2, False, r"shape \(3,\)"),
        (spaces.Box(0, 1, (2,)), 2, False, "needs discrete"),
    ],
)
def test_unusable_spaces_are_named(actions, mask, squash, message):
    seen = spaces.Dict(action_mask=spaces.MultiBinary(mask)) if mask else PLAIN
    with pytest.raises(UsageError, match=message):
        action_model(actions, seen, squash)


def test_levels_run_evenly_from_one_bound_to_the_other():
    actions = action_model(spaces.Box(np.float32([0, -4]), np.float32([1, 8])), PLAIN, levels=3)
    taken = actions.to_action(jnp.array([[0, 2], [1, 1], [2, 0]]))
    np.testing.assert_allclose(taken, [[0, 8], [0.5, 2], [1, -4]])
    np.testing.assert_allclose(actions.encode(taken), [[-1, 1], [0, 0], [1, -1]])


def test_discrete_actions_are_encoded_from_their_start():
    actions = action_model(spaces.MultiDiscrete([2, 3], start=[5, -1]), PLAIN)
    assert actions.encode(jnp.array([[6, -1]])).tolist() == [[0, 1, 1, 0, 0]]
