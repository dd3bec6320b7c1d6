"""The terms that our agents minimise. Each takes arrays, not networks, so it fits any loop.

For squared and Huber errors, use optax's.

Traps:

- Nothing here averages over the batch. `quantile_huber_loss` takes one transition: use `jax.vmap`.
- `log_ratios` are already summed over the dimensions of an action, as `log_prob` gives them.
- Advantages are taken as they are. Normalise them, and stop their gradient, first.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax.typing import ArrayLike
from jaxtyping import Array, Float

from jaxrl.primitives import checks
from jaxrl_envs.support.backend import sum_over

__all__ = ["action_distance", "approximate_kl", "ppo_loss", "quantile_huber_loss", "spo_loss"]


def ppo_loss(
    log_ratios: Float[Array, "..."], advantages: Float[Array, "..."], clip: ArrayLike
) -> Float[Array, "..."]:
    """The clipped surrogate objective, negated (Schulman et al. 2017, arXiv:1707.06347).

        -min(r * advantages, clip(r, 1 - clip, 1 + clip) * advantages), for r = exp(log_ratios)

    Args:
        log_ratios: [...], log pi(a|s) - log pi_old(a|s).
        advantages: [...], or a scalar.
        clip: the paper's epsilon.

    Returns:
        The loss of each action, [...].

    Example:
        >>> log_ratios, advantages = jnp.log(jnp.array([2.0, 2.0])), jnp.array([1.0, -1.0])
        >>> print(jaxrl.losses.ppo_loss(log_ratios, advantages, clip=0.25))
        [-1.25  2.  ]
    """
    _check_surrogate("ppo_loss", log_ratios, advantages, clip)
    ratios = jnp.exp(log_ratios)
    # min(r A, clip(r) A) only ever clips on the side where the advantage pays.
    bounds = jnp.where(advantages > 0, 1 + clip, 1 - clip)
    return -jnp.where(ratios * advantages <= bounds * advantages, ratios, bounds) * advantages


def spo_loss(
    log_ratios: Float[Array, "..."], advantages: Float[Array, "..."], clip: ArrayLike
) -> Float[Array, "..."]:
    """Simple policy optimisation (arXiv:2401.16025), which is least at ratios of 1 +- `clip`.

        |advantages| * (r - 1)**2 / (2 * clip) - r * advantages, for r = exp(log_ratios)

    Args:
        log_ratios: [...], log pi(a|s) - log pi_old(a|s).
        advantages: [...], or a scalar.
        clip: the paper's epsilon.

    Returns:
        The loss of each action, [...].

    Example:
        >>> ratios = jnp.array([1.0, 1.1, 1.2, 1.3, 1.4])
        >>> print(ratios[jaxrl.losses.spo_loss(jnp.log(ratios), 1.0, clip=0.2).argmin()])
        1.2
    """
    _check_surrogate("spo_loss", log_ratios, advantages, clip)
    change = jnp.expm1(log_ratios)
    return abs(advantages) * change**2 / (2 * clip) - (1 + change) * advantages


def approximate_kl(log_ratios: Float[Array, "..."]) -> Float[Array, "..."]:
    """An unbiased, never negative estimate of KL(pi_old, pi) from actions of pi_old.

        r - 1 - log(r), for r = exp(log_ratios)

    Args:
        log_ratios: [...], log pi(a|s) - log pi_old(a|s).

    Returns:
        The estimate from each action, [...].

    Example:
        >>> print(f"{jaxrl.losses.approximate_kl(jnp.array([0.1, -0.1])).mean():.4f}")
        0.0050
    """
    checks.floats("approximate_kl", log_ratios=log_ratios)
    return jnp.expm1(log_ratios) - log_ratios


def action_distance(a: Float[Array, "... D"], b: Float[Array, "... D"]) -> Float[Array, "..."]:
    """The mean squared difference of two actions, with a gradient through both.

    Between a policy's action and the reflection of its action in the mirrored state, it is the
    mirror loss of Yu et al. 2018 (arXiv:1801.08093).

    Args:
        a: [..., D].
        b: [..., D].

    Returns:
        The distances [...].

    Example:
        >>> float(jaxrl.losses.action_distance(jnp.array([1.0, 3.0]), jnp.zeros(2)))
        5.0
    """
    checks.same_shape("action_distance", a=a, b=b)
    checks.shape("action_distance", (..., None), a=a)
    return jnp.square(a - b).mean(-1)


def quantile_huber_loss(
    quantiles: Float[Array, " N"],
    taus: Float[Array, " N"],
    targets: Float[Array, " M"],
    kappa: ArrayLike = 1.0,
) -> Float[Array, ""]:
    """The quantile regression loss of one transition (Dabney et al. 2018, arXiv:1806.06923).

        |tau - (target < quantile)| * huber(target - quantile, kappa) / kappa

    It is summed over the quantiles and averaged over the targets.

    Args:
        quantiles: [N], the estimates.
        taus: [N], their levels, from 0 to 1.
        targets: [M], samples of the return. They get no gradient.
        kappa: where the Huber loss turns linear. The minimum is at the true quantiles only if it
            is small beside the targets' spread.

    Returns:
        A scalar.

    Example:
        >>> loss, zero, tau = jaxrl.losses.quantile_huber_loss, jnp.zeros(1), jnp.array([0.25])
        >>> float(loss(zero, tau, zero + 2)), float(loss(zero, tau, zero - 2))
        (0.375, 1.125)
    """
    checks.shape("quantile_huber_loss", (None,), quantiles=quantiles, targets=targets)
    checks.same_shape("quantile_huber_loss", quantiles=quantiles, taus=taus)
    checks.shape("quantile_huber_loss", (), kappa=kappa)
    checks.floats("quantile_huber_loss", quantiles=quantiles, taus=taus)
    return _quantile_huber_loss(quantiles, taus, jax.lax.stop_gradient(targets), 1.0 * kappa)


@jax.jit
def _quantile_huber_loss(quantiles: Array, taus: Array, targets: Array, kappa: Array) -> Array:
    return _leaning_huber(quantiles, taus, targets, kappa).sum() / (kappa * len(targets))


@jax.custom_jvp
def _leaning_huber(quantiles: Array, taus: Array, targets: Array, kappa: Array) -> Array:
    """[N], summed over the targets."""

    def term(target: Array) -> Array:
        error = target - quantiles
        return _lean(error, taus) * optax.huber_loss(error, delta=kappa)

    return sum_over(term, targets)


@_leaning_huber.defjvp
def _leaning_huber_jvp(primals: Any, tangents: Any) -> tuple[Array, Array]:
    """Each partial derivative is summed over the targets first, so no [N, M] array is kept."""
    (quantiles, taus, targets, kappa), (d_quantiles, d_taus, _, d_kappa) = primals, tangents

    def total(term: Callable[[Array], Array]) -> Array:
        return sum_over(lambda target: term(target - quantiles), targets)

    by_error = total(lambda e: _lean(e, taus) * jnp.clip(e, -kappa, kappa))  # pyright: ignore
    by_tau = total(lambda e: jnp.sign(e) * optax.huber_loss(e, delta=kappa))
    by_kappa = total(lambda e: _lean(e, taus) * jnp.maximum(abs(e) - kappa, 0))
    return _leaning_huber(*primals), by_tau * d_taus + by_kappa * d_kappa - by_error * d_quantiles


def _lean(errors: Array, taus: Array) -> Array:
    return jnp.where(errors < 0, 1 - taus, taus)


def _check_surrogate(where: str, log_ratios: Array, advantages: Array, clip: ArrayLike) -> None:
    checks.floats(where, log_ratios=log_ratios)
    checks.broadcasts(where, jnp.shape(log_ratios), clip=clip)
    if jnp.ndim(advantages):
        checks.same_shape(where, log_ratios=log_ratios, advantages=advantages)
