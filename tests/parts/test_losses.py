import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxrl.losses import approximate_kl, ppo_loss, quantile_huber_loss, spo_loss
from jaxrl_envs.support import backend


def test_ppo_loss_and_its_gradient_match_the_paper():
    rng = np.random.default_rng(0)
    log_ratios, advantages = rng.normal(0, 0.4, 200), rng.normal(size=200)
    ratios = np.exp(log_ratios)
    expected = -np.minimum(ratios * advantages, ratios.clip(0.7, 1.3) * advantages)
    np.testing.assert_allclose(ppo_loss(log_ratios, advantages, 0.3), expected, rtol=1e-5)

    clipped = np.where(advantages > 0, ratios > 1.3, ratios < 0.7)
    gradient = jax.grad(lambda x: ppo_loss(x, advantages, 0.3).sum())(log_ratios)
    np.testing.assert_allclose(gradient, np.where(clipped, 0, -ratios * advantages), rtol=1e-5)


@pytest.mark.parametrize(("advantage", "best"), [(2.0, 1.2), (-0.5, 0.8)])
def test_the_spo_loss_is_least_at_the_edge_of_the_clip_range(advantage, best):
    ratios = np.linspace(0.5, 1.5, 101)
    losses = spo_loss(np.log(ratios), advantage, 0.2)
    assert ratios[losses.argmin()] == pytest.approx(best)
    assert losses[50] == pytest.approx(-advantage)


def test_approximate_kl_is_unbiased():
    old, new = np.array([0.2, 0.5, 0.3]), np.array([0.6, 0.1, 0.3])
    estimate = old @ approximate_kl(np.log(new / old))
    np.testing.assert_allclose(estimate, old @ np.log(old / new), rtol=1e-5)


@pytest.mark.parametrize(
    ("error", "kappa", "loss"), [(2, 1, 0.375), (-2, 1, 1.125), (0.5, 1, 0.03125), (3, 2, 0.5)]
)
def test_the_quantile_loss_leans_the_right_way(error, kappa, loss):
    found = quantile_huber_loss(np.zeros(1), np.array([0.25]), np.array([error], "f"), kappa)
    np.testing.assert_allclose(found, loss, rtol=1e-6)


def test_the_quantile_loss_sums_over_quantiles_and_averages_over_targets():
    arguments = np.array([0.0, 1]), np.array([0.25, 0.75]), np.array([0.5, 2, 3])
    first, second = 0.25 * (0.125 + 1.5 + 2.5), 0.25 * 0.125 + 0.75 * (0.5 + 1.5)
    np.testing.assert_allclose(quantile_huber_loss(*arguments), (first + second) / 3, rtol=1e-6)
    assert not jax.grad(quantile_huber_loss, argnums=2)(*arguments).any()


@pytest.mark.parametrize("target", ["cpu", "accelerator"])
@pytest.mark.parametrize("count", [1, 5, 12, 16])
def test_the_quantile_loss_has_the_derivatives_of_its_formula(count, target):
    def formula(quantiles, taus, targets, kappa):
        errors = targets[:, None] - quantiles
        huber = jnp.where(abs(errors) < kappa, errors**2 / 2, kappa * (abs(errors) - kappa / 2))
        return (abs(taus - (errors < 0)) * huber / kappa).mean(0).sum()

    def derivatives(loss):
        both = jax.value_and_grad(loss, (0, 1, 3)), jax.hessian(loss)
        return jax.tree.leaves(jax.jit(lambda *x: [f(*x) for f in both])(*arguments))

    rng = np.random.default_rng(count)
    arguments = rng.normal(size=3), rng.random(3), rng.normal(size=count), 0.7
    with backend.assume(target):
        found = derivatives(quantile_huber_loss)
    for x, y in zip(found, derivatives(formula), strict=True):
        np.testing.assert_allclose(x, y, atol=1e-5)


def test_the_quantile_loss_takes_a_whole_kappa_and_many_targets_in_bfloat16():
    arguments = (jnp.full(n, x, jnp.bfloat16) for n, x in [(1, 0), (1, 0.25), (1024, 2)])
    loss, gradient = jax.value_and_grad(quantile_huber_loss)(*arguments, 1)
    assert (loss, gradient.tolist()) == (0.375, [-0.25])
