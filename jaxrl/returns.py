"""What a value function learns from: advantages, multi-step returns and Q-learning's targets.

`gae`, `lambda_returns` and `n_step_returns` take a rollout, with time first and any batch axes
after it. The others take one transition: use `jax.vmap` for a batch.

Traps:

- `next_values[t]` is the value of the observation that step t led to, before any reset. Where an
  episode ended, that is not `values[t + 1]`.
- A truncated episode bootstraps and a terminated one does not, so one `done` flag is not enough.
- Gradients flow through all of these. Compute targets outside the loss, or stop the gradient.
"""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Float, Int

from jaxrl.primitives import checks
from jaxrl_envs.support.errors import positive_integer

__all__ = [
    "gae",
    "greedy_targets",
    "lambda_returns",
    "munchausen_targets",
    "n_step_returns",
    "take_action",
]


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

    Args:
        rewards: [T, ...], of step t.
        values: [T, ...], of the observation that step t was taken from.
        next_values: [T, ...], of the observation that step t led to, before any reset.
        terminated: [T, ...]. It cuts the trace, and `next_values[t]` is not read.
        truncated: [T, ...]. It cuts the trace, which bootstraps from `next_values[t]`.
        gamma: the discount.
        lam: the decay of the trace.

    Returns:
        The advantages [T, ...]. Adding `values` gives the critic's targets.

    Example:
        >>> ones, zeros, ends = jnp.ones(3), jnp.zeros(3), jnp.array([False, True, False])
        >>> jaxrl.returns.gae(ones, zeros, zeros, ends, zeros, gamma=0.5, lam=1.0).tolist()
        [1.5, 1.0, 1.0]
    """
    rewards, values, next_values, terminated, truncated = _rollout(
        "gae",
        rewards=rewards,
        values=values,
        next_values=next_values,
        terminated=terminated,
        truncated=truncated,
    )
    deltas = rewards + gamma * jnp.where(terminated, 0.0, next_values) - values
    decays = jnp.where(jnp.logical_or(terminated, truncated), 0.0, gamma * lam)
    return _discounted_sums(decays, deltas)


def lambda_returns(
    rewards: ArrayLike,
    next_values: ArrayLike,
    terminated: ArrayLike,
    truncated: ArrayLike,
    gamma: ArrayLike = 0.99,
    lam: ArrayLike = 0.95,
) -> Float[Array, "T ..."]:
    """Lambda-returns (Sutton and Barto 2018, chapter 12).

        G[t] = rewards[t] + gamma * ((1 - lam) * next_values[t] + lam * G[t + 1])

    With the greatest action value as `next_values`, this is Peng's Q(lambda), the target of PQN.

    Args:
        rewards: [T, ...], of step t.
        next_values: [T, ...], of the observation that step t led to, before any reset.
        terminated: [T, ...]. There, G[t] is the reward alone.
        truncated: [T, ...]. There, and at the last step, `next_values[t]` stands for G[t + 1].
        gamma: the discount.
        lam: 0 gives one-step targets, and 1 whole returns.

    Returns:
        The returns [T, ...].

    Example:
        >>> rewards, next_values, no = jnp.ones(2), jnp.array([0.0, 8.0]), jnp.zeros(2, bool)
        >>> jaxrl.returns.lambda_returns(rewards, next_values, no, no, 1.0, 0.5).tolist()
        [5.5, 9.0]
    """
    rewards, next_values, terminated, cut = _bootstraps(
        "lambda_returns", rewards, next_values, terminated, truncated
    )
    trace = jnp.where(cut, 0.0, lam)
    terms = rewards + gamma * (1 - trace) * jnp.where(terminated, 0.0, next_values)
    return _discounted_sums(trace * gamma, terms)


def n_step_returns(
    rewards: ArrayLike,
    next_values: ArrayLike,
    terminated: ArrayLike,
    truncated: ArrayLike,
    gamma: ArrayLike = 0.99,
    n: int = 1,
) -> Float[Array, "T ..."]:
    """n-step returns (Sutton and Barto 2018, chapter 7).

        G[t] = sum(gamma**i * rewards[t + i] for i in range(k)) + gamma**k * next_values[t + k - 1]

    Here k is `n`, or fewer where the episode or the rollout ends sooner.

    Args:
        rewards: [T, ...], of step t.
        next_values: [T, ...], of the observation that step t led to, before any reset.
        terminated: [T, ...]. A return that ends there does not bootstrap.
        truncated: [T, ...]. A return that ends there does.
        gamma: the discount.
        n: the most rewards in a return. It cannot be traced.

    Returns:
        The returns [T, ...].

    Example:
        >>> rewards, next_values, no = jnp.ones(3), jnp.array([10, 20, 30]), jnp.zeros(3, bool)
        >>> jaxrl.returns.n_step_returns(rewards, next_values, no, no, gamma=1.0, n=2).tolist()
        [22.0, 32.0, 31.0]
    """
    rewards, next_values, terminated, cut = _bootstraps(
        "n_step_returns", rewards, next_values, terminated, truncated
    )
    one_step = rewards + gamma * jnp.where(terminated, 0.0, next_values)

    def lengthen(_: Array, returns: Array) -> Array:
        return jnp.where(cut, one_step, rewards + gamma * jnp.roll(returns, -1, axis=0))

    return jax.lax.fori_loop(1, min(positive_integer(n, "n"), len(rewards)), lengthen, one_step)


def greedy_targets(
    reward: Float[ArrayLike, ""],
    discount: Float[ArrayLike, ""],
    next_returns: Float[Array, "M A"],
    next_values: Float[Array, " A"],
) -> Float[Array, " M"]:
    """Q-learning's targets for one transition.

        reward + discount * next_returns[:, argmax(next_values)]

    With `next_values` from the online network, this is double Q-learning (arXiv:1509.06461).

    Args:
        reward: a scalar.
        discount: a scalar, which is 0 after a termination.
        next_returns: [M, A], samples or quantiles of each next action's return. For DQN, M is 1.
        next_values: [A], which choose the next action. Give illegal ones -inf.

    Returns:
        The targets [M].

    Example:
        >>> next_returns = jnp.array([[10.0, 2.0], [20.0, 4.0]])
        >>> jaxrl.returns.greedy_targets(1.0, 0.5, next_returns, jnp.array([0.0, 1.0])).tolist()
        [2.0, 3.0]
    """
    _check_transition("greedy_targets", reward, discount, next_returns, next_values=next_values)
    return take_action(next_returns, next_values.argmax()) * discount + reward


def munchausen_targets(
    reward: Float[ArrayLike, ""],
    discount: Float[ArrayLike, ""],
    next_returns: Float[Array, "M A"],
    next_values: Float[Array, " A"],
    values: Float[Array, " A"],
    action: Int[ArrayLike, ""],
    temperature: ArrayLike,
    scale: ArrayLike,
) -> Float[Array, " M"]:
    """Soft targets, plus a bonus for the likely action (Vieillard et al. 2020, arXiv:2007.14430).

    With pi = softmax(values / T), and pi' the same of `next_values`, they are

        reward + scale * clip(T ln pi(action), -1, 0) + discount * E_pi'[next_returns - T ln pi']

    Args:
        reward: a scalar.
        discount: a scalar, which is 0 after a termination.
        next_returns: [M, A], samples or quantiles of each next action's return.
        next_values: [A], of the next observation. Give illegal actions -inf.
        values: [A], of the observation that the step was taken from.
        action: the index that was taken.
        temperature: T, the paper's tau.
        scale: the paper's alpha.

    Returns:
        The targets [M].

    Example:
        >>> q = jnp.zeros(2)
        >>> targets = jaxrl.returns.munchausen_targets(1.0, 0.0, q[None], q, q, 0, 1.0, 1.0)
        >>> print(f"{targets[0]:.3f}")  # 1 + ln(1/2)
        0.307
    """
    _check_transition(
        "munchausen_targets", reward, discount, next_returns, next_values=next_values, values=values
    )
    log_policy, next_log_policy = (
        jax.nn.log_softmax(q / temperature) for q in (values, next_values)
    )
    bonus = scale * jnp.clip(temperature * take_action(log_policy, action), -1, 0)
    next_policy = jnp.exp(next_log_policy)
    soft = jnp.where(next_policy > 0, next_returns - temperature * next_log_policy, 0)
    return (next_policy * soft).sum(-1) * discount + (reward + bonus)


def take_action(x: Float[Array, "... A"], action: Int[ArrayLike, "..."]) -> Float[Array, "..."]:
    """Each row's entry for an action, as a masked sum, which fuses with its neighbours.

    Args:
        x: [..., A], such as action values.
        action: indices from 0 to below A: a scalar for all rows, or [...], one for each.

    Returns:
        The entries [...].

    Example:
        >>> values = jnp.array([[1.0, 2.0], [3.0, 4.0]])
        >>> jaxrl.returns.take_action(values, jnp.array([1, 0])).tolist()
        [2.0, 3.0]
    """
    checks.shape("take_action", (..., None), x=x)
    checks.integers("take_action", action=action)
    if jnp.ndim(action):
        checks.shape("take_action", x.shape[:-1], action=action)
        action = jnp.expand_dims(action, -1)
    return jnp.where(jnp.arange(x.shape[-1]) == action, x, 0).sum(-1)


def _discounted_sums(decays: Array, terms: Array) -> Array:
    """Solves x[t] = terms[t] + decays[t] * x[t + 1]. Affine maps compose, so in O(log T) depth."""

    def compose(later: tuple[Array, Array], earlier: tuple[Array, Array]) -> tuple[Array, Array]:
        (later_decay, later_sum), (decay, term) = later, earlier
        return decay * later_decay, term + decay * later_sum

    return jax.lax.associative_scan(compose, (decays, terms), reverse=True)[1]


def _rollout(where: str, **arguments: ArrayLike) -> list[Array]:
    arrays = {name: jnp.asarray(x) for name, x in arguments.items()}
    checks.same_shape(where, **arrays)
    checks.shape(where, (None, ...), **arrays)
    return list(arrays.values())


def _bootstraps(
    where: str,
    rewards: ArrayLike,
    next_values: ArrayLike,
    terminated: ArrayLike,
    truncated: ArrayLike,
) -> list[Array]:
    """The first three as arrays, and where a return cannot run on into the next step."""
    *arrays, truncated = _rollout(
        where, rewards=rewards, next_values=next_values, terminated=terminated, truncated=truncated
    )
    return [*arrays, jnp.logical_or(arrays[-1], truncated).at[-1:].set(True)]


def _check_transition(
    where: str, reward: ArrayLike, discount: ArrayLike, next_returns: Array, **values: Array
) -> None:
    checks.shape(where, (), reward=reward, discount=discount)
    checks.shape(where, (None, None), next_returns=next_returns)
    checks.shape(where, next_returns.shape[1:], **values)
