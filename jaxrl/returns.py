"""Advantage estimation."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Float, Int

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


def greedy_targets(
    reward: Float[Array, ""],
    discount: Float[Array, ""],
    next_returns: Float[Array, "M A"],
    next_values: Float[Array, " A"],
) -> Float[Array, " M"]:
    """Follows the action with the best of `next_values`.

    Taking those from the online network makes this double Q-learning (arXiv:1509.06461).
    """
    return reward + discount * take_action(next_returns, next_values.argmax())


def munchausen_targets(
    reward: Float[Array, ""],
    discount: Float[Array, ""],
    next_returns: Float[Array, "M A"],
    next_values: Float[Array, " A"],
    values: Float[Array, " A"],
    action: Int[Array, ""],
    temperature: ArrayLike,
    scale: ArrayLike,
) -> Float[Array, " M"]:
    """Soft targets, plus a bonus for the likely action (Vieillard et al. 2020, arXiv:2007.14430).

    With pi = softmax(values / T), they are
    `reward + scale * clip(T ln pi(action), -1, 0) + discount * E_pi'[next_returns - T ln pi']`.
    """
    log_policy, next_log_policy = (
        jax.nn.log_softmax(q / temperature) for q in (values, next_values)
    )
    bonus = scale * jnp.clip(temperature * take_action(log_policy, action), -1, 0)
    next_policy = jnp.exp(next_log_policy)
    soft = jnp.where(next_policy > 0, next_returns - temperature * next_log_policy, 0)
    return reward + bonus + discount * (next_policy * soft).sum(-1)


def take_action(x: Float[Array, "... A"], action: Int[Array, ""]) -> Float[Array, "..."]:
    """`x[..., action]`, as a masked sum: that and its gradient fuse with their neighbours."""
    return jnp.where(jnp.arange(x.shape[-1]) == action, x, 0).sum(-1)
