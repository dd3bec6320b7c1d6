"""A Q-network joined to an environment's spaces."""

import dataclasses
from typing import Any, NamedTuple

import distrax
import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float, Int, Key, PyTree, Shaped

from jaxrl.agents.q_learning.config import QLearningConfig
from jaxrl.agents.q_learning.risk import Risk
from jaxrl.core import observations
from jaxrl.core.behavior import Behavior
from jaxrl.distributions import action_model
from jaxrl.networks.initialization import initialize
from jaxrl.networks.q_network import QNetwork, scale_noise
from jaxrl.networks.torsos import ConvMLP
from jaxrl.primitives.random import draw
from jaxrl_envs import Env, UsageError, optional, spaces, wrappers


class QWeights(NamedTuple):
    params: PyTree[Array]
    observation_moments: PyTree


@dataclasses.dataclass(frozen=True)
class QModel:
    """From raw observations to returns, action values and actions."""

    network: QNetwork
    config: QLearningConfig
    env_spaces: tuple[spaces.Space, Any]
    """The environment's own: of observations, and of its Discrete actions."""
    preprocess: wrappers.Filter
    num_levels: int = 0
    """Quantiles in the mean that values an action; 0 if the network gives values."""
    risk: Risk = Risk()  # noqa: RUF009

    @classmethod
    def of(cls, env: Env, config: QLearningConfig, network: QNetwork) -> "QModel":
        # Replay holds each frame once, so a stack that the environment made is made again here.
        space, convolved = env.observation_space, isinstance(getattr(network, "torso", 0), ConvMLP)
        if optional.stacked_frames(env):
            frames = wrappers.newest_frame(space)
        elif convolved and config.image_layout != "as-given":
            frames = wrappers.Filter.stateless(space)
        else:
            frames = wrappers.channels_last(space)
        config = dataclasses.replace(config, frame_stack=config.stacked_frames(env))
        preprocess = frames.then(config.preprocessing, convolved)
        return cls(network, config, (env.observation_space, env.action_space), preprocess)

    @property
    def observation_space(self) -> spaces.Space:
        """After preprocessing."""
        return self.preprocess.space

    @property
    def first_action(self) -> int:
        """The action that index 0 stands for."""
        return int(self.env_spaces[1].start)

    def behavior(self) -> Behavior:
        config = self.config
        settings = config.recipe("compute_dtype", "eval_epsilon", "image_layout")
        return Behavior(
            *self.env_spaces,
            recipe=(self.network, settings, self.num_levels, self.risk),
            preprocess=self.preprocess,
            initial_memory=lambda size: (),
            act=self.act,
            evaluation_needs_key=not isinstance(config.eval_epsilon, float)
            or config.eval_epsilon > 0,
            distribution=lambda weights, x, *_: self.distribution(weights, x),
            value=lambda weights, x, *_: self.action_values(weights, x).max(-1),
            model=self,
        )

    def init(self, key: Key[Array, ""], normalize: bool, initial_noise: ArrayLike) -> QWeights:
        moments = observations.initial_moments(self.observation_space, normalize)
        blank = spaces.zeros(self.observation_space, 1)
        inputs = observations.encode(self.observation_space, blank, moments)
        params = initialize(self.network, key, inputs, None, self.levels())
        return QWeights(
            scale_noise(params, initial_noise) if self.network.noisy else params, moments
        )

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
        inputs = observations.encode(space, observation, weights.observation_moments)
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
        temperature: ArrayLike | None = None,
    ) -> Int[Array, " B"]:
        """The index of the best action, or with probability `epsilon` of any legal one.

        With a `temperature`, a draw from the softmax of the values takes the best one's place.
        """
        coin, pick = uniforms.T
        values = self.action_values(weights, observation, noise_key)
        legal = self.legal(observation)
        if legal is None:
            random = (pick * self.network.num_actions).astype(jnp.int32)
        else:
            random = _draw_index(legal, pick)
        if temperature is None:
            preferred = values.argmax(-1)
        else:
            odds = jnp.exp((values - values.max(-1, keepdims=True)) / temperature)
            preferred = _draw_index(odds, pick)
        return jnp.where(coin < epsilon, random, preferred)

    def act(
        self,
        weights: QWeights,
        observation: PyTree,
        memory: PyTree,
        start: Array,
        key: Array | None,
    ) -> tuple[Array, PyTree]:
        """The `Behavior.act` of a policy. Noisy layers use their means."""
        shape, epsilon = (len(start), 2), self.config.eval_epsilon
        uniforms = jnp.ones(shape) if key is None else draw(jax.random.uniform, key, shape)
        return self.first_action + self.choose(weights, observation, epsilon, uniforms), memory

    def action_values(
        self, weights: QWeights, observation: PyTree, noise_key: Key[Array, ""] | None = None
    ) -> Float[Array, "B A"]:
        """What acting goes by."""
        returns = self.returns(weights, observation, self.levels(), noise_key, noise_each=True)
        return self.values(returns, observation)

    def distribution(self, weights: QWeights, observation: PyTree) -> distrax.Distribution:
        """Of what `act` does with a key."""
        values, epsilon = self.action_values(weights, observation), self.config.eval_epsilon
        greedy = jax.nn.one_hot(values.argmax(-1), values.shape[-1])
        legal = values > -jnp.inf
        chances = (1 - epsilon) * greedy + epsilon * legal / legal.sum(-1, keepdims=True)
        actions = action_model(self.env_spaces[1], self.observation_space)
        return actions.over_actions(actions.distribution(jnp.log(chances), chances > 0))

    def quantiles(
        self, weights: QWeights, observation: PyTree, taus: Float[Array, " K"]
    ) -> Float[Array, "B K A"]:
        """NaN for illegal actions."""
        returns, legal = self.returns(weights, observation, taus[None]), self.legal(observation)
        return returns if legal is None else jnp.where(legal[:, None], returns, jnp.nan)


def _draw_index(odds: Shaped[Array, "B A"], uniforms: Float[Array, " B"]) -> Int[Array, " B"]:
    totals = odds.cumsum(-1)
    return (totals > uniforms[:, None] * totals[:, -1:]).argmax(-1)


def discrete_actions(env: Env, agent: str) -> int:
    """How many there are. Refuses any other kind, and a mask that does not fit them."""
    if isinstance(space := env.action_space, spaces.Discrete):
        return action_model(space, env.observation_space).num_outputs
    kind = "continuous: " if isinstance(space, spaces.Box) else ""
    raise UsageError(
        f"{agent} compares the values of Discrete actions, but this environment's are "
        f"{kind}{spaces.describe(space)}; use ppo"
    )


def stratify(uniforms: Float[Array, "... K"]) -> Float[Array, "... K"]:
    """One level from each of K equal parts of [0, 1]: means over them vary far less."""
    count = uniforms.shape[-1]
    return (jnp.arange(count) + uniforms) / count
