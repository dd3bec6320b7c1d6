"""Q(lambda) with no replay and no target network (Gallici et al. 2025, arXiv:2407.04811).

jaxrl train experiments.agents.pqn:pqn --env CartPole-v1 --total-steps 500000
"""

import dataclasses
from typing import Any, NamedTuple

import distrax
import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from gymnasium import spaces

import jaxrl
from jaxrl import core, networks, returns
from jaxrl.core import parallel, setting


@dataclasses.dataclass(frozen=True, kw_only=True)
class PQNConfig(core.Config):
    num_envs: int = setting(32, "parallel environments", low=1)
    num_steps: int = setting(64, "steps of each in a rollout", low=1)
    num_epochs: int = setting(4, "passes over each rollout", low=1)
    num_minibatches: int = setting(16, "gradient steps in each pass", low=1)
    hidden_sizes: tuple[int, ...] = setting((64, 64), "layers, each with a LayerNorm", low=1)
    learning_rate: float = setting(1e-3, "Adam's first step size; it falls to 0", low=0)
    max_grad_norm: float = setting(10.0, "gradients are scaled down to this norm", above=0)
    gamma: float = setting(0.99, "discount", low=0, high=1)
    q_lambda: float = setting(0.95, "decay of the trace", low=0, high=1)
    epsilon_end: float = setting(0.2, "the chance of a random action falls to this", low=0, high=1)
    epsilon_fraction: float = setting(0.2, "over this share of the run", above=0, high=1)


class Learner(NamedTuple):
    weights: Any
    optimizer: optax.OptState


def pqn(
    env: jaxrl.Env, config: PQNConfig, network: Any = None, axis_name: str | None = None
) -> jaxrl.Agent:
    """For Discrete actions. `network` is a torso, which should normalise its layers."""
    space, choices = env.observation_space, env.action_space
    if not isinstance(choices, spaces.Discrete) or choices.start:
        raise jaxrl.UsageError(f"pqn needs Discrete actions from 0, not {choices}")
    blocks = [[networks.Dense(size), nn.LayerNorm(), nn.relu] for size in config.hidden_sizes]
    torso = network or nn.Sequential([networks.flatten, *(x for block in blocks for x in block)])
    net = nn.Sequential([networks.as_linen(torso), networks.Dense(int(choices.n))])
    collector = core.Collector.of(env, config.num_envs, axis_name)
    clip = optax.clip_by_global_norm(config.max_grad_norm)
    optimizer = optax.flatten(optax.chain(clip, optax.scale_by_adam(eps=1e-5)))
    total = config.num_envs * config.num_steps
    if total % config.num_minibatches:
        raise jaxrl.UsageError(f"num_minibatches must divide num_envs x num_steps, {total}")

    def q(weights: Any, observation: Any) -> Any:
        return net.apply(weights, core.encode(space, observation))

    def loss(weights: Any, observation: Any, action: Any, target: Any, real: Any) -> jax.Array:
        value = returns.take_action(q(weights, observation), action)
        return jnp.mean(real * (value - target) ** 2) / 2

    def start(keys: core.Keys, data: Any) -> tuple[Learner, core.Actors, None]:
        actors = collector.reset(keys, data)
        weights = net.init(keys.key("weights"), core.encode(space, actors.observation))
        return Learner(weights, optimizer.init(weights)), actors, None

    def iterate(state: core.State, keys: core.Keys) -> tuple[core.State, Any]:
        weights, done = state.learner.weights, state.clock.progress / config.epsilon_fraction
        epsilon = 1 + jnp.minimum(done, 1) * (config.epsilon_end - 1)

        def act(actors: core.Actors, noise: jax.Array) -> tuple[jax.Array, Any, None]:
            greedy, random = q(weights, actors.observation).argmax(-1), noise[:, 1] * choices.n
            return jnp.where(noise[:, 0] < epsilon, random.astype(int), greedy), (), None

        noise = collector.action_noise(keys, jax.random.uniform, config.num_steps, 2)
        actors, steps = collector.collect(state, keys, act, config.num_steps, noise)
        t = steps.timestep
        after = q(weights, flat(t.final_observation)).max(-1).reshape(t.reward.shape)
        targets = returns.lambda_returns(
            t.reward, after, t.terminated, t.truncated, config.gamma, config.q_lambda
        )
        batch = flat((steps.observation, steps.action, targets, ~t.diverged))

        def update(learner: Learner, chosen: jax.Array) -> tuple[Learner, Any]:
            minibatch = jax.tree.map(lambda x: x[chosen], batch)
            gradient = jax.value_and_grad(loss)(learner.weights, *minibatch)
            value, grads = parallel.mean(gradient, axis_name)
            direction, opt_state = optimizer.update(grads, learner.optimizer)
            rate = config.learning_rate * state.clock.remaining()
            return Learner(
                optax.tree.add_scale(learner.weights, -rate, direction), opt_state
            ), value

        size = parallel.share(total // config.num_minibatches, "the minibatch size", axis_name)
        key = keys.key("shuffle", parallel.index(axis_name))
        order = core.permutations(key, config.num_epochs, targets.size).reshape(-1, size)
        learner, losses = jax.lax.scan(update, state.learner, order)
        metrics = {"loss": losses.mean(), "epsilon": epsilon} | core.episode_metrics(
            t, env, axis_name
        )
        return state._replace(learner=learner, actors=actors), metrics

    behavior = core.Behavior.memoryless(
        env, lambda w, x: distrax.Greedy(q(w, x)), value=lambda w, x: q(w, x).max(-1)
    )
    return core.make_agent(
        env,
        start,
        iterate,
        lambda learner: jaxrl.Policy(learner.weights, behavior),
        total,
        axis_name,
    )


def flat(steps: Any) -> Any:
    return jax.tree.map(lambda x: jax.lax.collapse(x, 0, 2), steps)
