"""PPO on a transformer world model, beside a pool of genes that evolves."""

from functools import partial
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jax.typing import ArrayLike
from jaxtyping import Array, Float, PyTree

from jaxrl import genes
from jaxrl.agents.world_model import imagination, losses
from jaxrl.agents.world_model.config import WorldModelConfig
from jaxrl.agents.world_model.fitness import Contest, Heats
from jaxrl.agents.world_model.model import Forecast, Memory, Reading, Weights, WorldModel
from jaxrl.core import observations
from jaxrl.core.actors import Actors, first_data, training_envs
from jaxrl.core.agent import Agent, Clock, State, check_parts, num_iterations
from jaxrl.core.behavior import Behavior
from jaxrl.core.keys import Keys, Use
from jaxrl.core.metrics import Metrics, episode_metrics
from jaxrl.core.on_policy import trainer as on_policy
from jaxrl.core.on_policy.rollout import Rollout, collect
from jaxrl.core.on_policy.trainer import Batch, Trainer
from jaxrl.core.policy import Policy
from jaxrl.distributions.actions import action_model
from jaxrl.losses import ppo_loss, spo_loss
from jaxrl.networks.torsos import MLP
from jaxrl_envs import Env, UsageError, spaces


class Learner(NamedTuple):
    weights: Weights
    optimizer: optax.OptState
    average: PyTree[Array]
    """Of the recent parameters. It is evaluated, while the parameters themselves collect."""
    pool: genes.Pool
    fitness: Float[Array, "islands genes"]
    """Of the last generation."""


class _Extra(NamedTuple):
    """What the loss needs of each step, beyond PPO's `Batch`."""

    old_values: Array
    outcome: losses.Outcome
    dreamt: Array
    """The observation as `imagination.retrace` imagines it."""
    imagined: Array
    """Where that is not the real one."""
    correction: losses.Outcome
    """From the dreamt observation towards the real next one."""


def world_model(
    env: Env,
    config: WorldModelConfig | None = None,
    network: nn.Module | None = None,
    axis_name: str | None = None,
) -> Agent:
    """An agent whose policy can also `imagine` and act `with_planning`.

    Args:
        env: from `make_env`, or a `JaxEnv`. Its observations must be vectors.
        config: the settings; `WorldModelConfig()` by default.
        network: a torso for the actor and the critic, in place of the default one. Its input is
            the observation, the transformer's output and the gene, as one vector.
        axis_name: the `pmap` or `shard_map(check_vma=False)` axis that shares the environments.
    """
    config = config or WorldModelConfig()
    check_parts(env, network, axis_name)
    preprocess = config.preprocessing(env.observation_space)
    if not isinstance(space := preprocess.space, spaces.Box) or len(space.shape) != 1:
        raise UsageError(f"the world model needs a vector to observe, not {spaces.describe(space)}")
    envs = preprocess.wrap(training_envs(env, config.action_repeat))
    actions = action_model(env.action_space, space, config.squash_actions, config.action_levels)
    torso = MLP(config.hidden_sizes, config.activation) if network is None else network
    model = WorldModel(config, torso, space, actions)
    trainer, contest = Trainer(config, axis_name), Contest(config, axis_name)
    behavior = Behavior(
        env.observation_space,
        env.action_space,
        recipe=(network, config.recipe("gamma")),  # Plans are discounted by it.
        preprocess=preprocess,
        initial_memory=model.initial_memory,
        act=model.act,
        action_repeat=config.action_repeat,
        imagine=partial(imagination.imagine, model),
        plan=partial(imagination.plan, model),
    )

    def init(key: Array, total_steps: int) -> State:
        return start(key, Clock.start(num_iterations(total_steps, config.steps_per_iteration)))

    @jax.jit
    def start(key: Array, clock: Clock) -> State:
        keys = Keys.for_init(key, axis_name)
        pool = (
            genes.new_pool(keys.key(Use.GENES), config) if config.evolution else jnp.ones((1, 1, 0))
        )
        weights = model.init(keys.key(Use.WEIGHTS), pool[0, 0])
        optimizer = trainer.optimizer.init(weights.params)
        learner = Learner(weights, optimizer, weights.params, pool, jnp.zeros(pool.shape[:2]))
        data = first_data(env, keys, clock.progress)
        return State(learner, line_up(keys, data), None, data, clock, keys.seed)

    def line_up(keys: Keys, data: PyTree) -> Actors:
        starts = contest.starts(keys)
        memory = model.initial_memory(len(starts)), Heats.start(len(starts))
        return Actors.reset(envs, starts, data, memory)

    @jax.jit
    def step(state: State) -> tuple[State, Metrics]:
        keys, clock = Keys(state.seed, state.clock.iteration), state.clock.tick()
        data = env.refresh(keys.key(Use.REFRESH), state.clock.progress, state.env_data)
        learner, (memory, heats) = state.learner, state.actors.memory
        actors = state.actors._replace(memory=memory._replace(gene=contest.genes(learner.pool)))
        shape = config.num_steps, config.num_envs
        actors, rollout = collect(
            model, learner.weights, envs, actors, data, keys, shape, config.window, axis_name
        )
        actors = actors._replace(memory=(actors.memory, heats.add(rollout.timestep)))
        learner, metrics = learn(learner, rollout, state.clock, keys)
        if config.evolution:
            learner, actors = select(learner, actors, data, clock.iteration, keys)
            metrics |= _gene_metrics(learner)
        state = State(learner, actors, None, data, clock, state.seed)
        return state, metrics | episode_metrics(rollout.timestep, env, axis_name)

    def learn(
        learner: Learner, rollout: Rollout, clock: Clock, keys: Keys
    ) -> tuple[Learner, Metrics]:
        weights, outcome = learner.weights, losses.Outcome.of(rollout.observation, rollout.timestep)
        advantages, targets, returns = trainer.assess(
            with_curiosity(weights, rollout), weights.return_moments
        )
        changes = weights.change_moments.update(outcome.change, axis_name)
        weights = weights._replace(return_moments=returns, change_moments=changes)
        dreamt, imagined = imagination.retrace(model, weights, rollout)
        old_values, outcome = returns.normalize(rollout.value), outcome.normalized(changes)
        correction = losses.Outcome.of(dreamt, rollout.timestep).normalized(changes).near(outcome)
        extra = _Extra(old_values, outcome, dreamt, imagined, correction)
        batch = Batch.of(rollout, targets, extra)
        params, optimizer, metrics = trainer.optimize(
            partial(loss, weights),
            (*on_policy.TERMS, *losses.TERMS, "imagined_error"),
            (weights.params, learner.optimizer),
            (batch, advantages, rollout.memory),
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
        return learner._replace(weights=weights, optimizer=optimizer, average=average), metrics

    def reread(
        weights: Weights, memory: Memory, steps: Batch | Rollout, imagined: ArrayLike = False
    ) -> tuple[Reading, Forecast]:
        """What the model makes of `steps`, and what it expects of the actions that were taken."""
        taken = actions.encode(actions.to_action(steps.sample))
        _, reading = model.read(weights, memory, steps.observation, steps.start, taken[:-1])
        return reading, model.predict(weights, reading, taken, imagined)

    def with_curiosity(weights: Weights, rollout: Rollout) -> Rollout:
        if isinstance(config.curiosity, float) and not config.curiosity:
            return rollout
        _, forecast = reread(weights, jax.tree.map(lambda x: x[0], rollout.memory), rollout)
        reward = rollout.timestep.reward + config.curiosity * losses.uncertainty(forecast)
        return rollout._replace(timestep=rollout.timestep._replace(reward=reward))

    def loss(
        weights: Weights, params: PyTree, memory: Memory, batch: Batch, advantages: Array
    ) -> Metrics:
        weights, extra = weights._replace(params=params), batch.extra
        reading, forecast = reread(weights, memory, batch)
        value_loss = model.histogram.clipped_loss(
            reading.value_logits, batch.target, extra.old_values, config.value_clip
        )
        bonus = config.entropy_advantage * jax.lax.stop_gradient(reading.distribution.entropy())
        advantages += jnp.minimum(bonus, abs(advantages) / 2)
        surrogate = spo_loss if config.surrogate == "spo" else ppo_loss
        terms = trainer.score(reading.distribution, value_loss, batch, advantages, surrogate)
        terms |= losses.forecast_terms(forecast, extra.outcome)
        # From its own mistakes, the model learns to head for what really happened.
        dreamt = batch._replace(observation=extra.dreamt)
        _, forecast = reread(weights, memory, dreamt, extra.imagined)
        dream = losses.forecast_terms(forecast, extra.correction)
        real_loss, dream_loss = (sum(x[name] for name in losses.LOSSES) for x in (terms, dream))
        terms["loss"] += config.model_coef * (real_loss + config.imagined_coef * dream_loss)
        return terms | {"imagined_error": dream["state_error"]}

    def select(
        learner: Learner, actors: Actors, data: PyTree, iterations: Array, keys: Keys
    ) -> tuple[Learner, Actors]:
        """At a generation's end: breeds the pool, and lines the environments up anew."""
        fitness = contest.fitness(actors.memory[1])

        def breed() -> tuple[Learner, Actors]:
            generation, pool = iterations // config.evolve_every, learner.pool
            new = genes.evolve(keys.key(Use.GENES), pool, fitness, config, generation)
            weights = learner.weights._replace(gene=jnp.concatenate(pool)[fitness.argmax()])
            pool = jnp.where(iterations >= config.evolve_after, new, pool)
            envs.close(actors.env_state)
            bred = learner._replace(weights=weights, pool=pool, fitness=fitness)
            return bred, line_up(keys, data)

        return jax.lax.cond(iterations % config.evolve_every == 0, breed, lambda: (learner, actors))

    def policy(state: State) -> Policy:
        return Policy(state.learner.weights._replace(params=state.learner.average), behavior)

    def with_policy(state: State, policy: Policy) -> State:
        weights, pool = policy.weights, state.learner.pool
        pool = jnp.asarray(pool).at[..., 0, :].set(weights.gene[..., None, :])
        return state._replace(
            learner=state.learner._replace(weights=weights, average=weights.params, pool=pool)
        )

    return Agent(init, step, policy, with_policy, config.steps_per_iteration)


def _gene_metrics(learner: Learner) -> Metrics:
    pool = jnp.concatenate(learner.pool)
    spread = jnp.linalg.norm(pool - pool.mean(axis=0), axis=1).mean()
    fitness = {"fitness_best": learner.fitness.max(), "fitness_mean": learner.fitness.mean()}
    return fitness | {"gene_spread": spread}
