import jax
import numpy as np

from jaxrl.losses import approximate_kl, ppo_loss


def test_ppo_loss_and_its_gradient_match_the_paper():
    rng = np.random.default_rng(0)
    log_ratios, advantages = rng.normal(0, 0.4, 200), rng.normal(size=200)
    ratios = np.exp(log_ratios)
    expected = -np.minimum(ratios * advantages, ratios.clip(0.7, 1.3) * advantages)
    np.testing.assert_allclose(ppo_loss(log_ratios, advantages, 0.3), expected, rtol=1e-5)

    clipped = np.where(advantages > 0, ratios > 1.3, ratios < 0.7)
    gradient = jax.grad(lambda x: ppo_loss(x, advantages, 0.3).sum())(log_ratios)
    np.testing.assert_allclose(gradient, np.where(clipped, 0, -ratios * advantages), rtol=1e-5)


def test_approximate_kl_is_unbiased():
    old, new = np.array([0.2, 0.5, 0.3]), np.array([0.6, 0.1, 0.3])
    estimate = old @ approximate_kl(np.log(new / old))
    np.testing.assert_allclose(estimate, old @ np.log(old / new), rtol=1e-5)
