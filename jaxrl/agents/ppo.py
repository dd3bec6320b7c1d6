"""Proximal policy optimisation (Schulman et al. 2017, arXiv:1707.06347)."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Bool, Float, PyTree

from jaxrl import observations, parallel
from jaxrl.actors import Actors, env_keys
from jaxrl.agent import Agent, Clock, State, keys_at, num_iterations, seed_from
from jaxrl.agents.model import Model, Weights
from jaxrl.agents.ppo_config import PPOConfig
from jaxrl.agents.rollout import Rollout, collect
from jaxrl.distributions import BoxActions, action_model
from jaxrl.losses import approximate_kl, ppo_loss
from jaxrl.metrics import Metrics, episode_metrics
from jaxrl.networks.actor_critic import ActorCritic
from jaxrl.networks.cores import LSTM, Memory, Memoryless
from jaxrl.networks.torsos import MLP
from jaxrl.normalization import standardize
from jaxrl.policy import Behavior, Policy
from jaxrl.returns import gae
from jaxrl.shuffle import permutations
from jaxrl_envs import Env, UsageError


class Learner(NamedTuple):
    weights: Weights
    optimizer: optax.OptState
    """Over the parameters as one vector, which makes a step a few large kernels."""


class Batch(NamedTuple):
    """W windows of L consecutive steps. Without a memory, L is 1."""

    observation: PyTree[Array]
    start: Bool[Array, "L W"]
    sample: Array
    log_prob: Float[Array, "L W"]
    advantage: Float[Array, "L W"]
    target: Float[Array, "L W"]


def ppo(
    env: Env,
    config: PPOConfig | None = None,
    network: nn.Module | None = None,
    axis_name: str | None = None,
) -> Agent:
    """A PPO agent, feed-forward or recurrent.

    Args:
        env: from `make_env`, or a `JaxEnv`.
        config: the settings; `PPOConfig()` by default.
        network: a torso in place of the default MLP: a Flax Linen module from a batch of
            observations to a batch of feature vectors. The agent adds the LSTM and the heads.
        axis_name: the `pmap` or `shard_map(check_vma=False)` axis that shares the environments.
    """
    config = config or PPOConfig()
    if not isinstance(env, Env):
        raise UsageError(f"env must come from jaxrl.make_env, not be a {type(env).__name__}")
    if not isinstance(network, nn.Module | None):
        raise UsageError(f"network must be a flax.linen.Module, not a {type(network).__name__}")
    if env.on_host and axis_name is not None:
        raise UsageError("an environment on the host cannot be shared among devices")

    preprocess = config.preprocessing()
    raw_env, env = env, preprocess(env)
    envs = env.vectorize()
    actions = action_model(env.action_space, env.observation_space, config.squash_actions)
    actor_critic = ActorCritic(
        torso=MLP(config.hidden_sizes, config.activation) if network is None else network,
        core=LSTM(config.lstm_size) if config.lstm_size else Memoryless(),
        num_outputs=actions.num_outputs,
        gaussian=isinstance(actions, BoxActions),
        shared=config.shared_network,
    )
    model = Model(actor_critic, env.observation_space, actions)
    behavior = Behavior(
        raw_env.observation_space,
        raw_env.action_space,
        preprocess,
        actor_critic.initial_memory,
        model.act,
    )
    optimizer = optax.chain(
        optax.clip_by_global_norm(config.max_grad_norm),
        optax.scale_by_adam(eps=config.adam_epsilon),
    )
    num_updates = config.num_epochs * config.num_minibatches

    def init(key: Array, total_steps: int) -> State:
        clock = Clock.start(num_iterations(total_steps, config.batch_size))
        return start(key, clock)

    @jax.jit
    def start(key: Array, clock: Clock) -> State:
        seed = seed_from(key, axis_name)
        weights_key, data_key, refresh_key, reset_key = keys_at(seed, -1, 4)
        weights = model.init(weights_key, config.normalize_observations, config.initial_std)
        learner = Learner(weights, optimizer.init(ravel_pytree(weights.params)[0]))
        data = env.refresh(refresh_key, clock.progress, env.make_data(data_key))
        keys = env_keys(reset_key, config.num_envs, axis_name)
        actors = Actors.reset(envs, keys, data, actor_critic.initial_memory(len(keys)))
        return State(learner, actors, None, data, clock, seed)

    @jax.jit
    def step(state: State) -> tuple[State, Metrics]:
        refresh_key, play_key, shuffle_key = keys_at(state.seed, state.clock.iteration, 3)
        data = env.refresh(refresh_key, state.clock.progress, state.env_data)
        keys = env_keys(play_key, config.num_envs, axis_name)
        weights = state.learner.weights
        actors, rollout = collect(
            model, weights, envs, state.actors, data, keys, config.num_steps, config.window
        )
        learner, metrics = learn(state.learner, rollout, state.clock, shuffle_key)
        state = State(learner, actors, None, data, state.clock.tick(), state.seed)
        return state, metrics | episode_metrics(rollout.timestep, axis_name)

    def learn(
        learner: Learner, rollout: Rollout, clock: Clock, key: Array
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

        steps = Batch(*rollout[:4], advantages, targets)
        windows = jax.tree.map(lambda x: _cut(x, config.window), steps)
        memories = jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), rollout.memory)
        flat_params, unravel = ravel_pytree(weights.params)

        def update(carry: PyTree, inputs: tuple[Array, Array]) -> tuple[PyTree, Metrics]:
            (flat_params, opt_state), (chosen, rate) = carry, inputs
            batch = jax.tree.map(lambda x: x[:, chosen], windows)
            memory = jax.tree.map(lambda x: x[chosen], memories)
            grads, metrics = jax.grad(loss, has_aux=True)(
                unravel(flat_params), weights, memory, batch
            )
            grads = parallel.mean(ravel_pytree(grads)[0], axis_name)
            direction, opt_state = optimizer.update(grads, opt_state)
            metrics |= {"grad_norm": optax.tree.norm(grads), "learning_rate": rate}
            return (flat_params - rate * direction, opt_state), metrics

        (flat_params, opt_state), metrics = jax.lax.scan(
            update, (flat_params, learner.optimizer), (minibatches(key), learning_rates(clock))
        )
        # Only now, so that the policy that learned from the rollout was the one that played it.
        moments = observations.update_moments(
            env.observation_space, weights.observation_moments, rollout.observation, axis_name
        )
        weights = weights._replace(params=unravel(flat_params), observation_moments=moments)
        metrics = parallel.mean(jax.tree.map(jnp.mean, metrics), axis_name)
        return Learner(weights, opt_state), metrics

    def loss(
        params: PyTree, weights: Weights, memory: Memory, batch: Batch
    ) -> tuple[Array, Metrics]:
        weights = weights._replace(params=params)
        _, distribution, values = model.apply(weights, memory, batch.observation, batch.start)
        log_ratios = distribution.log_prob(batch.sample) - batch.log_prob
        advantages = batch.advantage
        if config.normalize_advantages:
            advantages = standardize(advantages, (0, 1), axis_name)
        policy_loss = ppo_loss(log_ratios, advantages, config.clip_epsilon).mean()
        value_loss = jnp.square(values - batch.target).mean()
        entropy = distribution.entropy().mean()
        total = policy_loss + config.value_coef * value_loss - config.entropy_coef * entropy
        return total, {
            "loss": total,
            "policy_loss": policy_loss,
            "value_loss": value_loss,
            "entropy": entropy,
            "approx_kl": approximate_kl(log_ratios).mean(),
            "clip_fraction": (abs(jnp.expm1(log_ratios)) > config.clip_epsilon).mean(),
        }

    def minibatches(key: Array) -> Array:
        """The windows that each update takes. Every device shuffles its own."""
        size = config.batch_size // config.window // config.num_minibatches
        size = parallel.share(size, "the minibatch size", axis_name)
        if axis_name is not None:
            key = jax.random.fold_in(key, parallel.index(axis_name))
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

    return Agent(init, step, policy, with_policy, config.batch_size)


def _cut(x: Array, length: int) -> Array:
    """[T, N, ...] to [length, T / length * N, ...]: each environment's steps, in windows."""
    windows = x.reshape(len(x) // length, length, *x.shape[1:]).swapaxes(0, 1)
    return windows.reshape(length, -1, *x.shape[2:])
