"""A Q-network joined to an environment's spaces."""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float, Int, Key, PyTree

from jaxrl.agents.q_learning.risk import Risk
from jaxrl.core import observations
from jaxrl.networks.initialization import initialize
from jaxrl.networks.q_network import QNetwork, scale_noise
from jaxrl.primitives.random import draw
from jaxrl_envs import spaces


class QWeights(NamedTuple):
    params: PyTree[Array]
    observation_moments: PyTree


@dataclasses.dataclass(frozen=True)
class QModel:
    """From raw observations to returns, action values and actions."""

    network: QNetwork
    observation_space: spaces.Space
    first_action: int
    """The action that index 0 stands for."""
    num_levels: int
    """Quantiles in the mean that values an action; 0 if the network gives values."""
    risk: Risk
    evaluation_epsilon: ArrayLike

    def init(self, key: Key[Array, ""], normalize: bool, initial_noise: ArrayLike) -> QWeights:
        moments = observations.initial_moments(self.observation_space, normalize)
        blank = spaces.zeros(self.observation_space, 1)
        inputs = observations.encode(self.observation_space, moments, blank)
        params = initialize(self.network, key, inputs, None, self.levels())
        return QWeights(scale_noise(params, initial_noise), moments)

    def returns(
        self,
        weights: QWeights,
        observation: PyTree[Array],
        taus: Float[Array, "#B K"] | None,
        noise_key: Key[Array, ""] | None = None,
        noise_each: bool = False,
    ) -> Float[Array, "B K A"]:
        """Each action's return at the quantile levels `taus`, or its value (K = 1) without."""
        space, legal = self.observation_space, self.legal(observation)
        inputs = observations.encode(space, weights.observation_moments, observation)
        variables = {"params": weights.params}
        return self.network.apply(variables, inputs, legal, taus, noise_key, noise_each)  # pyright: ignore[reportReturnType]

    def values(self, returns: Float[Array, "B K A"], observation: PyTree) -> Float[Array, "B A"]:
        """The mean of `returns`, and -inf for illegal actions."""
        legal = self.legal(observation)
        return returns.mean(1) if legal is None else jnp.where(legal, returns.mean(1), -jnp.inf)

    def legal(self, observation: PyTree[Array]) -> Bool[Array, "B A"] | None:
        """Where no action is legal, all are."""
        mask = observations.action_mask(self.observation_space, observation)
        return None if mask is None else mask | ~mask.any(-1, keepdims=True)

    def levels(self) -> Float[Array, "1 K"] | None:
        """The quantile levels that acting judges by. Random ones would only add error."""
        if not self.num_levels:
            return None
        return self.risk.distort(stratify(jnp.full((1, self.num_levels), 0.5)))

    def choose(
        self,
        weights: QWeights,
        observation: PyTree[Array],
        epsilon: ArrayLike,
        uniforms: Float[Array, "B 2"],
        noise_key: Key[Array, ""] | None = None,
    ) -> Int[Array, " B"]:
        """The index of the best action, or with probability `epsilon` of any legal one."""
        coin, pick = uniforms.T
        values = self.action_values(weights, observation, noise_key)
        legal = self.legal(observation)
        if legal is None:
            random = (pick * self.network.num_actions).astype(jnp.int32)
        else:
            ranks = legal.cumsum(-1)
            random = (ranks > pick[:, None] * ranks[:, -1:]).argmax(-1)
        return jnp.where(coin < epsilon, random, values.argmax(-1))

    def act(
        self,
        weights: QWeights,
        observation: PyTree,
        memory: PyTree,
        start: Array,
        key: Array | None,
    ) -> tuple[Array, PyTree]:
        """The `Behavior.act` of a policy. Noisy layers use their means."""
        shape, epsilon = (len(start), 2), self.evaluation_epsilon
        uniforms = jnp.ones(shape) if key is None else draw(jax.random.uniform, key, shape)
        return self.first_action + self.choose(weights, observation, epsilon, uniforms), memory

    def action_values(
        self, weights: QWeights, observation: PyTree, noise_key: Key[Array, ""] | None = None
    ) -> Float[Array, "B A"]:
        """What acting goes by. It is also the `Behavior.action_values` of a policy."""
        returns = self.returns(weights, observation, self.levels(), noise_key, noise_each=True)
        return self.values(returns, observation)

    def quantiles(
        self, weights: QWeights, observation: PyTree, taus: Float[Array, " K"]
    ) -> Float[Array, "B K A"]:
        """The `Behavior.quantiles` of a policy."""
        returns, legal = self.returns(weights, observation, taus[None]), self.legal(observation)
        return returns if legal is None else jnp.where(legal[:, None], returns, jnp.nan)


def stratify(uniforms: Float[Array, "... K"]) -> Float[Array, "... K"]:
    """One level from each of K equal parts of [0, 1]: means over them vary far less."""
    count = uniforms.shape[-1]
    return (jnp.arange(count) + uniforms) / count
