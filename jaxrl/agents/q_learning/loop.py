"""What DQN and IQN share: act, remember, and learn from replay."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, PyTree

from jaxrl.agents.q_learning.config import QLearningConfig
from jaxrl.agents.q_learning.trainer import Learner, QTrainer
from jaxrl.core.agent import Agent, Clock, State
from jaxrl.core.assembly import make_agent
from jaxrl.core.collecting import Actors, Collector, Trajectory
from jaxrl.core.hooks import Bonus
from jaxrl.core.keys import Keys
from jaxrl.core.metrics import Metrics, episode_metrics
from jaxrl.core.observations import update_moments
from jaxrl.core.policy import Policy
from jaxrl.primitives import memory, parallel
from jaxrl.primitives.random import uniform
from jaxrl.replay.priorities import Priorities
from jaxrl.replay.ring import Replay, Ring
from jaxrl_envs import Env, UsageError, spaces
from jaxrl_envs.protocol import TimeStep

Explore = Callable[[Array, PyTree, Array], Array]
"""`(action, observation, coin) -> action`: a say in what is played, after epsilon's."""


def q_learning(
    env: Env,
    trainer: QTrainer,
    policy_class: type[Policy],
    bonus: Bonus | None,
    explore: Explore | None = None,
) -> Agent:
    """An agent that plays epsilon-greedily, and lets `trainer` learn from the replay."""
    config, model, axis_name = trainer.config, trainer.model, trainer.axis_name
    collector = Collector.of(env, config.num_envs, axis_name, preprocess=model.preprocess)
    space, behavior = model.preprocess.space, model.behavior()
    size = -(-config.replay_size // config.num_envs)
    as_bytes = env.byte_observations and config.shrink_images == 1
    ring = Ring(space, size, config.n_step, config.stacked_frames(env), as_bytes)

    def start(keys: Keys, data: PyTree) -> tuple[Learner, Actors, Replay]:
        _check_size(ring, config, axis_name)
        weights = model.init(
            keys.key("weights"), config.normalize_observations, config.initial_noise
        )
        bonus_state = bonus and bonus.init(keys.key("bonus"), spaces.zeros(space, 1))
        replay = ring.empty(collector.size)
        if config.prioritized:
            replay = replay._replace(priorities=Priorities.empty(ring, collector.size))
        return trainer.init(weights, bonus_state), collector.reset(keys, data), replay

    def iterate(state: State, keys: Keys) -> tuple[State, Metrics]:
        learner, actors, replay, acting = collect(state, keys)
        learner, replay, learning = trainer.learn(learner, ring, replay, state.clock, keys)
        return state._replace(learner=learner, actors=actors, replay=replay), acting | learning

    def collect(state: State, keys: Keys) -> tuple[Learner, Actors, Replay, Metrics]:
        """Plays `num_steps` in each environment, writing them to replay as they come."""
        steps, epsilon = collector.numbers(config.num_steps)[:, 0], _epsilon(config, state.clock)
        uniforms = uniform(keys.key("action"), (config.num_steps, config.num_envs, 2))
        if config.hold_steps > 1:
            uniforms = uniforms.at[..., 1].set(_held_uniforms(config, keys, state.clock))
        noises = (
            parallel.part(uniforms, 1, axis_name),
            keys.key("noise", steps),
            keys.key("bonus", jnp.arange(config.num_steps)) if bonus else None,
            collector.env_noise(keys, config.num_steps, state.env_data),
        )

        def play(carry: PyTree, noise: PyTree) -> PyTree:
            weights, bonus_state, before, replay = carry
            uniforms, noise_key, bonus_key, env_noise = noise
            observation = before.observation
            moments = update_moments(space, weights.observation_moments, observation, axis_name)
            weights = weights._replace(observation_moments=moments)
            index = model.choose(
                weights, observation, epsilon, uniforms, noise_key, config.softmax_temperature
            )
            index = explore(index, observation, uniforms[:, 0]) if explore else index
            action = model.first_action + index
            actors, timestep = before.step(collector.envs, action, (), env_noise, state.env_data)
            step = Trajectory(observation, before.start, action, timestep)
            timestep, bonus_state, extra = reward(step, bonus_state, bonus_key)
            replay = ring.add(replay, observation, before.start, index, timestep)
            scores = timestep._replace(observation=None, final_observation=None)
            return (weights, bonus_state, actors, replay), (scores, extra)

        carry = state.learner.weights, state.learner.bonus, state.actors, state.replay
        (weights, bonus_state, actors, replay), (timesteps, extra) = jax.lax.scan(
            play, carry, noises
        )
        if config.prioritized:
            priorities = replay.priorities.admit(ring, replay, state.replay.head, config.num_steps)
            replay = replay._replace(priorities=priorities)
        metrics = episode_metrics(timesteps, env, axis_name) | {"epsilon": epsilon}
        metrics |= parallel.mean(jax.tree.map(jnp.mean, extra), axis_name)
        return state.learner._replace(weights=weights, bonus=bonus_state), actors, replay, metrics

    def reward(step: Trajectory, state: PyTree, key: Array) -> tuple[TimeStep, PyTree, Metrics]:
        """The step with the reward to learn from, and the bonus's next state and its metric."""
        timestep = step.timestep
        if config.clip_rewards:
            timestep = timestep._replace(reward=jnp.clip(timestep.reward, -1, 1))
        if not bonus:
            return timestep, state, {}
        (more,), state = bonus.update(state, jax.tree.map(lambda x: x[None], step), key)
        return timestep._replace(reward=timestep.reward + more), state, {"bonus": more}

    def policy(learner: Learner) -> Policy:
        return policy_class(learner.weights, behavior)

    def with_weights(learner: Learner, weights: PyTree) -> Learner:
        return learner._replace(weights=weights, target=jax.tree.map(jnp.copy, weights.params))

    steps = config.steps_per_iteration
    return make_agent(env, start, iterate, policy, steps, axis_name, with_weights)


def _epsilon(config: QLearningConfig, clock: Clock) -> Array:
    """The chance of a random action in this iteration."""
    if config.noisy:
        return jnp.zeros(())
    done = jnp.minimum(clock.iteration * (config.steps_per_iteration / config.epsilon_steps), 1)
    return (1 - done) * config.epsilon_start + done * config.epsilon_end


def _held_uniforms(config: QLearningConfig, keys: Keys, clock: Clock) -> Array:
    """For each step and environment, a uniform number that changes every `hold_steps`."""
    spans = (clock.iteration * config.num_steps + jnp.arange(config.num_steps)) // config.hold_steps
    return jax.vmap(lambda x: uniform(Keys(keys.seed, x).key("held"), (config.num_envs,)))(spans)


def _check_size(ring: Ring, config: QLearningConfig, axis_name: str | None) -> None:
    """Refuses a replay that is too large for the devices' memory, or to be indexed."""
    needed = config.num_envs * ring.rows * (ring.bytes_per_row + 4 * config.prioritized)
    memory.check_fits("the replay", needed, memory.on_devices(parallel.size(axis_name)))
    if ring.rows > 2**30:
        raise UsageError(f"replay_size must be under {2**30} for each environment")
