"""Losses. Each takes arrays and works element by element; the caller averages."""

import jax.numpy as jnp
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


def approximate_kl(log_ratios: Float[Array, "..."]) -> Float[Array, "..."]:
    """An unbiased, never negative estimate of KL(pi_old, pi) from actions of pi_old."""
    return jnp.expm1(log_ratios) - log_ratios
