"""What an agent supplies, beside its weights, to make a `Policy`."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

from jaxtyping import Array, Float, PyTree

from jaxrl.agents.q_learning.risk import Risk
from jaxrl_envs import spaces
from jaxrl_envs.wrappers import Filter


class Dream(NamedTuple):
    """H imagined steps from each of B real ones. Entry t is what followed `actions[t]`."""

    actions: Array
    observations: Float[Array, "H B D"]
    """After the policy's preprocessing, but not normalised."""
    rewards: Float[Array, "H B"]
    """Expected, if the episode has lasted until that action."""
    survival: Float[Array, "H B"]
    """The chance that the episode has not terminated yet."""
    values: Float[Array, "H B"]


@dataclasses.dataclass(frozen=True)
class Behavior:
    """The spaces and code that give a policy's weights their meaning."""

    observation_space: spaces.Space = dataclasses.field(hash=False)
    action_space: spaces.Space = dataclasses.field(hash=False)
    recipe: Any = dataclasses.field(hash=False)
    """All else that the code was built from. Policies with equal recipes share a tree structure."""
    preprocess: Filter = dataclasses.field(compare=False)
    initial_memory: Callable[[int], PyTree] = dataclasses.field(compare=False)
    act: Callable[..., tuple[Array, PyTree]] = dataclasses.field(compare=False)
    """`(weights, preprocessed observation, memory, start, key) -> (action, memory)`."""
    evaluation_needs_key: bool = False
    """Whether evaluation gives `act` a key, for a random action now and then."""
    quantiles: Callable[..., Array] | None = dataclasses.field(default=None, compare=False)
    """`(weights, preprocessed observation, taus) -> quantiles`, if it knows them."""
    with_risk: Callable[[Risk], "Behavior"] | None = dataclasses.field(default=None, compare=False)
    action_repeat: int = 1
    """The policy looks, and chooses, once in so many steps of the environment."""
    imagine: Callable[..., Dream] | None = dataclasses.field(default=None, compare=False)
    """`(weights, preprocessed observation, memory, start, steps, actions, key) -> dream`."""
    plan: Callable[..., Any] | None = dataclasses.field(default=None, compare=False)
    """An `act` that takes a horizon and a number of candidates first."""
    action_values: Callable[..., Array] | None = dataclasses.field(default=None, compare=False)
    """`(weights, preprocessed observation) -> values`, with -inf for illegal actions."""
