"""Proximal policy optimisation (Schulman et al. 2017, arXiv:1707.06347)."""

from functools import partial
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, PyTree

from jaxrl.agents.ppo.config import PPOConfig
from jaxrl.agents.ppo.imitation import advisor
from jaxrl.agents.ppo.symmetry import mirror_of, mirrored_memories
from jaxrl.core import observations
from jaxrl.core.actors import Actors, first_data, numbers, training_envs
from jaxrl.core.agent import Agent, Clock, State, check_parts, num_iterations
from jaxrl.core.behavior import Behavior
from jaxrl.core.keys import Keys, Use
from jaxrl.core.metrics import Metrics, episode_metrics
from jaxrl.core.on_policy.model import Model, Weights
from jaxrl.core.on_policy.rollout import Rollout, collect
from jaxrl.core.on_policy.trainer import TERMS, Batch, Trainer
from jaxrl.core.policy import Policy
from jaxrl.distributions.actions import BoxActions, Distribution, action_model
from jaxrl.losses import action_distance
from jaxrl.networks.actor_critic import ActorCritic
from jaxrl.networks.memories import Memory, lstm
from jaxrl.networks.torsos import MLP, ConvMLP
from jaxrl_envs import Env


class Learner(NamedTuple):
    weights: Weights
    optimizer: optax.OptState


def ppo(
    env: Env,
    config: PPOConfig | None = None,
    network: nn.Module | None = None,
    axis_name: str | None = None,
    *,
    expert: Policy | None = None,
) -> Agent:
    """A PPO agent, feed-forward or recurrent.

    Args:
        env: from `make_env`, or a `JaxEnv`.
        config: the settings; `PPOConfig()` by default.
        network: a torso in place of the default one: a Flax Linen module from a batch of
            observations to a batch of feature vectors. The agent adds the LSTM and the heads.
        axis_name: the `pmap` or `shard_map(check_vma=False)` axis that shares the environments.
        expert: a feed-forward policy to imitate as well, with the weight `imitation_coef`.
    """
    config = config or PPOConfig()
    check_parts(env, network, axis_name)
    preprocess = config.preprocessing(env.observation_space)
    envs = preprocess.wrap(training_envs(env, config.action_repeat))
    actions = action_model(env.action_space, preprocess.space, config.squash_actions)
    actor_critic = ActorCritic(
        torso=_default_torso(config) if network is None else network,
        core=lstm(config.lstm_size, config.lstm_layers),
        num_outputs=actions.num_outputs,
        gaussian=isinstance(actions, BoxActions),
        shared=config.shared_network,
        learn_std=config.learn_std,
        head_size=config.head_size,
        dtype=config.compute_dtype,
    )
    model = Model(actor_critic, preprocess.space, actions)
    behavior = Behavior(
        env.observation_space,
        env.action_space,
        recipe=(network, config.recipe()),
        preprocess=preprocess,
        initial_memory=actor_critic.initial_memory,
        act=model.act,
        action_repeat=config.action_repeat,
    )
    mirror = mirror_of(env, config) if config.uses_mirror(env.mirror is not None) else None
    advise = None if expert is None else advisor(expert, env, preprocess.space)
    trainer = Trainer(config, axis_name)

    def init(key: Array, total_steps: int) -> State:
        clock = Clock.start(num_iterations(total_steps, config.steps_per_iteration))
        return start(key, clock)

    @jax.jit
    def start(key: Array, clock: Clock) -> State:
        keys = Keys.for_init(key, axis_name)
        weights = model.init(
            keys.key(Use.WEIGHTS), config.normalize_observations, config.initial_std
        )
        data = first_data(env, keys, clock.progress)
        starts = keys.key(Use.START, numbers(config.num_envs, 1, axis_name)[0])
        memory = actor_critic.initial_memory(len(starts))
        if mirror:  # The mirror image of an episode has a memory of its own.
            memory = memory, actor_critic.initial_memory(len(starts))
        actors = Actors.reset(envs, starts, data, memory)
        learner = Learner(weights, trainer.optimizer.init(weights.params))
        return State(learner, actors, None, data, clock, keys.seed)

    @jax.jit
    def step(state: State) -> tuple[State, Metrics]:
        keys = Keys(state.seed, state.clock.iteration)
        data = env.refresh(keys.key(Use.REFRESH), state.clock.progress, state.env_data)
        weights, shape = state.learner.weights, (config.num_steps, config.num_envs)
        memory, twin = state.actors.memory if mirror else (state.actors.memory, None)
        actors = state.actors._replace(memory=memory)
        actors, rollout = collect(
            model, weights, envs, actors, data, keys, shape, config.window, axis_name
        )
        twins = None
        if mirror:
            twin, twins = mirrored_memories(model, weights, mirror, twin, rollout, config.window)
            actors = actors._replace(memory=(actors.memory, twin))
        learner, metrics = learn(state.learner, rollout, twins, state.clock, keys)
        state = State(learner, actors, None, data, state.clock.tick(), state.seed)
        return state, metrics | episode_metrics(rollout.timestep, env, axis_name)

    def learn(
        learner: Learner, rollout: Rollout, twins: Memory, clock: Clock, keys: Keys
    ) -> tuple[Learner, Metrics]:
        advantages, targets, moments = trainer.assess(rollout, learner.weights.return_moments)
        weights, seen = learner.weights._replace(return_moments=moments), rollout.observation
        batch = Batch.of(rollout, targets, advise(seen) if advise else None)
        params, opt_state, metrics = trainer.optimize(
            partial(loss, weights),
            TERMS + ("mirror_loss",) * bool(mirror) + ("imitation_loss",) * bool(advise),
            (weights.params, learner.optimizer),
            (batch, advantages, (rollout.memory, twins)),
            clock,
            keys,
        )
        # Only now, so that the policy that learned from the rollout was the one that played it.
        seen = jnp.concatenate([seen, mirror.observation(seen)]) if mirror else seen
        moments = observations.update_moments(
            preprocess.space, weights.observation_moments, seen, axis_name
        )
        weights = weights._replace(params=params, observation_moments=moments)
        return Learner(weights, opt_state), metrics

    def loss(
        weights: Weights, params: PyTree, memories: Memory, batch: Batch, advantages: Array
    ) -> Metrics:
        weights, (memory, twin) = weights._replace(params=params), memories
        _, distribution, values = model.apply(weights, memory, batch.observation, batch.start)
        terms = score(distribution, values, batch, advantages)
        if mirror:
            seen, done = mirror.observation(batch.observation), mirror.action(batch.sample)
            _, image, values = model.apply(weights, twin, seen, batch.start)
            if config.mirror_augmentation:  # Mittal et al. 2024, arXiv:2403.04359.
                more = score(image, values, batch._replace(sample=done), advantages)
                terms = jax.tree.map(lambda x, y: (x + y) / 2, terms, more)
            terms["mirror_loss"] = action_distance(distribution.mode(), mirror.action(image.mode()))
            terms["loss"] += config.mirror_coef * terms["mirror_loss"]
        if batch.extra is not None and isinstance(actions, BoxActions):
            chosen = actions.unclipped(distribution.mode()).reshape(batch.sample.shape)
            terms["imitation_loss"] = action_distance(chosen, batch.extra.reshape(chosen.shape))
            terms["loss"] += config.imitation_coef * terms["imitation_loss"]
        return terms

    def score(
        distribution: Distribution, values: Array, batch: Batch, advantages: Array
    ) -> Metrics:
        return trainer.score(distribution, jnp.square(values - batch.target), batch, advantages)

    def policy(state: State) -> Policy:
        return Policy(state.learner.weights, behavior)

    def with_policy(state: State, policy: Policy) -> State:
        return state._replace(learner=state.learner._replace(weights=policy.weights))

    return Agent(init, step, policy, with_policy, config.steps_per_iteration)


def _default_torso(config: PPOConfig) -> nn.Module:
    if not config.convolutions:
        return MLP(config.hidden_sizes, config.activation)
    return ConvMLP(config.convolutions, config.hidden_sizes, config.activation, config.conv_padding)
