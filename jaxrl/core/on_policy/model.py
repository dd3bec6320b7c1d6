"""An actor-critic network joined to an environment's spaces."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float, Key, PyTree

from jaxrl.core import observations
from jaxrl.core.behavior import Behavior
from jaxrl.core.normalization import Moments
from jaxrl.distributions.actions import ActionModel, Distribution, sample_of
from jaxrl.networks.actor_critic import ActorCritic
from jaxrl.networks.initialization import initialize
from jaxrl.networks.memories import Memory
from jaxrl_envs import Env, spaces
from jaxrl_envs.wrappers import Filter


class Weights(NamedTuple):
    """The parameters, and the statistics without which they mean nothing."""

    params: PyTree[Array]
    observation_moments: PyTree
    return_moments: Moments
    """The critic's outputs are returns normalised by these."""


@dataclasses.dataclass(frozen=True)
class ActorCriticModel:
    """From raw observations to action distributions and values: what PPO acts and learns with.

    Its weights are a NamedTuple of `params`, `observation_moments` and `return_moments`.

    Args:
        network: a `networks.ActorCritic`.
        observation_space: after any preprocessing.
        actions: from `distributions.action_model`.

    Example:
        >>> from jaxrl import core, distributions, networks
        >>> env = jaxrl.make_env("CartPole-v1")
        >>> actions = distributions.action_model(env.action_space, env.observation_space)
        >>> torso, memory = networks.MLP((8,), "tanh"), networks.Memoryless()
        >>> network = networks.ActorCritic(torso, memory, actions.num_outputs, False, False)
        >>> model = core.ActorCriticModel(network, env.observation_space, actions)
        >>> policy = jaxrl.Policy(model.init(jax.random.key(0)), model.behavior(env, "example"))
        >>> policy.distribution(jnp.zeros((1, 4))).probs.tolist()
        [[0.5, 0.5]]
    """

    network: ActorCritic
    observation_space: spaces.Space
    actions: ActionModel

    def init(
        self, key: Key[Array, ""], normalize: bool = False, initial_std: ArrayLike = 1.0
    ) -> Weights:
        """New weights, with an observation normaliser if asked."""
        moments = observations.initial_moments(self.observation_space, normalize)
        blank = spaces.zeros(self.observation_space, 1, 1)
        inputs = observations.encode_for_critic(self.observation_space, blank, moments)
        memory = self.network.initial_memory(1)
        params = initialize(self.network, key, memory, inputs, jnp.ones((1, 1), bool))
        if "log_std" in params:  # A user's whole network keeps its own.
            params["log_std"] += jnp.log(initial_std)
        return Weights(params, moments, Moments.initial())

    def apply(
        self, weights: Weights, memory: Memory, observation: PyTree, starts: Bool[Array, "T B"]
    ) -> tuple[Memory, Distribution, Float[Array, "T B"]]:
        """Runs sequences [T, B, ...]. The values are normalised."""
        inputs = observations.encode_for_critic(
            self.observation_space, observation, weights.observation_moments
        )
        memory, outputs, values = self.network.apply(  # pyright: ignore[reportAssignmentType]
            {"params": weights.params}, memory, inputs, starts
        )
        mask = observations.action_mask(self.observation_space, observation)
        return memory, self.actions.distribution(outputs, mask), values  # pyright: ignore

    def step(
        self, weights: Weights, memory: Memory, observation: PyTree, start: Bool[Array, " B"]
    ) -> tuple[Memory, Distribution, Float[Array, " B"]]:
        """Runs one step [B, ...]. The values are in the environment's units."""
        observation = jax.tree.map(lambda x: x[None], observation)
        memory, *results = self.apply(weights, memory, observation, start[None])
        distribution, values = jax.tree.map(lambda x: x[0], results)
        return memory, distribution, weights.return_moments.denormalize(values)

    def remember(self, memory: Memory, action: Array) -> Memory:
        """The memory that `step` left, once `action` has been chosen."""
        return memory

    def act(
        self, weights: Weights, observation: PyTree, memory: Memory, start: Array, key: Array | None
    ) -> tuple[Array, Memory]:
        """The `Behavior.act` of a policy with these weights."""
        memory, distribution, _ = self.step(weights, memory, observation, start)
        sample = sample_of(self.actions, distribution, key, len(start))
        return self.actions.to_action(sample), memory

    def behavior(
        self, env: Env, recipe: Any, preprocess: Filter | None = None, action_repeat: int = 1
    ) -> Behavior:
        """For a `Policy` with these weights. The arguments are those of `Behavior`."""
        preprocess = preprocess or Filter.stateless(env.observation_space)

        def distribution(
            weights: Weights, observation: PyTree, memory: Memory, start: Array
        ) -> Any:
            return self.actions.over_actions(self.step(weights, memory, observation, start)[1])

        def value(weights: Weights, observation: PyTree, memory: Memory, start: Array) -> Array:
            return self.step(weights, memory, observation, start)[2]

        return Behavior(
            env.observation_space,
            env.action_space,
            recipe,
            preprocess,
            self.network.initial_memory,
            self.act,
            action_repeat=action_repeat,
            distribution=distribution,
            value=value,
        )
