"""PPO on a transformer world model, beside a pool of genes that evolves."""

import functools
from typing import NamedTuple

import distrax
import jax
import jax.numpy as jnp
import optax
from jax.typing import ArrayLike
from jaxtyping import Array, Float, PyTree

from jaxrl import genes
from jaxrl.agents.world_model import imagination, losses
from jaxrl.agents.world_model.config import WorldModelConfig
from jaxrl.agents.world_model.fitness import FirstEpisodes, FitnessEvaluation
from jaxrl.agents.world_model.model import Forecast, Memory, Reading, Weights, WorldModel
from jaxrl.agents.world_model.policy import WorldModelPolicy
from jaxrl.core import hooks, observations
from jaxrl.core.agent import Agent, Clock, State
from jaxrl.core.assembly import check_env, make_agent
from jaxrl.core.collecting import Actors, Collector
from jaxrl.core.hooks import Module
from jaxrl.core.keys import Keys
from jaxrl.core.metrics import Metrics, episode_metrics
from jaxrl.core.on_policy.extra_loss import plain_losses
from jaxrl.core.on_policy.rollout import Rollout, collect_rollout
from jaxrl.core.on_policy.trainer import Batch, Trainer
from jaxrl.losses import ppo_loss, spo_loss
from jaxrl_envs import Env


class Learner(NamedTuple):
    weights: Weights
    optimizer: optax.OptState
    average: PyTree[Array]
    """Of the recent parameters. It is evaluated, while the parameters themselves collect."""
    pool: genes.Pool
    fitness: Float[Array, "islands genes"]
    """Of the last generation."""
    bonus: PyTree = None


class _Extra(NamedTuple):
    """What the loss needs of each step, beyond PPO's `Batch`."""

    old_values: Array
    outcome: losses.Outcome
    dreamt: Array
    """The observation as `imagination.open_loop` imagines it."""
    imagined: Array
    """Where that is not the real one."""
    correction: losses.Outcome
    """From the dreamt observation towards the real next one."""


def world_model(
    env: Env,
    config: WorldModelConfig | None = None,
    network: Module | None = None,
    axis_name: str | None = None,
    *,
    optimizer: optax.GradientTransformation | None = None,
    extra_loss: hooks.LossArgument = None,
    bonus: hooks.BonusArgument = None,
) -> Agent:
    """An agent whose policy, a `WorldModelPolicy`, can also `imagine` and act `with_planning`.

    Args:
        env: from `make_env`, or a `JaxEnv`. Its observations must be vectors or images.
        config: the settings; `WorldModelConfig()` by default.
        network: a Linen or NNX torso for the actor and the critic, in place of the default one.
            Its input is the observation (an image's after the convolutions), the transformer's
            output and the gene, as one vector.
        axis_name: the `pmap` or `shard_map(check_vma=False)` axis that shares the environments.
        optimizer: in place of Adam, the learning rate and the clipping that `config` describes.
        extra_loss: a function of a `core.Minibatch`, or a list of them.
        bonus: a reward to add: a function of a `core.Trajectory`, or a `core.Bonus`. The model
            and the genes' fitness go by the environment's own reward.

    Example:
        >>> config = jaxrl.WorldModelConfig(num_envs=8, num_steps=16, context_length=4)
        >>> jaxrl.world_model(jaxrl.make_env("lander"), config).steps_per_iteration
        128
    """
    config = config or WorldModelConfig()
    check_env(env, axis_name)
    model, preprocess = WorldModel.of(
        env,
        config,
        network,
        gene_size=config.gene_size * config.evolution,
        history_gradient=config.history_gradient,
        corrects_drift=True,
    )
    space, actions = model.space, model.actions
    extra_losses = plain_losses(extra_loss, "the world model")
    collector = Collector.of(
        env, config.num_envs, axis_name, preprocess=preprocess, action_repeat=config.action_repeat
    )
    behavior, evaluation = model.behavior(env, preprocess), FitnessEvaluation(config, collector)
    surrogate = spo_loss if config.surrogate == "spo" else ppo_loss
    trainer = Trainer(config, axis_name, optimizer, hooks.as_bonus(bonus))

    def start(keys: Keys, data: PyTree) -> tuple[Learner, Actors, None]:
        pool = (
            genes.new_pool(keys.key("genes"), config) if config.evolution else jnp.ones((1, 1, 0))
        )
        weights = model.init(keys.key("weights"), pool[0, 0], blend=not config.history_ramp)
        fitness = jnp.zeros(pool.shape[:2])
        opt_state, bonus_state = trainer.init(weights.params, keys, space)
        learner = Learner(weights, opt_state, weights.params, pool, fitness, bonus_state)
        return learner, restart(keys, data), None

    def restart(keys: Keys, data: PyTree) -> Actors:
        memory = model.initial_memory(collector.size), FirstEpisodes.start(collector.size)
        return Actors.reset(collector.envs, evaluation.starts(keys), data, memory)

    def iterate(state: State, keys: Keys) -> tuple[State, Metrics]:
        learner, (memory, episodes) = state.learner, state.actors.memory
        memory = memory._replace(gene=evaluation.genes(learner.pool))
        state = state._replace(actors=state.actors._replace(memory=memory))
        actors, rollout = collect_rollout(
            model, learner.weights, collector, state, keys, config.num_steps, config.window
        )
        actors = actors._replace(memory=(actors.memory, episodes.add(rollout.timestep)))
        learner, metrics = learn(learner, rollout, state.clock, keys)
        if config.evolution:
            iterations = state.clock.iteration + 1
            learner, actors = select(learner, actors, state.env_data, iterations, keys)
            metrics |= _gene_metrics(learner)
        metrics |= episode_metrics(rollout.timestep, env, axis_name)
        return state._replace(learner=learner, actors=actors), metrics

    def learn(
        learner: Learner, rollout: Rollout, clock: Clock, keys: Keys
    ) -> tuple[Learner, Metrics]:
        weights, outcome = learner.weights, losses.Outcome.of(rollout.observation, rollout.timestep)
        rewarded, bonus_state, bonus_metrics = trainer.add_bonus(
            learner.bonus, rollout, actions, keys
        )
        advantages, targets, returns = trainer.assess(
            with_curiosity(weights, rewarded), weights.return_moments
        )
        changes = model.update_changes(weights.change_moments, outcome.change, axis_name)
        weights = weights._replace(return_moments=returns, change_moments=changes)
        dreamt, imagined = imagination.open_loop(model, weights, rollout)
        old_values, outcome = returns.normalize(rollout.value), outcome.normalized(changes)
        correction = losses.Outcome.of(dreamt, rollout.timestep).normalized(changes).near(outcome)
        extra = _Extra(old_values, outcome, dreamt, imagined, correction)
        batch = Batch.of(rollout, targets, extra)
        params, opt_state, metrics = trainer.optimize(
            functools.partial(loss, weights),
            (weights.params, learner.optimizer),
            (batch, advantages),
            rollout.memory,
            clock,
            keys,
        )
        # Only now, so that the policy that learned from the rollout was the one that played it.
        moments = observations.update_moments(
            space, weights.observation_moments, rollout.observation, axis_name
        )
        weights = weights._replace(params=params, observation_moments=moments)
        if ramp := config.history_ramp:
            blend = jnp.clip((clock.iteration + 1 - ramp[0]) / (ramp[1] - ramp[0]), 0, 1)
            weights = weights._replace(blend=blend)
        share = jnp.maximum(1 - config.ema_decay, 1 / (clock.iteration + 1))
        average = optax.incremental_update(params, learner.average, share)
        learner = Learner(weights, opt_state, average, learner.pool, learner.fitness, bonus_state)
        return learner, metrics | bonus_metrics

    def recompute(
        weights: Weights, memory: Memory, steps: Batch | Rollout, imagined: ArrayLike = False
    ) -> tuple[Reading, Forecast]:
        """What the model makes of `steps`, and what it expects of the actions that were taken."""
        taken = actions.encode(actions.to_action(steps.sample))
        _, reading = model.read(weights, memory, steps.observation, steps.start, taken[:-1])
        return reading, model.predict(weights, reading, taken, imagined)

    def with_curiosity(weights: Weights, rollout: Rollout) -> Rollout:
        if isinstance(config.curiosity, float) and not config.curiosity:
            return rollout
        _, forecast = recompute(weights, jax.tree.map(lambda x: x[0], rollout.memory), rollout)
        reward = rollout.timestep.reward + config.curiosity * losses.uncertainty(forecast)
        return rollout._replace(timestep=rollout.timestep._replace(reward=reward))

    def loss(
        weights: Weights, params: PyTree, memory: Memory, batch: Batch, advantages: Array
    ) -> Metrics:
        weights, extra = weights._replace(params=params), batch.extra
        reading, forecast = recompute(weights, memory, batch)
        value_loss = model.histogram.clipped_loss(
            reading.value_logits, batch.target, extra.old_values, config.value_clip
        )
        entropy = jax.lax.stop_gradient(reading.distribution.entropy())
        advantages += jnp.minimum(config.entropy_advantage * entropy, abs(advantages) / 2)
        terms = trainer.score(reading.distribution, value_loss, batch, advantages, surrogate)
        terms |= losses.forecast_terms(forecast, extra.outcome)
        # From its own mistakes, the model learns to head for what really happened.
        dreamt = batch._replace(observation=extra.dreamt)
        _, forecast = recompute(weights, memory, dreamt, extra.imagined)
        dream = losses.forecast_terms(forecast, extra.correction)
        real_loss, dream_loss = (sum(x[name] for name in losses.LOSSES) for x in (terms, dream))
        terms["loss"] += config.model_coef * (real_loss + config.imagined_coef * dream_loss)
        terms["imagined_error"] = dream["state_error"]
        return add_extra_losses(weights, memory, batch, advantages, reading, terms)

    def add_extra_losses(
        weights: Weights,
        own_memory: Memory,
        batch: Batch,
        advantages: Array,
        reading: Reading,
        terms: Metrics,
    ) -> Metrics:
        def outputs(reading: Reading) -> tuple[distrax.Distribution, Array]:
            return reading.distribution, model.histogram.decode(reading.value_logits)

        def apply(observation: Array, memory: Memory = own_memory) -> PyTree:
            return outputs(recompute(weights, memory, batch._replace(observation=observation))[0])

        def score(distribution: distrax.Distribution, value: Array, sample: Array) -> Metrics:
            steps, value_loss = batch._replace(sample=sample), jnp.square(value - batch.target)
            return trainer.score(distribution, value_loss, steps, advantages, surrogate)

        shown = batch.shown(advantages, weights.params, outputs(reading), terms, apply, score)
        return functools.reduce(hooks.add_loss, (loss(shown) for loss in extra_losses), terms)

    def select(
        learner: Learner, actors: Actors, data: PyTree, iterations: Array, keys: Keys
    ) -> tuple[Learner, Actors]:
        """At a generation's end: breeds the pool, and starts all episodes anew."""
        fitness = evaluation.fitness(actors.memory[1])

        def breed() -> tuple[Learner, Actors]:
            generation, pool = iterations // config.evolve_every, learner.pool
            new = genes.evolve(keys.key("genes"), pool, fitness, config, generation)
            weights = learner.weights._replace(gene=jnp.concatenate(pool)[fitness.argmax()])
            pool = jnp.where(iterations >= config.evolve_after, new, pool)
            collector.envs.close(actors.env_state)
            bred = learner._replace(weights=weights, pool=pool, fitness=fitness)
            return bred, restart(keys, data)

        return jax.lax.cond(iterations % config.evolve_every == 0, breed, lambda: (learner, actors))

    def policy(learner: Learner) -> WorldModelPolicy:
        return WorldModelPolicy(learner.weights._replace(params=learner.average), behavior)

    def with_weights(learner: Learner, weights: Weights) -> Learner:
        pool = jnp.asarray(learner.pool).at[..., 0, :].set(weights.gene[..., None, :])
        return learner._replace(weights=weights, average=weights.params, pool=pool)

    steps = config.steps_per_iteration
    return make_agent(env, start, iterate, policy, steps, axis_name, with_weights)


def _gene_metrics(learner: Learner) -> Metrics:
    pool = jnp.concatenate(learner.pool)
    spread = jnp.linalg.norm(pool - pool.mean(axis=0), axis=1).mean()
    fitness = {"fitness_best": learner.fitness.max(), "fitness_mean": learner.fitness.mean()}
    return fitness | {"gene_spread": spread}
