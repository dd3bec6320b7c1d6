"""The actor's and the critic's learning: PPO on dreams, weighted by the chance of survival."""

import dataclasses
import functools
from collections.abc import Callable
from typing import NamedTuple

import distrax
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, PyTree

from jaxrl.agents.world_model import imagination
from jaxrl.agents.world_model.dream.config import DreamConfig
from jaxrl.agents.world_model.imagination import Moment, Steps
from jaxrl.agents.world_model.model import Weights, WorldModel
from jaxrl.agents.world_model.network import ACTOR_CRITIC
from jaxrl.core import hooks
from jaxrl.core.agent import Clock
from jaxrl.core.keys import Keys
from jaxrl.core.metrics import Metrics
from jaxrl.core.on_policy.trainer import Batch, Trainer
from jaxrl.primitives import parallel
from jaxrl.returns import gae

_RETURNS_DECAY = 0.95
"""The critic's bins follow recent returns, or a reward that is found late would lie beyond them."""


class _Extra(NamedTuple):
    history: Array
    reached: Array


def dream_on(
    config: DreamConfig, model: WorldModel, weights: Weights, now: Moment, keys: Array
) -> Steps:
    """`dream_length` steps of the actor, with actions and states drawn by the two `keys`."""
    shape = config.dream_length, len(now.observation)
    actions = model.actions.noise(keys[0], *shape)
    states = config.temperature * imagination.state_noise(model, keys[1], *shape)
    return imagination.roll(model, weights, now, imagination.actor(model), actions, states)


@dataclasses.dataclass(frozen=True)
class ActorCriticTrainer:
    config: DreamConfig
    model: WorldModel
    trainer: Trainer
    extra_losses: tuple[hooks.LossFunction, ...]

    def init(self, weights: Weights) -> optax.OptState:
        return self.trainer.optimizer.init(_own(weights.params))

    def learn(
        self,
        weights: Weights,
        opt_state: optax.OptState,
        now: Moment,
        bonus: Callable[[Array], Array] | None,
        clock: Clock,
        keys: Keys,
    ) -> tuple[Weights, optax.OptState, Metrics]:
        """Dreams on from `now`, and learns from it. `bonus` rewards normalised states."""
        config, model, axis_name = self.config, self.model, self.trainer.axis_name
        own_keys = keys.key("dreams", 2 * parallel.index(axis_name) + jnp.arange(2))
        steps = dream_on(config, model, weights, now, own_keys)
        observation, history = (
            jnp.concatenate([first[None], later])
            for first, later in (
                (now.observation, steps.observation),
                (now.reading.history, steps.reading.history),
            )
        )
        state = model.encode(weights, observation)
        distribution, logits = model.judge(weights, state, history)
        log_prob = jax.tree.map(lambda x: x[:-1], distribution).log_prob(steps.sample)
        rewards = steps.reward if bonus is None else steps.reward + bonus(state[1:])
        advantages, returns = self._assess(rewards, steps.ending, model.value(weights, logits))
        if config.normalize_values:
            moments = weights.return_moments
            moments = moments._replace(weight=moments.weight * _RETURNS_DECAY)
            weights = weights._replace(return_moments=moments.update(returns, axis_name))
        target, extra = (
            weights.return_moments.normalize(returns),
            _Extra(history[:-1], steps.reached),
        )
        start = jnp.zeros(rewards.shape, bool)
        batch = Batch(observation[:-1], start, steps.sample, log_prob, target, extra)
        params, opt_state, metrics = self.trainer.optimize(
            functools.partial(self._loss, weights),
            (_own(weights.params), opt_state),
            (batch, steps.reached * advantages),
            None,
            clock,
            keys,
        )
        return weights._replace(params=weights.params | params), opt_state, metrics

    def _assess(
        self, rewards: Float[Array, "H B"], ending: Array, values: Float[Array, "H+1 B"]
    ) -> tuple[Array, Array]:
        """Advantages and returns. No dream ends: the chance that it would have discounts it."""
        never, discounts = jnp.zeros(rewards.shape, bool), self.config.gamma * (1 - ending)
        advantages = gae(
            rewards, values[:-1], values[1:], never, never, discounts, self.config.gae_lambda
        )
        return advantages, advantages + values[:-1]

    def _loss(
        self, weights: Weights, params: PyTree, memory: None, batch: Batch, advantages: Array
    ) -> Metrics:
        model, (history, reached) = self.model, batch.extra
        weights = weights._replace(params=weights.params | params)

        def judge(observation: Array) -> tuple[distrax.Distribution, Array]:
            return model.judge(weights, model.encode(weights, observation), history)

        def apply(observation: Array, memory: None = None) -> tuple[distrax.Distribution, Array]:
            distribution, logits = judge(observation)
            return distribution, model.histogram.decode(logits)

        def score(distribution: distrax.Distribution, value: Array, sample: Array) -> Metrics:
            value_loss = reached * jnp.square(value - batch.target)
            steps = batch._replace(sample=sample)
            return self.trainer.score(distribution, value_loss, steps, advantages)

        distribution, logits = judge(batch.observation)
        value_loss = optax.softmax_cross_entropy(logits, model.histogram.encode(batch.target))
        terms = self.trainer.score(distribution, reached * value_loss, batch, advantages)
        outputs = distribution, model.histogram.decode(logits)
        shown = batch.shown(advantages, params, outputs, terms, apply, score)
        return functools.reduce(hooks.add_loss, (loss(shown) for loss in self.extra_losses), terms)


def _own(params: PyTree) -> PyTree:
    return {name: x for name, x in params.items() if name in ACTOR_CRITIC}
