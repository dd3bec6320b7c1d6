"""Soft actor-critic with a learned temperature (Haarnoja et al. 2018, arXiv:1812.05905).

jaxrl train experiments.agents.sac:sac --env Pendulum-v1 --total-steps 20000
"""

import dataclasses
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from gymnasium import spaces

import jaxrl
from jaxrl import core, distributions, networks, replay
from jaxrl.core import parallel, setting


@dataclasses.dataclass(frozen=True, kw_only=True)
class SACConfig(core.Config):
    num_envs: int = setting(1, "parallel environments", low=1)
    num_updates: int = setting(1, "gradient steps after each step of all of them", low=1)
    batch_size: int = setting(256, "transitions in a gradient step", low=1)
    replay_size: int = setting(100_000, "transitions kept", low=1)
    warmup_steps: int = setting(100, "steps before learning starts", low=0)
    hidden_sizes: tuple[int, ...] = setting((128, 128), "of the actor and each critic", low=1)
    learning_rate: float = setting(1e-3, "Adam's step size", low=0)
    gamma: float = setting(0.99, "discount", low=0, high=1)
    target_rate: float = setting(0.005, "how fast the target critics follow", above=0, high=1)


class Learner(NamedTuple):
    weights: Any
    target: Any
    optimizer: optax.OptState


def sac(
    env: jaxrl.Env, config: SACConfig, network: Any = None, axis_name: str | None = None
) -> jaxrl.Agent:
    """For bounded vector actions, which it learns in a box from -1 to 1. `network` is a torso."""
    space, box = env.observation_space, env.action_space
    if not isinstance(box, spaces.Box) or len(box.shape) != 1 or not box.is_bounded():
        raise jaxrl.UsageError(f"sac needs a bounded vector of actions, not {box}")
    size, actions = box.shape[0], distributions.action_model(box, space)
    torso = networks.as_linen(network or networks.MLP(config.hidden_sizes, "relu"))
    actor = nn.Sequential([networks.flatten, torso, networks.Dense(2 * size, gain=0.1)])
    critic = nn.Sequential([networks.flatten, torso, networks.Dense(1, gain=1.0)])
    collector = core.Collector.of(env, config.num_envs, axis_name)
    buffer = replay.Uniform(-(-config.replay_size // config.num_envs))
    optimizer = optax.adam(config.learning_rate)

    def pi(weights: Any, observation: Any, *bounds: Any) -> distributions.SquashedGaussian:
        outputs: Any = actor.apply(weights["actor"], core.encode(space, observation))
        return distributions.SquashedGaussian(
            outputs[:, :size], outputs[:, size:].clip(-20, 2), *bounds
        )

    def q(critics: Any, observation: Any, action: jax.Array) -> jax.Array:
        inputs = [core.encode(space, observation), action]
        return jnp.stack([jnp.ravel(critic.apply(x, inputs)) for x in critics])  # pyright: ignore

    def loss(weights: Any, target: Any, batch: Any, key: jax.Array) -> tuple[jax.Array, Any]:
        observation, action, reward, after, terminated, diverged = batch
        frozen, noise = jax.lax.stop_gradient(weights), jax.random.normal(key, (2, *action.shape))
        alpha = jnp.exp(frozen["log_alpha"])
        next_action, next_log_prob = pi(frozen, after).from_noise(noise[0])
        next_value = q(target, after, next_action).min(0) - alpha * next_log_prob
        targets = reward + config.gamma * ~terminated * next_value
        errors = ~diverged * (q(weights["critics"], observation, action) - targets)
        action, log_prob = pi(weights, observation).from_noise(noise[1])
        value = q(frozen["critics"], observation, action).min(0) - alpha * log_prob
        entropy, critic_loss = -jax.lax.stop_gradient(log_prob.mean()), jnp.mean(errors**2)
        total = critic_loss - value.mean() + weights["log_alpha"] * (entropy + size)
        return total, {"loss": critic_loss, "entropy": entropy, "alpha": alpha}

    def update(learner: Learner, inputs: Any) -> tuple[Learner, Any]:
        gradient = jax.grad(loss, has_aux=True)(learner.weights, learner.target, *inputs)
        grads, metrics = parallel.mean(gradient, axis_name)
        updates, opt_state = optimizer.update(grads, learner.optimizer)
        weights: Any = optax.apply_updates(learner.weights, updates)
        target = optax.incremental_update(weights["critics"], learner.target, config.target_rate)
        return Learner(weights, target, opt_state), metrics | {"grad_norm": optax.tree.norm(grads)}

    def start(keys: core.Keys, data: Any) -> tuple[Learner, core.Actors, Any]:
        actors, key = collector.reset(keys, data), keys.key("weights", jnp.arange(3))
        inputs = [core.encode(space, actors.observation), jnp.zeros((collector.size, size))]
        critics = [critic.init(key[i], inputs) for i in range(2)]
        weights = {"actor": actor.init(key[2], inputs[0]), "critics": critics, "log_alpha": 0.0}
        weights = jax.tree.map(jnp.float32, weights)
        seen = jax.tree.map(lambda x: x[0], actors.observation)
        memory = buffer.init((seen, inputs[1][0], 0.0, seen, False, False), collector.size)
        return Learner(weights, critics, optimizer.init(weights)), actors, memory

    def iterate(state: core.State, keys: core.Keys) -> tuple[core.State, Any]:
        def act(actors: core.Actors, noise: jax.Array) -> tuple[jax.Array, Any, jax.Array]:
            action, _ = pi(state.learner.weights, actors.observation).from_noise(noise)
            return actions.to_action(action), (), action

        noise = collector.action_noise(keys, jax.random.normal, 1, size)
        actors, (observation, _, _, t, action) = collector.collect(state, keys, act, 1, noise)
        step = observation, action, t.reward, t.final_observation, t.terminated, t.diverged
        memory = buffer.add(state.replay, step)

        numbers = jnp.arange(config.num_updates) + config.num_updates * parallel.index(axis_name)
        count = parallel.share(config.batch_size, "batch_size", axis_name)
        batches = jax.vmap(lambda key: buffer.sample(memory, key, count))(
            keys.key("replay", numbers)
        )
        learner, metrics = jax.lax.scan(update, state.learner, (batches, keys.key("loss", numbers)))
        warm = state.clock.iteration >= config.warmup_steps // config.num_envs
        learner = optax.tree.where(warm, learner, state.learner)
        metrics = jax.tree.map(jnp.mean, metrics) | core.episode_metrics(t, env, axis_name)
        return state._replace(learner=learner, actors=actors, replay=memory), metrics

    def with_weights(learner: Learner, weights: Any) -> Learner:
        return learner._replace(weights=weights, target=jax.tree.map(jnp.copy, weights["critics"]))

    behavior = core.Behavior.memoryless(
        env,
        lambda weights, x: pi(weights, x, box.low, box.high),
        value=lambda weights, x: q(weights["critics"], x, pi(weights, x).mode()).min(0),
    )

    def policy(learner: Learner) -> jaxrl.Policy:
        return jaxrl.Policy(learner.weights, behavior)

    return core.make_agent(env, start, iterate, policy, config.num_envs, axis_name, with_weights)
