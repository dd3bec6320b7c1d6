"""Losses. Each takes arrays, not networks, and the caller averages over the batch."""

import jax
import jax.numpy as jnp
import optax
from jax.typing import ArrayLike
from jaxtyping import Array, Float


def ppo_loss(
    log_ratios: Float[Array, "..."], advantages: Float[Array, "..."], clip: ArrayLike
) -> Float[Array, "..."]:
    """The clipped surrogate objective, negated (Schulman et al. 2017, arXiv:1707.06347).

    `log_ratios` is log pi(a|s) - log pi_old(a|s), already summed over action dimensions.
    """
    ratios = jnp.exp(log_ratios)
    # min(r A, clip(r) A) only ever clips on the side where the advantage pays.
    bounds = jnp.where(advantages > 0, 1 + clip, 1 - clip)
    return -jnp.where(ratios * advantages <= bounds * advantages, ratios, bounds) * advantages


def spo_loss(
    log_ratios: Float[Array, "..."], advantages: Float[Array, "..."], clip: ArrayLike
) -> Float[Array, "..."]:
    """Simple policy optimisation (arXiv:2401.16025), which is least at ratios of 1 +- `clip`."""
    change = jnp.expm1(log_ratios)
    return abs(advantages) * change**2 / (2 * clip) - (1 + change) * advantages


def approximate_kl(log_ratios: Float[Array, "..."]) -> Float[Array, "..."]:
    """An unbiased, never negative estimate of KL(pi_old, pi) from actions of pi_old."""
    return jnp.expm1(log_ratios) - log_ratios


def action_distance(a: Float[Array, "... D"], b: Float[Array, "... D"]) -> Float[Array, "..."]:
    """The mean squared difference, with a gradient through both sides.

    Between a policy's action and the reflection of its action in the mirrored state, it is the
    mirror loss of Yu et al. 2018 (arXiv:1801.08093).
    """
    return jnp.square(a - b).mean(-1)


def quantile_huber_loss(
    quantiles: Float[Array, " N"],
    taus: Float[Array, " N"],
    targets: Float[Array, " M"],
    kappa: ArrayLike = 1.0,
) -> Float[Array, ""]:
    """The quantile regression loss of one transition (Dabney et al. 2018, arXiv:1806.06923).

    It is summed over the N quantiles and averaged over the M targets, which get no gradient.
    Its minimum is at the true quantiles only if `kappa` is small beside the targets' spread.
    """
    errors = jax.lax.stop_gradient(targets) - quantiles[:, None]
    weights = jnp.where(errors < 0, 1 - taus[:, None], taus[:, None])
    return (weights * optax.huber_loss(errors, delta=kappa)).sum() / (kappa * len(targets))
