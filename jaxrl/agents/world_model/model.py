"""The network joined to an environment's spaces and to the statistics of its data."""

import dataclasses
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float, Key, PyTree

from jaxrl.agents.world_model.config import WorldModelConfig
from jaxrl.agents.world_model.network import Network, transformer_of
from jaxrl.core import observations
from jaxrl.core.behavior import Behavior
from jaxrl.core.normalization import Moments
from jaxrl.distributions import ActionModel, Gaussian, Histogram
from jaxrl.distributions.actions import Distribution, sample_of
from jaxrl.networks.initialization import initialize
from jaxrl.networks.transformer import Cache
from jaxrl_envs import Env, spaces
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


class Memory(NamedTuple):
    cache: Cache
    action: Float[Array, "B A"]
    """The last one, encoded."""
    gene: Float[Array, "B G"]


class Reading(NamedTuple):
    """What the network makes of each step of a history."""

    state: Float[Array, "... D"]
    """The observation, normalised."""
    history: Float[Array, "... width"]
    distribution: Distribution
    value_logits: Float[Array, "... bins"]


class Forecast(NamedTuple):
    """What an action will do, in the units of `change_moments`."""

    change: Gaussian
    """Of the observation, then the reward if the episode goes on, and the reward if it does not."""
    end_logit: Float[Array, "..."]


@dataclasses.dataclass(frozen=True)
class WorldModel:
    config: WorldModelConfig
    torso: nn.Module
    space: spaces.Box
    actions: ActionModel

    @property
    def network(self) -> Network:
        outputs = self.actions.num_outputs, self.actions.gaussian
        return Network(self.config, self.torso, *outputs, self.space.shape[0])

    @property
    def histogram(self) -> Histogram:
        return Histogram(self.config.value_bins, self.config.value_limit)

    def initial_memory(self, size: int) -> Memory:
        cache = transformer_of(self.config).initial_memory(size)
        gene = jnp.zeros((size, self.config.gene_size * self.config.evolution))
        return Memory(cache, jnp.zeros((size, self.actions.num_features)), gene)

    def init(self, key: Key[Array, ""], gene: Array) -> Weights:
        config, (size,), memory = self.config, self.space.shape, self.initial_memory(1)
        blend = jnp.float32(not config.history_ramp)
        inputs = jnp.zeros((1, size)), memory.action, memory.gene, jnp.ones((1, 1), bool), blend
        params = initialize(self.network, key, memory.cache, *inputs)
        if self.network.gaussian:
            params["log_std"] += jnp.log(config.initial_std)
        moments = observations.initial_moments(self.space, config.normalize_observations)
        return Weights(
            params, moments, Moments.initial(), Moments.initial((size + 1,)), blend, gene
        )

    def read(
        self,
        weights: Weights,
        memory: Memory,
        observation: Float[Array, "T B D"],
        starts: Bool[Array, "T B"],
        actions: Float[Array, "T-1 B A"],
    ) -> tuple[Memory, Reading]:
        """Runs sequences, in which the encoded `actions` lead from each observation to the next."""
        state = observations.encode(self.space, observation, weights.observation_moments)
        previous = jnp.where(starts[..., None], 0, jnp.concatenate([memory.action[None], actions]))
        gene = jnp.broadcast_to(memory.gene, (len(starts), *memory.gene.shape))
        inputs = (x.reshape(starts.size, x.shape[-1]) for x in (state, previous, gene))
        cache, *results = self._apply(weights, memory.cache, *inputs, starts, weights.blend)
        history, outputs, logits = jax.tree.map(lambda x: x.reshape(*starts.shape, -1), results)
        reading = Reading(state, history, self.actions.distribution(outputs, None), logits)
        return memory._replace(cache=cache), reading

    def read_one(
        self, weights: Weights, memory: Memory, observation: Array, start: Bool[Array, " B"]
    ) -> tuple[Memory, Reading]:
        none = memory.action[None][:0]
        memory, reading = self.read(weights, memory, observation[None], start[None], none)
        return memory, jax.tree.map(lambda x: x[0], reading)

    def value(self, weights: Weights, reading: Reading) -> Array:
        """In the environment's units."""
        return weights.return_moments.denormalize(self.histogram.decode(reading.value_logits))

    def predict(
        self, weights: Weights, reading: Reading, action: Array, imagined: Bool[ArrayLike, "..."]
    ) -> Forecast:
        """What follows the encoded `action`, in a state that is real or `imagined`."""
        flags = jnp.broadcast_to(imagined, action.shape[:-1])[..., None]
        inputs = (
            x.reshape(-1, x.shape[-1]) for x in (reading.history, reading.state, action, flags)
        )
        results = self._apply(weights, *inputs, method=Network.predict)
        mean, log_std, logit = (x.reshape(action.shape[:-1] + x.shape[1:]) for x in results)
        return Forecast(Gaussian(mean, log_std), logit)

    def expect(self, weights: Weights, forecast: Forecast) -> tuple[Array, Array, Array]:
        """The mean change of the observation, the mean reward, and the chance of a termination."""
        ending, mean = jax.nn.sigmoid(forecast.end_logit), forecast.change.loc
        reward = mean[..., -2] + ending * (mean[..., -1] - mean[..., -2])
        change = weights.change_moments.denormalize(mean[..., :-1].at[..., -1].set(reward))
        return change[..., :-1], change[..., -1], ending

    def step(
        self, weights: Weights, memory: Memory, observation: Array, start: Bool[Array, " B"]
    ) -> tuple[Memory, Distribution, Float[Array, " B"]]:
        memory, reading = self.read_one(weights, memory, observation, start)
        return memory, reading.distribution, self.value(weights, reading)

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
            value=lambda weights, *now: self.value(weights, self.attend(weights, *now)[1]),
            model=self,
        )

    def _apply(self, weights: Weights, *inputs: Any, **options: Any) -> Any:
        return self.network.apply({"params": weights.params}, *inputs, **options)
