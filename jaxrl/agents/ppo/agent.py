"""Proximal policy optimisation (Schulman et al. 2017, arXiv:1707.06347)."""

from functools import partial
from typing import NamedTuple

import distrax
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, PyTree

from jaxrl.agents.ppo.config import PPOConfig
from jaxrl.agents.ppo.extras import Extras
from jaxrl.agents.ppo.imitation import ImitationLoss
from jaxrl.agents.ppo.network import make_network
from jaxrl.agents.ppo.symmetry import MirrorLoss
from jaxrl.core import hooks
from jaxrl.core.agent import Agent, Clock, State
from jaxrl.core.assembly import check_env, make_agent
from jaxrl.core.collecting import Collector
from jaxrl.core.hooks import Module
from jaxrl.core.keys import Keys
from jaxrl.core.metrics import Metrics, episode_metrics
from jaxrl.core.observations import update_moments
from jaxrl.core.on_policy.extra_loss import Prepared
from jaxrl.core.on_policy.model import ActorCriticModel, Weights
from jaxrl.core.on_policy.rollout import Rollout, collect_rollout
from jaxrl.core.on_policy.trainer import Batch, Trainer
from jaxrl.core.policy import Policy
from jaxrl.distributions import action_model
from jaxrl_envs import Env


class Learner(NamedTuple):
    weights: Weights
    optimizer: optax.OptState
    bonus: PyTree = None


def ppo(
    env: Env,
    config: PPOConfig | None = None,
    network: Module | None = None,
    axis_name: str | None = None,
    *,
    expert: Policy | None = None,
    actor_critic: Module | None = None,
    optimizer: optax.GradientTransformation | None = None,
    extra_loss: hooks.LossArgument = None,
    bonus: hooks.BonusArgument = None,
) -> Agent:
    """A PPO agent, feed-forward or recurrent.

    Args:
        env: from `make_env`, or a `JaxEnv`.
        config: the settings; `PPOConfig()` by default.
        network: a torso in place of the default one: a Linen or NNX module from observations
            [B, ...] to features [B, F]. The agent adds the LSTM and the heads.
        axis_name: the `pmap` or `shard_map(check_vma=False)` axis that shares the environments.
        expert: a feed-forward policy to imitate as well, with the weight `imitation_coef`.
        actor_critic: a whole network, in place of all that: `observations -> (policy, values
            [B])`. The policy is logits [B, A], a Gaussian's `(mean, log_std)`, or either as a
            distrax distribution. With a method `initial_memory(batch_size)`, it is recurrent:
            `(memory, observations [T, B, ...], starts [T, B]) -> (memory, policy, values)`.
        optimizer: in place of Adam, the learning rate and the clipping that `config` describes.
        extra_loss: a function of a `core.Minibatch`, a `core.ExtraLoss`, or a list of them.
        bonus: a reward to add: a function of a `core.Trajectory`, or a `core.Bonus`.

    Example:
        >>> import optax
        >>> config = jaxrl.PPOConfig(num_envs=4, num_steps=8, hidden_sizes=[16])
        >>> agent = jaxrl.ppo(jaxrl.make_env("CartPole-v1"), config, optimizer=optax.adamw(1e-3))
        >>> agent.steps_per_iteration
        32
    """
    config = config or PPOConfig()
    check_env(env, axis_name)
    convolved = bool(config.convolutions) and network is None and actor_critic is None
    preprocess = config.preprocessing(env.observation_space, convolved)
    space, repeat = preprocess.space, config.action_repeat
    collector = Collector.of(
        env, config.num_envs, axis_name, preprocess=preprocess, action_repeat=repeat
    )
    actions = action_model(env.action_space, space, config.squash_actions)
    config, module = make_network(config, actions, network, actor_critic)
    model = ActorCriticModel(module, space, actions)
    behavior = model.behavior(
        env, (module, config.recipe("compute_dtype", "image_layout")), preprocess, repeat
    )
    trainer = Trainer(config, axis_name, optimizer, hooks.as_bonus(bonus))
    extras = Extras.of(
        MirrorLoss.of(env, config),
        None if expert is None else ImitationLoss.of(expert, env, model, config.imitation_coef),
        *hooks.as_losses(extra_loss),
    )

    def start(keys: Keys, data: PyTree) -> tuple[Learner, PyTree, None]:
        weights = model.init(keys.key("weights"), config.normalize_observations, config.initial_std)
        if config.initial_mean and actions.gaussian:
            weights.params["actor_head"]["bias"] += jnp.array(config.initial_mean)
        learner = Learner(weights, *trainer.init(weights.params, keys, space))
        return (
            learner,
            collector.reset(keys, data, extras.initial_memory(model, collector.size)),
            None,
        )

    def iterate(state: State, keys: Keys) -> tuple[State, Metrics]:
        weights, (memory, others) = state.learner.weights, extras.split(model, state.actors.memory)
        state = state._replace(actors=state.actors._replace(memory=memory))
        actors, rollout = collect_rollout(
            model, weights, collector, state, keys, config.num_steps, config.window
        )
        prepared = extras.prepare(model, weights, rollout, others, config.window)
        learner, metrics = learn(state.learner, rollout, prepared, state.clock, keys)
        actors = actors._replace(memory=extras.join(actors.memory, prepared.memory))
        metrics |= episode_metrics(rollout.timestep, env, axis_name)
        return state._replace(learner=learner, actors=actors), metrics

    def learn(
        learner: Learner, rollout: Rollout, prepared: Prepared, clock: Clock, keys: Keys
    ) -> tuple[Learner, Metrics]:
        rollout, bonus_state, bonus_metrics = trainer.add_bonus(
            learner.bonus, rollout, actions, keys
        )
        advantages, targets, returns = trainer.assess(rollout, learner.weights.return_moments)
        weights = learner.weights._replace(return_moments=returns)
        params, opt_state, metrics = trainer.optimize(
            partial(loss, weights),
            (weights.params, learner.optimizer),
            (Batch.of(rollout, targets, prepared.steps), advantages),
            (rollout.memory, prepared.windows),
            clock,
            keys,
        )
        # Only now, so that the policy that learned from the rollout was the one that played it.
        seen = jax.tree.map(
            lambda *x: jnp.concatenate(x), rollout.observation, *prepared.observations
        )
        moments = update_moments(space, weights.observation_moments, seen, axis_name)
        weights = weights._replace(params=params, observation_moments=moments)
        return Learner(weights, opt_state, bonus_state), metrics | bonus_metrics

    def loss(
        weights: Weights, params: PyTree, memories: PyTree, batch: Batch, advantages: Array
    ) -> Metrics:
        weights, (own_memory, windows) = weights._replace(params=params), memories

        def apply(observation: PyTree, memory: PyTree = None) -> tuple[distrax.Distribution, Array]:
            memory = own_memory if memory is None else memory
            return model.apply(weights, memory, observation, batch.start)[1:]

        def score(distribution: distrax.Distribution, values: Array, sample: Array) -> Metrics:
            value_loss = jnp.square(values - batch.target)
            return trainer.score(
                distribution, value_loss, batch._replace(sample=sample), advantages
            )

        outputs = apply(batch.observation)
        terms = score(*outputs, batch.sample)
        minibatch = batch.shown(advantages, params, outputs, terms, apply, score)
        return extras.add_losses(minibatch, batch.extra, windows)

    def policy(learner: Learner) -> Policy:
        return Policy(learner.weights, behavior)

    return make_agent(env, start, iterate, policy, config.steps_per_iteration, axis_name)
