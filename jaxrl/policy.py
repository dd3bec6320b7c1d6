"""A policy: the weights that act, without the rest of the training state."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, PyTree

from jaxrl_envs import Env, UsageError, spaces
from jaxrl_envs.wrappers import Filter


def describe_spaces(source: "Env | Behavior") -> dict[str, str]:
    """What a policy depends on in an environment. The bounds of observations are no part of it."""
    return {
        "observations": spaces.describe(source.observation_space),
        "actions": spaces.describe(source.action_space, bounds=True),
    }


def check_fit(trained_on: dict[str, str], env: Env) -> None:
    """Refuses an environment with other spaces than a policy was `trained_on`."""
    for kind, found in describe_spaces(env).items():
        if found != trained_on[kind]:
            raise UsageError(
                f"the policy does not fit the environment: its {kind} are {trained_on[kind]}, "
                f"and the environment's are {found}"
            )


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


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Policy:
    """A pytree that can act. Its leaves are the network's weights and the normalisers."""

    weights: PyTree[Array]
    behavior: Behavior = dataclasses.field(metadata={"static": True}, repr=False)

    def initial_memory(self, batch_size: int) -> PyTree[Array]:
        """The memory of `batch_size` episodes that have not begun."""
        behavior = self.behavior
        return behavior.preprocess.initial_memory(batch_size), behavior.initial_memory(batch_size)

    def act(
        self,
        observation: PyTree[ArrayLike],
        memory: PyTree[Array],
        *,
        start: Bool[ArrayLike, " B"] | None = None,
        key: Array | None = None,
    ) -> tuple[Array, PyTree[Array]]:
        """Returns a batch of actions, ready for the environment, and the next memory.

        `observation` is the environment's own, with a leading batch axis. The memory is cleared
        first where `start` is true. Actions are sampled with `key`, and greedy without one.
        """
        behavior, (frames, memory) = self.behavior, memory
        observation = spaces.map_space(_batch, behavior.observation_space, observation)
        size = len(jax.tree.leaves(observation)[0])
        start = jnp.zeros(size, bool) if start is None else jnp.asarray(start, bool)
        frames, observation = behavior.preprocess.apply(frames, observation, start)
        action, memory = behavior.act(self.weights, observation, memory, start, key)
        return action, (frames, memory)


def _batch(space: spaces.ArraySpace, x: ArrayLike) -> Array:
    x = jnp.asarray(x, spaces.dtype_of(space))
    if not x.ndim or x.shape[1:] != space.shape:
        raise UsageError(
            f"the policy takes a batch of observations, each of shape {space.shape}, "
            f"not an array of shape {x.shape}"
        )
    return x
