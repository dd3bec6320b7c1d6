"""A policy: the weights that act, without the rest of the training state."""

import dataclasses
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, PyTree

from jaxrl_envs import Env, UsageError, spaces


@dataclasses.dataclass(frozen=True, eq=False)
class Behavior:
    """The code and spaces that give a policy's weights their meaning."""

    observation_space: spaces.Space
    """Of the environment as it comes, before `preprocess`."""
    action_space: spaces.Space
    preprocess: Callable[[Env], Env]
    initial_memory: Callable[[int], PyTree]
    act: Callable[[PyTree, PyTree, PyTree, Array, Array | None], tuple[Array, PyTree]]
    """`(weights, observation, memory, start, key) -> (action, memory)`."""

    def check_fits(self, observation_space: spaces.Space, action_space: spaces.Space) -> None:
        """Refuses spaces other than those that the weights were trained on."""
        for kind, own, other, bounds in (
            ("observations", self.observation_space, observation_space, False),
            ("actions", self.action_space, action_space, True),
        ):
            expected, found = (spaces.describe(space, bounds=bounds) for space in (own, other))
            if expected != found:
                raise UsageError(
                    f"the policy does not fit the environment: its {kind} are {expected}, "
                    f"and the environment's are {found}"
                )


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Policy:
    """A pytree that can act. Its leaves are the network's weights and the normalisers."""

    weights: PyTree[Array]
    behavior: Behavior = dataclasses.field(metadata={"static": True}, repr=False)

    def initial_memory(self, batch_size: int) -> PyTree[Array]:
        """The memory of `batch_size` episodes that have not begun."""
        return self.behavior.initial_memory(batch_size)

    def act(
        self,
        observation: PyTree[Array],
        memory: PyTree[Array],
        *,
        start: Bool[Array, " B"] | None = None,
        key: Array | None = None,
    ) -> tuple[Array, PyTree[Array]]:
        """Returns a batch of actions, ready for the environment, and the next memory.

        `observation` has a leading batch axis. It has been through the config's
        `keep_observations` and `frame_stack`, but is not normalised. The memory is cleared
        first where `start` is true. Actions are sampled with `key`, and greedy without one.
        """
        if start is None:
            start = jnp.zeros(len(jax.tree.leaves(observation)[0]), bool)
        return self.behavior.act(self.weights, observation, memory, start, key)
