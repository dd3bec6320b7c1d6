"""An agent that needs few real steps, because its actor and critic only ever learn in dreams."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, PyTree

from jaxrl.agents.world_model.dream.actor_critic import ActorCriticTrainer, dream_on
from jaxrl.agents.world_model.dream.config import DreamConfig
from jaxrl.agents.world_model.dream.dynamics import DynamicsTrainer
from jaxrl.agents.world_model.dream.experience import Experience, last_moment
from jaxrl.agents.world_model.dream.exploration import KNOWN_STATES, Explorer, Population, novelty
from jaxrl.agents.world_model.model import Weights, WorldModel
from jaxrl.agents.world_model.policy import WorldModelPolicy
from jaxrl.agents.world_model.ranges import Range
from jaxrl.core import hooks
from jaxrl.core.agent import Agent, State
from jaxrl.core.assembly import check_env, make_agent
from jaxrl.core.collecting import Actors, Collector, Trajectory
from jaxrl.core.hooks import Module
from jaxrl.core.keys import Keys
from jaxrl.core.metrics import Metrics, episode_metrics
from jaxrl.core.on_policy.extra_loss import plain_losses
from jaxrl.core.on_policy.trainer import Trainer
from jaxrl.primitives import parallel
from jaxrl.replay import BufferState
from jaxrl_envs import Env, spaces


class Learner(NamedTuple):
    weights: Weights
    model_optimizer: optax.OptState
    optimizer: optax.OptState
    population: Population | None
    bonus: PyTree = None


def dream(
    env: Env,
    config: DreamConfig | None = None,
    network: Module | None = None,
    axis_name: str | None = None,
    *,
    optimizer: optax.GradientTransformation | None = None,
    extra_loss: hooks.LossArgument = None,
    bonus: hooks.BonusArgument = None,
) -> Agent:
    """A transformer learns the world from a replay, and an actor-critic learns in its dreams.

    Its policy is a `WorldModelPolicy`, which can also `imagine` and act `with_planning`.

    Args:
        env: from `make_env`, or a `JaxEnv`. Its observations must be vectors or images.
        config: the settings; `DreamConfig()` by default.
        network: a Linen or NNX torso for the actor and the critic, as for `world_model`.
        axis_name: the `pmap` or `shard_map(check_vma=False)` axis that shares the environments.
        optimizer: for the actor and the critic, in place of the one that `config` describes.
        extra_loss: a function of a `core.Minibatch` of dreamt steps, or a list of them.
        bonus: a reward to add to real steps as they enter the replay, so that the model dreams
            the sum: a function of a `core.Trajectory`, or a `core.Bonus`.

    Example:
        >>> agent = jaxrl.dream(jaxrl.make_env("Pendulum-v1"), jaxrl.DreamConfig(num_steps=16))
        >>> metrics = jax.eval_shape(lambda k: agent.step(agent.init(k, 1)), jax.random.key(0))[1]
        >>> agent.steps_per_iteration, {"dreamt_return", "real_return"} < metrics.keys()
        (64, True)
    """
    config = config or DreamConfig()
    check_env(env, axis_name)
    model, preprocess = WorldModel.of(env, config, network)
    extra_losses, reward_bonus = plain_losses(extra_loss, "dream"), hooks.as_bonus(bonus)
    collector = Collector.of(
        env, config.num_envs, axis_name, preprocess=preprocess, action_repeat=config.action_repeat
    )
    as_bytes = env.byte_observations and config.shrink_images == 1
    experience = Experience(config, model, collector, as_bytes)
    explorer, dynamics = (
        Explorer(config, model, collector),
        DynamicsTrainer(config, model, axis_name),
    )
    trainer = Trainer(config, axis_name, optimizer)
    actor_critic = ActorCriticTrainer(config, model, trainer, extra_losses)
    behavior, actions = model.behavior(env, preprocess), model.actions

    def start(keys: Keys, data: PyTree) -> tuple[Learner, Actors, BufferState]:
        weights = model.init(keys.key("weights"), jnp.zeros(0), blend=config.use_history)
        weights = weights._replace(seen=Range.empty(model.size), terminal_scale=jnp.float32(0))
        population = None if config.genes == "none" else explorer.init(keys)
        blank = spaces.zeros(model.space, 1)
        bonus_state = reward_bonus and reward_bonus.init(keys.key("bonus"), blank)
        optimizers = dynamics.init(weights), actor_critic.init(weights)
        replay, episodes = experience.empty()
        steering = population and explorer.first_steering()
        memory = model.initial_memory(collector.size), steering, episodes
        actors = collector.reset(keys, data, memory)
        return Learner(weights, *optimizers, population, bonus_state), actors, replay

    def iterate(state: State, keys: Keys) -> tuple[State, Metrics]:
        state, metrics = collect(state, keys)
        (weights, model_optimizer, *_), replay, clock = state.learner, state.replay, state.clock
        metrics |= compare_returns(weights, replay, keys)
        weights, model_optimizer, fitting = dynamics.learn(
            weights, model_optimizer, experience.for_model(replay, keys), clock
        )
        metrics |= fitting
        if config.hold_out_every:
            metrics |= dynamics.test(weights, experience.for_testing(replay, keys))
        learner = state.learner._replace(weights=weights, model_optimizer=model_optimizer)
        learner, learning = learn_in_dreams(state._replace(learner=learner), keys)
        return state._replace(learner=learner), metrics | learning

    def collect(state: State, keys: Keys) -> tuple[State, Metrics]:
        learner, population = state.learner, state.learner.population

        def act(actors: Actors, noises: Any) -> tuple[Array, PyTree, None]:
            (memory, steering, episodes), (noise, candidate) = actors.memory, noises
            memory, now = model.read_one(learner.weights, memory, actors.observation, actors.start)
            if population:
                steering = steering.next(actors.start, candidate)
                noise += explorer.shift(population, steering, now.state)
            action = actions.to_action(actions.sample(now.distribution, noise))
            return action, (model.remember(memory, action), steering, episodes), None

        noise = actions.noise(keys.key("action"), config.num_steps, config.num_envs)
        candidates = population and explorer.candidates(population, keys)
        noises: Any = parallel.part(noise, 1, axis_name), candidates
        actors, trajectory = collector.collect(state, keys, act, config.num_steps, noises)
        metrics = episode_metrics(trajectory.timestep, env, axis_name)
        if reward_bonus:
            more, bonus_state = reward_bonus.update(learner.bonus, trajectory, keys.key("bonus"))
            learner, trajectory = learner._replace(bonus=bonus_state), _rewarded(trajectory, more)
            metrics["bonus"] = parallel.mean(more.mean(), axis_name)
        episodes, rows = experience.rows(actors.memory[2], trajectory)
        learner = learner._replace(
            weights=dynamics.observe(learner.weights, trajectory, rows.trains)
        )
        actors = actors._replace(memory=(*actors.memory[:2], episodes))
        replay = experience.add(state.replay, rows)
        return state._replace(learner=learner, actors=actors, replay=replay), metrics

    def compare_returns(weights: Weights, replay: BufferState, keys: Keys) -> Metrics:
        """What the actor has just earned, beside what it dreams of earning from the same states."""
        past = config.context_length
        rows, drawn = experience.newest(
            replay, keys, past + config.dream_length - 1, ~explorer.steered
        )
        now = last_moment(model, weights, jax.tree.map(lambda x: x[:past], rows))
        own_keys = keys.key("comparison", 2 * parallel.index(axis_name) + jnp.arange(2))
        steps = dream_on(config, model, weights, now, own_keys)
        real = jax.tree.map(lambda x: x[past - 1 :], rows)
        going = real.done.cumsum(0) - real.done == 0
        cut = going & real.done & ~real.terminated
        dreamt = (cut.cumsum(0) - cut == 0) * steps.reached * steps.reward
        totals = [((drawn > 0) * x).sum() for x in (dreamt, going * real.reward, 1.0)]
        *totals, count = parallel.total(totals, axis_name)
        means = (x / jnp.maximum(count, 1) for x in totals)
        return dict(zip(("dreamt_return", "real_return"), means, strict=True))

    def learn_in_dreams(state: State, keys: Keys) -> tuple[Learner, Metrics]:
        learner, replay, weights = state.learner, state.replay, state.learner.weights
        known = experience.single_steps(replay, keys, KNOWN_STATES).observation[0]
        known = model.encode(weights, known)
        explores = not isinstance(config.novelty_bonus, float) or config.novelty_bonus
        reward = (lambda x: config.novelty_bonus * novelty(x, known)) if explores else None
        now = last_moment(model, weights, experience.histories(replay, keys))
        weights, opt_state, metrics = actor_critic.learn(
            weights, learner.optimizer, now, reward, state.clock, keys
        )
        after = learner._replace(weights=weights, optimizer=opt_state)
        learner = optax.tree.where(experience.is_warm(replay), after, learner)
        if learner.population:
            due = (state.clock.iteration + 1) % config.evolve_every == 0
            renew = functools.partial(next_generation, state._replace(learner=learner), known, keys)
            population = jax.lax.cond(due, renew, lambda: learner.population)
            learner, metrics = learner._replace(population=population), metrics | population.metrics
        return learner, metrics

    def next_generation(state: State, known: Array, keys: Keys) -> Population:
        weights, population = state.learner.weights, state.learner.population
        if config.genes == "random":
            return explorer.redraw(population, keys)
        count = parallel.share(config.fitness_starts, "fitness_starts", axis_name)
        starts = last_moment(
            model, weights, experience.single_steps(state.replay, keys, count, True)
        )
        generation = (state.clock.iteration + 1) // config.evolve_every
        return explorer.breed(population, weights, starts, known, generation, keys)

    def policy(learner: Learner) -> WorldModelPolicy:
        return WorldModelPolicy(learner.weights, behavior)

    return make_agent(env, start, iterate, policy, config.steps_per_iteration, axis_name)


def _rewarded(trajectory: Trajectory, bonus: Array) -> Trajectory:
    timestep = trajectory.timestep
    return trajectory._replace(timestep=timestep._replace(reward=timestep.reward + bonus))
