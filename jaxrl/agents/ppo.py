"""Proximal policy optimisation (Schulman et al. 2017, arXiv:1707.06347)."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Bool, Float, PyTree

from jaxrl import observations, parallel
from jaxrl.actors import Actors, first_data, numbers
from jaxrl.agent import Agent, Clock, State, check_parts, num_iterations
from jaxrl.agents.imitation import advisor
from jaxrl.agents.model import Model, Weights
from jaxrl.agents.ppo_config import PPOConfig
from jaxrl.agents.rollout import Rollout, collect
from jaxrl.agents.symmetry import mirror_of, mirrored_memories
from jaxrl.distributions import BoxActions, Distribution, action_model
from jaxrl.losses import action_distance, approximate_kl, ppo_loss
from jaxrl.metrics import Metrics, episode_metrics
from jaxrl.networks.actor_critic import ActorCritic
from jaxrl.networks.cores import Memory, lstm
from jaxrl.networks.torsos import MLP, ConvMLP
from jaxrl.normalization import standardize
from jaxrl.optimizer import clipped_adam
from jaxrl.policy import Behavior, Policy
from jaxrl.randomness import Keys, Use, training_seed
from jaxrl.returns import gae
from jaxrl.shuffle import permutations
from jaxrl_envs import Env

_TERMS = ("loss", "policy_loss", "value_loss", "entropy", "approx_kl", "clip_fraction")


class Learner(NamedTuple):
    weights: Weights
    optimizer: optax.OptState


class Batch(NamedTuple):
    """W windows of L consecutive steps. Without a memory, L is 1."""

    observation: PyTree[Array]
    start: Bool[Array, "L W"]
    sample: Array
    log_prob: Float[Array, "L W"]
    target: Float[Array, "L W"]
    advice: Array | None
    """The expert's actions."""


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
    envs = preprocess.wrap(env.for_training().vectorize(config.action_repeat))
    actions = action_model(env.action_space, preprocess.space, config.squash_actions)
    actor_critic = ActorCritic(
        torso=_default_torso(config) if network is None else network,
        core=lstm(config.lstm_size, config.lstm_layers),
        num_outputs=actions.num_outputs,
        gaussian=isinstance(actions, BoxActions),
        shared=config.shared_network,
        learn_std=config.learn_std,
        head_size=config.head_size,
    )
    model = Model(actor_critic, preprocess.space, actions)
    behavior = Behavior(
        env.observation_space,
        env.action_space,
        (network, [getattr(config, name) for name in config.POLICY_FIELDS]),
        preprocess,
        actor_critic.initial_memory,
        model.act,
        action_repeat=config.action_repeat,
    )
    mirror = mirror_of(env, config) if config.uses_mirror(env.mirror is not None) else None
    advise = None if expert is None else advisor(expert, env, preprocess.space)
    optimizer = clipped_adam(config.max_grad_norm, config.adam_epsilon)
    num_updates = config.num_epochs * config.num_minibatches

    def init(key: Array, total_steps: int) -> State:
        clock = Clock.start(num_iterations(total_steps, config.steps_per_iteration))
        return start(key, clock)

    @jax.jit
    def start(key: Array, clock: Clock) -> State:
        keys = Keys(training_seed(key, axis_name), jnp.int32(-1))
        weights = model.init(
            keys.key(Use.WEIGHTS), config.normalize_observations, config.initial_std
        )
        data = first_data(env, keys, clock.progress)
        starts = keys.key(Use.START, numbers(config.num_envs, 1, axis_name)[0])
        memory = actor_critic.initial_memory(len(starts))
        if mirror:  # The mirror image of an episode has a memory of its own.
            memory = memory, actor_critic.initial_memory(len(starts))
        actors = Actors.reset(envs, starts, data, memory)
        learner = Learner(weights, optimizer.init(weights.params))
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
        weights, timestep = learner.weights, rollout.timestep
        advantages = gae(
            # A step that blew up is worth what the critic expected, so it teaches nothing.
            jnp.where(timestep.diverged, rollout.value, timestep.reward),
            rollout.value,
            rollout.next_value,
            timestep.terminated,
            timestep.truncated,
            config.gamma,
            config.gae_lambda,
        )
        returns = advantages + rollout.value
        if config.normalize_values:
            moments = weights.return_moments.update(returns, axis_name)
            weights = weights._replace(return_moments=moments)
        targets = weights.return_moments.normalize(returns)

        seen, advice = rollout.observation, advise(rollout.observation) if advise else None
        steps = Batch(seen, rollout.start, rollout.sample, rollout.log_prob, targets, advice)
        windows, advantages = jax.tree.map(lambda x: _cut(x, config.window), (steps, advantages))
        memories = jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), (rollout.memory, twins))
        chosen = minibatches(keys)
        advantages = advantages[:, chosen].swapaxes(0, 1)
        if config.normalize_advantages:
            advantages = standardize(advantages, (1, 2), axis_name)

        def update(carry: PyTree, inputs: tuple[Array, Array, Array]) -> tuple[PyTree, Array]:
            (params, opt_state, sums), (chosen, advantages, rate) = carry, inputs
            batch = jax.tree.map(lambda x: x[:, chosen], windows)
            memory = jax.tree.map(lambda x: x[chosen], memories)
            grads, terms = jax.grad(loss, has_aux=True)(params, weights, memory, batch, advantages)
            grads = parallel.mean(grads, axis_name)
            direction, opt_state = optimizer.update(grads, opt_state)
            params = optax.tree.add_scale(params, -rate, direction)
            sums = optax.tree.add(sums, terms)
            return (params, opt_state, sums), optax.tree.norm(ravel_pytree(grads)[0])

        rates = learning_rates(clock)
        names = _TERMS + ("mirror_loss",) * bool(mirror) + ("imitation_loss",) * bool(advise)
        sums = dict.fromkeys(names, jnp.zeros(advantages.shape[1:]))
        (params, opt_state, sums), grad_norms = jax.lax.scan(
            update, (weights.params, learner.optimizer, sums), (chosen, advantages, rates)
        )
        # Only now, so that the policy that learned from the rollout was the one that played it.
        seen = jnp.concatenate([seen, mirror.observation(seen)]) if mirror else seen
        moments = observations.update_moments(
            preprocess.space, weights.observation_moments, seen, axis_name
        )
        weights = weights._replace(params=params, observation_moments=moments)
        metrics = parallel.mean({k: x.mean() / num_updates for k, x in sums.items()}, axis_name)
        metrics |= {"grad_norm": grad_norms.mean(), "learning_rate": rates.mean()}
        return Learner(weights, opt_state), metrics

    def loss(
        params: PyTree, weights: Weights, memories: Memory, batch: Batch, advantages: Array
    ) -> tuple[Array, Metrics]:
        weights, (memory, twin) = weights._replace(params=params), memories
        _, distribution, values = model.apply(weights, memory, batch.observation, batch.start)
        terms = score(distribution, values, batch, advantages)
        if mirror:
            seen, done = mirror.observation(batch.observation), mirror.action(batch.sample)
            _, image, values = model.apply(weights, twin, seen, batch.start)
            if config.mirror_augmentation:  # Mittal et al. 2024, arXiv:2403.04359.
                more = score(image, values, batch._replace(sample=done), advantages)
                terms = jax.tree.map(lambda x, y: (x + y) / 2, terms, more)
            terms["mirror_loss"] = action_distance(mode(distribution), mirror.action(mode(image)))
            terms["loss"] += config.mirror_coef * terms["mirror_loss"]
        if batch.advice is not None and isinstance(actions, BoxActions):
            chosen = actions.unclipped(mode(distribution)).reshape(batch.sample.shape)
            terms["imitation_loss"] = action_distance(chosen, batch.advice.reshape(chosen.shape))
            terms["loss"] += config.imitation_coef * terms["imitation_loss"]
        return terms["loss"].mean(), terms

    def mode(distribution: Distribution) -> Array:
        return distribution.sample(jnp.zeros(actions.num_outputs))

    def score(
        distribution: Distribution, values: Array, batch: Batch, advantages: Array
    ) -> Metrics:
        log_ratios = distribution.log_prob(batch.sample) - batch.log_prob
        policy_loss = ppo_loss(log_ratios, advantages, config.clip_epsilon)
        value_loss = jnp.square(values - batch.target)
        entropy = distribution.entropy()
        total = policy_loss + config.value_coef * value_loss - config.entropy_coef * entropy
        clipped = (abs(jnp.exp(log_ratios) - 1) > config.clip_epsilon).astype(jnp.float32)
        terms = [total, policy_loss, value_loss, entropy, approximate_kl(log_ratios), clipped]
        return dict(zip(_TERMS, terms, strict=True))

    def minibatches(keys: Keys) -> Array:
        """The windows that each update takes. Every device shuffles its own."""
        size = config.batch_size // config.window // config.num_minibatches
        size = parallel.share(size, "the minibatch size", axis_name)
        key = keys.key(Use.SHUFFLE, parallel.index(axis_name))
        orders = permutations(key, config.num_epochs, size * config.num_minibatches)
        return orders.reshape(num_updates, size)

    def learning_rates(clock: Clock) -> Array:
        if not config.anneal_learning_rate:
            return jnp.full(num_updates, config.learning_rate, jnp.float32)
        return config.learning_rate * clock.remaining(jnp.arange(num_updates) / num_updates)

    def policy(state: State) -> Policy:
        return Policy(state.learner.weights, behavior)

    def with_policy(state: State, policy: Policy) -> State:
        return state._replace(learner=state.learner._replace(weights=policy.weights))

    return Agent(init, step, policy, with_policy, config.steps_per_iteration)


def _default_torso(config: PPOConfig) -> nn.Module:
    if not config.convolutions:
        return MLP(config.hidden_sizes, config.activation)
    return ConvMLP(config.convolutions, config.hidden_sizes, config.activation, config.conv_padding)


def _cut(x: Array, length: int) -> Array:
    """[T, N, ...] to [length, T / length * N, ...]: each environment's steps, in windows."""
    windows = x.reshape(len(x) // length, length, *x.shape[1:]).swapaxes(0, 1)
    return windows.reshape(length, -1, *x.shape[2:])
