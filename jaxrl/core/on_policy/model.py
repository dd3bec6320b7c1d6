"""An actor-critic network joined to an environment's spaces."""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float, Key, PyTree

from jaxrl.core import observations
from jaxrl.core.normalization import Moments
from jaxrl.distributions.actions import ActionModel, Distribution, sample_of
from jaxrl.networks.actor_critic import ActorCritic
from jaxrl.networks.initialization import initialize
from jaxrl.networks.memories import Memory
from jaxrl_envs import spaces


class Weights(NamedTuple):
    """The parameters, and the statistics without which they mean nothing."""

    params: PyTree[Array]
    observation_moments: PyTree
    return_moments: Moments
    """The critic's outputs are returns normalised by these."""


@dataclasses.dataclass(frozen=True)
class Model:
    """From raw observations to action distributions and values."""

    network: ActorCritic
    observation_space: spaces.Space
    actions: ActionModel

    def init(self, key: Key[Array, ""], normalize: bool, initial_std: ArrayLike) -> Weights:
        moments = observations.initial_moments(self.observation_space, normalize)
        blank = spaces.zeros(self.observation_space, 1, 1)
        inputs = observations.encode(self.observation_space, moments, blank)
        memory = self.network.initial_memory(1)
        params = initialize(self.network, key, memory, inputs, jnp.ones((1, 1), bool))
        if self.network.gaussian:
            params["log_std"] += jnp.log(initial_std)
        return Weights(params, moments, Moments.initial())

    def apply(
        self, weights: Weights, memory: Memory, observation: PyTree, starts: Bool[Array, "T B"]
    ) -> tuple[Memory, Distribution, Float[Array, "T B"]]:
        """Runs sequences. The values are normalised."""
        inputs = observations.encode(
            self.observation_space, weights.observation_moments, observation
        )
        memory, outputs, values = self.network.apply(  # pyright: ignore[reportAssignmentType]
            {"params": weights.params}, memory, inputs, starts
        )
        mask = observations.action_mask(self.observation_space, observation)
        return memory, self.actions.distribution(outputs, mask), values  # pyright: ignore

    def step(
        self, weights: Weights, memory: Memory, observation: PyTree, start: Bool[Array, " B"]
    ) -> tuple[Memory, Distribution, Float[Array, " B"]]:
        """Runs one step. The values are in the environment's units."""
        observation = jax.tree.map(lambda x: x[None], observation)
        memory, *results = self.apply(weights, memory, observation, start[None])
        distribution, values = jax.tree.map(lambda x: x[0], results)
        return memory, distribution, weights.return_moments.denormalize(values)

    def remember(self, memory: Memory, action: Array) -> Memory:
        return memory

    def act(
        self, weights: Weights, observation: PyTree, memory: Memory, start: Array, key: Array | None
    ) -> tuple[Array, Memory]:
        """The `Behavior.act` of a policy with these weights."""
        memory, distribution, _ = self.step(weights, memory, observation, start)
        sample = sample_of(self.actions, distribution, key, len(start))
        return self.actions.to_action(sample), memory
