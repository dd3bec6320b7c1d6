"""The network joined to an environment's spaces and to the statistics of its data."""

import dataclasses
import math
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float, Key, PyTree

from jaxrl.agents.world_model.config import ModelConfig
from jaxrl.agents.world_model.network import Network, transformer_of
from jaxrl.agents.world_model.ranges import Range
from jaxrl.core import observations
from jaxrl.core.behavior import Behavior
from jaxrl.core.hooks import Module
from jaxrl.core.normalization import Moments
from jaxrl.distributions import ActionModel, Gaussian, Histogram, action_model
from jaxrl.distributions.actions import Distribution, sample_of
from jaxrl.networks import MLP, as_linen
from jaxrl.networks.initialization import initialize
from jaxrl.networks.transformer import Cache
from jaxrl_envs import Env, UsageError, spaces
from jaxrl_envs.wrappers import Filter


class Weights(NamedTuple):
    """The parameters, and all else without which they mean nothing."""

    params: PyTree[Array]
    observation_moments: Moments | None
    return_moments: Moments
    change_moments: Moments
    """Of what a step does: the change in each entry of the observation, then the reward."""
    blend: Float[Array, ""]
    """How much of the transformer's output the actor and the critic see."""
    gene: Float[Array, " G"]
    """The fittest of the last generation, with which the policy acts."""
    seen: Range | None = None
    """Of the real observations. Without it, no entry is taken for a flag, and none is clipped."""
    terminal_scale: Float[Array, ""] | None = None
    """The largest reward of a termination, as their unit. Without it, they are like any other."""


class Memory(NamedTuple):
    cache: Cache
    action: Float[Array, "B A"]
    """The last one, encoded."""
    gene: Float[Array, "B G"]


class Reading(NamedTuple):
    """What the network makes of each step of a history."""

    state: Float[Array, "... D"]
    """The observation, normalised and flat."""
    features: Float[Array, "... F"]
    """What the encoder makes of an image. For a vector, the `state`."""
    history: Float[Array, "... width"]
    distribution: Distribution
    value_logits: Float[Array, "... bins"]


class Forecast(NamedTuple):
    """What an action will do, in the units of `change_moments`."""

    change: Gaussian
    """Of the observation, then the reward if the episode goes on, and the reward if it does not."""
    end_logit: Float[Array, "..."]

    @property
    def flip_logits(self) -> Float[Array, "... D"]:
        """How the means are read for entries that are only ever 0 or 1."""
        return 4 * self.change.loc[..., :-2] - 4


@dataclasses.dataclass(frozen=True)
class WorldModel:
    config: ModelConfig
    torso: nn.Module
    space: spaces.Box
    actions: ActionModel
    gene_size: int = 0
    """Of the genes that the actor and the critic see."""
    history_gradient: ArrayLike = 0.0
    corrects_drift: bool = False
    """Whether it also learns on imagined states, and so is told which those are."""

    @classmethod
    def of(
        cls, env: Env, config: ModelConfig, network: Module | None, **options: Any
    ) -> tuple["WorldModel", Filter]:
        """The model for `env`, and the preprocessing that comes before it."""
        preprocess = config.preprocessing(env.observation_space, convolved=True)
        space = preprocess.space
        if not isinstance(space, spaces.Box) or len(space.shape) not in (1, 3):
            found = spaces.describe(space)
            raise UsageError(f"the world model needs a vector or an image to observe, not {found}")
        actions = action_model(env.action_space, space, config.squash_actions, config.action_levels)
        default = MLP(config.hidden_sizes, config.activation)
        torso = default if network is None else as_linen(network)
        return cls(config, torso, space, actions, **options), preprocess

    @property
    def network(self) -> Network:
        outputs = self.actions.num_outputs, self.actions.gaussian
        return Network(self.config, self.torso, *outputs, self.space.shape, self.history_gradient)

    @property
    def histogram(self) -> Histogram:
        return Histogram(self.config.value_bins, self.config.value_limit)

    @property
    def size(self) -> int:
        """D: the entries of an observation."""
        return math.prod(self.space.shape)

    def flat(self, observation: Array) -> Float[Array, "... D"]:
        batch = observation.shape[: observation.ndim - len(self.space.shape)]
        return observation.reshape(*batch, self.size).astype(jnp.float32)

    def initial_memory(self, size: int) -> Memory:
        cache = transformer_of(self.config).initial_memory(size)
        gene = jnp.zeros((size, self.gene_size))
        return Memory(cache, jnp.zeros((size, self.actions.num_features)), gene)

    def init(self, key: Key[Array, ""], gene: Array, blend: ArrayLike) -> Weights:
        config, space, memory = self.config, self.space, self.initial_memory(1)
        inputs = jnp.zeros((1, self.size)), memory.action, memory.gene, jnp.ones((1, 1), bool)
        blend = jnp.asarray(blend, jnp.float32)
        params = initialize(self.network, key, memory.cache, *inputs, blend)
        if self.network.gaussian:
            params["log_std"] += jnp.log(config.initial_std)
        low, high = float(space.low.min()), float(space.high.max())
        in_unit = max(-low, high) <= 1 or (space.dtype == np.uint8 and high == 255)
        normalize = config.normalize_observations and not (self.network.sees_images and in_unit)
        moments = observations.initial_moments(space, normalize)
        changes = Moments.initial((self.size + 1,))
        return Weights(params, moments, Moments.initial(), changes, blend, gene)

    def update_changes(self, moments: Moments, changes: Array, axis_name: str | None) -> Moments:
        """Pixels share one scale, since many of them have never changed."""
        moments = moments.update(changes, axis_name)
        if not self.network.sees_images:
            return moments
        mean, variance = (x.at[:-1].set(x[:-1].mean()) for x in moments[:2])
        return moments._replace(mean=mean, variance=variance)

    def encode(self, weights: Weights, observation: Array) -> Float[Array, "... D"]:
        return self.flat(observations.encode(self.space, observation, weights.observation_moments))

    def read(
        self,
        weights: Weights,
        memory: Memory,
        observation: Float[Array, "T B ..."],
        starts: Bool[Array, "T B"],
        actions: Float[Array, "T-1 B A"],
    ) -> tuple[Memory, Reading]:
        """Runs sequences, in which the encoded `actions` lead from each observation to the next."""
        state = self.encode(weights, observation)
        previous = jnp.where(starts[..., None], 0, jnp.concatenate([memory.action[None], actions]))
        gene = jnp.broadcast_to(memory.gene, (len(starts), *memory.gene.shape))
        inputs = (x.reshape(starts.size, x.shape[-1]) for x in (state, previous, gene))
        cache, *results = self._apply(weights, memory.cache, *inputs, starts, weights.blend)
        results = jax.tree.map(lambda x: x.reshape(*starts.shape, -1), results)
        features, history, outputs, logits = results
        distribution = self.actions.distribution(outputs, None)
        reading = Reading(state, features, history, distribution, logits)
        return memory._replace(cache=cache), reading

    def read_one(
        self, weights: Weights, memory: Memory, observation: Array, start: Bool[Array, " B"]
    ) -> tuple[Memory, Reading]:
        none = memory.action[None][:0]
        memory, reading = self.read(weights, memory, observation[None], start[None], none)
        return memory, jax.tree.map(lambda x: x[0], reading)

    def judge(self, weights: Weights, state: Array, history: Array) -> tuple[Distribution, Array]:
        """The actor's distribution and the critic's logits, for parts of earlier `Reading`s."""
        batch = state.shape[:-1]
        state, history = (x.reshape(-1, x.shape[-1]) for x in (state, history))
        gene = jnp.broadcast_to(weights.gene, (len(state), self.gene_size))
        results = self._apply(weights, state, history, gene, weights.blend, method=Network.act)
        outputs, logits = jax.tree.map(lambda x: x.reshape(*batch, -1), results)
        return self.actions.distribution(outputs, None), logits

    def value(self, weights: Weights, logits: Float[Array, "... bins"]) -> Array:
        """In the environment's units."""
        return weights.return_moments.denormalize(self.histogram.decode(logits))

    def predict(
        self, weights: Weights, reading: Reading, action: Array, imagined: Bool[ArrayLike, "..."]
    ) -> Forecast:
        """What follows the encoded `action`, in a state that is real or `imagined`."""
        flags = jnp.broadcast_to(imagined, action.shape[:-1])[..., None] & self.corrects_drift
        inputs = reading.history, reading.state, reading.features, action, flags
        inputs = (x.reshape(-1, x.shape[-1]) for x in inputs)
        results = self._apply(weights, *inputs, method=Network.predict)
        mean, log_std, logit = (x.reshape(action.shape[:-1] + x.shape[1:]) for x in results)
        return Forecast(Gaussian(mean, log_std), logit)

    def expect(
        self, weights: Weights, forecast: Forecast, observation: Array, noise: Array | None = None
    ) -> tuple[Array, Array, Array]:
        """The next observation, the mean reward, and the chance of a termination.

        The observation is the likeliest one, or the sample that standard normal `noise` picks.
        """
        ending, mean = jax.nn.sigmoid(forecast.end_logit), forecast.change.loc
        reward = mean[..., -2] + ending * (mean[..., -1] - mean[..., -2])
        change = mean[..., :-1].at[..., -1].set(reward)
        if noise is not None:
            change = change.at[..., :-1].add(noise * jnp.exp(forecast.change.log_std[..., :-2]))
        change, before = weights.change_moments.denormalize(change), self.flat(observation)
        after = before + change[..., :-1]
        if weights.seen is not None:
            coin = 0.5 if noise is None else jax.scipy.special.ndtr(noise)
            flipped = jnp.where(coin < jax.nn.sigmoid(forecast.flip_logits), 1 - before, before)
            after = jnp.where(weights.seen.binary, flipped, weights.seen.clip(after, self.space))
        reward = change[..., -1]
        if weights.terminal_scale is not None:
            usual = weights.change_moments.denormalize(mean[..., :-1])[..., -1]
            reward = usual + ending * (weights.terminal_scale * mean[..., -1] - usual)
        return after.reshape(observation.shape), reward, ending

    def step(
        self, weights: Weights, memory: Memory, observation: Array, start: Bool[Array, " B"]
    ) -> tuple[Memory, Distribution, Float[Array, " B"]]:
        memory, reading = self.read_one(weights, memory, observation, start)
        return memory, reading.distribution, self.value(weights, reading.value_logits)

    def remember(self, memory: Memory, action: Array) -> Memory:
        return memory._replace(action=self.actions.encode(action))

    def attend(
        self, weights: Weights, observation: Array, memory: Memory, start: Array
    ) -> tuple[Memory, Reading]:
        """`read_one` as the policy does it: with the fittest gene. A blank memory is a start."""
        start |= memory.cache.filled == 0
        memory = memory._replace(gene=jnp.broadcast_to(weights.gene, memory.gene.shape))
        return self.read_one(weights, memory, observation, start)

    def act(
        self, weights: Weights, observation: Array, memory: Memory, start: Array, key: Array | None
    ) -> tuple[Array, Memory]:
        """The `Behavior.act` of a policy with these weights."""
        memory, reading = self.attend(weights, observation, memory, start)
        sample = sample_of(self.actions, reading.distribution, key, len(start))
        action = self.actions.to_action(sample)
        return action, self.remember(memory, action)

    def behavior(self, env: Env, preprocess: Filter) -> Behavior:
        def distribution(*arguments: Any) -> Any:
            return self.actions.over_actions(self.attend(*arguments)[1].distribution)

        def value(weights: Weights, *now: Any) -> Array:
            return self.value(weights, self.attend(weights, *now)[1].value_logits)

        return Behavior(
            env.observation_space,
            env.action_space,
            # Plans are discounted by gamma.
            recipe=(self.torso, self.config.recipe("compute_dtype", "gamma")),
            preprocess=preprocess,
            initial_memory=self.initial_memory,
            act=self.act,
            action_repeat=self.config.action_repeat,
            distribution=distribution,
            value=value,
            model=self,
        )

    def _apply(self, weights: Weights, *inputs: Any, **options: Any) -> Any:
        return self.network.apply({"params": weights.params}, *inputs, **options)
