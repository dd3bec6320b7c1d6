"""The actions of a frozen expert, for another policy to be drawn towards."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxrl.core.policy import Policy, check_fit, describe_spaces
from jaxrl_envs import Env, UsageError, spaces


def advisor(
    expert: Policy, env: Env, seen: spaces.Space
) -> Callable[[Array], Float[Array, "T N ..."]]:
    """From a rollout's observations, preprocessed into `seen`, to what `expert` would have done."""
    behavior = expert.behavior
    check_fit(describe_spaces(behavior), env)
    if not isinstance(env.action_space, spaces.Box):
        raise UsageError(f"imitation needs Box actions, not {spaces.describe(env.action_space)}")
    if jax.tree.leaves(memory := behavior.initial_memory(1)):
        raise UsageError("the expert must be feed-forward; the policy that imitates it need not be")
    if behavior.preprocess.space != seen:
        raise UsageError("the expert must have the preprocessing of the policy that imitates it")

    def advise(observation: Array) -> Array:
        start = jnp.zeros(len(jax.tree.leaves(observation)[0]), bool)
        return behavior.act(expert.weights, observation, memory, start, None)[0]

    return lambda observations: jax.lax.map(advise, observations)
