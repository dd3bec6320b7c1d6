"""Bootstrapped targets of one transition, for M samples of the next state's return.

Action values are -inf where an action is illegal. With M = 1 these are the targets of Q-learning.
"""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Float, Int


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
