"""Advantage estimation."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Float

from jaxrl_envs import UsageError


def gae(
    rewards: ArrayLike,
    values: ArrayLike,
    next_values: ArrayLike,
    terminated: ArrayLike,
    truncated: ArrayLike,
    gamma: ArrayLike = 0.99,
    lam: ArrayLike = 0.95,
) -> Float[Array, "T ..."]:
    """Generalised advantage estimates (Schulman et al. 2016, arXiv:1506.02438).

        delta[t] = rewards[t] + gamma * next_values[t] * (not terminated[t]) - values[t]
        A[t] = delta[t] + gamma * lam * A[t + 1] * (not (terminated[t] or truncated[t]))

    The five arrays have one shape, with time first. `next_values[t]` is the value of the
    observation that step t led to, before any reset: a truncated episode bootstraps from it,
    a terminated one does not, and both cut the trace. The recurrence is a composition of
    affine maps, so an associative scan solves it in O(log T) depth.
    """
    arrays = [jnp.asarray(x) for x in (rewards, values, next_values, terminated, truncated)]
    if len({x.shape for x in arrays}) > 1:
        raise UsageError(f"gae needs arrays of one shape, not {[x.shape for x in arrays]}")
    rewards, values, next_values, terminated, truncated = arrays

    deltas = rewards + gamma * jnp.where(terminated, 0.0, next_values) - values
    decays = jnp.where(jnp.logical_or(terminated, truncated), 0.0, gamma * lam)

    def compose(later: tuple[Array, Array], earlier: tuple[Array, Array]) -> tuple[Array, Array]:
        (later_decay, later_sum), (decay, delta) = later, earlier
        return decay * later_decay, delta + decay * later_sum

    return jax.lax.associative_scan(compose, (decays, deltas), reverse=True)[1]
