"""The loop that DQN and IQN share: act, remember, and learn from replay."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Float, Int, Key, PyTree

from jaxrl import memory, observations, parallel
from jaxrl.actors import Actors, draw_luck, first_data, numbers
from jaxrl.agent import Agent, Clock, State, check_parts, num_iterations
from jaxrl.agents.off_policy_config import OffPolicyConfig
from jaxrl.agents.q_model import QModel, QWeights
from jaxrl.distributions import action_model
from jaxrl.metrics import Metrics, episode_metrics
from jaxrl.networks.q_network import QNetwork
from jaxrl.networks.torsos import ConvMLP
from jaxrl.optimizer import clipped_adam
from jaxrl.policy import Behavior, Policy
from jaxrl.priorities import Priorities
from jaxrl.randomness import Keys, Use, training_seed, uniform
from jaxrl.replay import Replay, Ring, Transitions
from jaxrl.risk import Risk
from jaxrl_envs import Env, UsageError, spaces, wrappers

_LOSS_KEYS = 4
"""One for each pass of a network, and one for the quantile levels."""


class Fit(NamedTuple):
    """How well the network fits each transition of a batch."""

    loss: Float[Array, " B"]
    td_error: Float[Array, " B"]
    """Absolute. It becomes the transition's priority."""
    q_value: Float[Array, " B"]


Loss = Callable[[QModel, QWeights, QWeights, Transitions, Key[Array, " 4"]], Fit]
"""`(model, online weights, target weights, batch, keys) -> fit`."""


class Learner(NamedTuple):
    weights: QWeights
    target: PyTree[Array]
    """The target network's parameters. It shares the normaliser."""
    optimizer: optax.OptState
    staleness: Int[Array, ""]
    """Updates since the target network was last copied."""


def off_policy(
    env: Env,
    config: OffPolicyConfig,
    network: nn.Module | None,
    axis_name: str | None,
    loss: Loss,
    *,
    num_cosines: int = 0,
    num_levels: int = 0,
    risk: Risk = Risk(),  # noqa: B008
    teacher_rate: float = 0.0,
) -> Agent:
    """An agent that minimises `loss` over replay. With levels, its network is distributional."""
    check_parts(env, network, axis_name)
    actions = _discrete(env.action_space, "iqn" if num_levels else "dqn")
    if env.stacked_frames and config.frame_stack == 1:
        config = dataclasses.replace(config, frame_stack=env.stacked_frames)
    # Replay holds each frame once, so a stack that the environment made is made again here.
    to_frames = wrappers.newest_frame if env.stacked_frames else wrappers.channels_last
    preprocess = to_frames(env.observation_space).then(config.preprocessing)
    space, envs = preprocess.space, preprocess.wrap(env.for_training().vectorize())

    torso = ConvMLP(
        config.convolutions, config.hidden_sizes, config.activation, config.conv_padding
    )
    q_network = QNetwork(
        torso if network is None else network,
        action_model(env.action_space, space).num_outputs,
        config.head_size,
        config.dueling,
        config.noisy,
        num_cosines,
        config.compute_dtype,
    )
    first_action = int(actions.start)
    model = QModel(q_network, space, first_action, num_levels, risk, config.eval_epsilon)
    size = -(-config.replay_size // config.num_envs)
    as_bytes = env.byte_observations and config.shrink_images == 1
    ring = Ring(space, size, config.n_step, config.frame_stack, as_bytes)
    warmup = max(-(-config.warmup_steps // config.num_envs), config.n_step)
    optimizer = clipped_adam(config.max_grad_norm, config.adam_epsilon)

    def behavior(risk: Risk) -> Behavior:
        judge = dataclasses.replace(model, risk=risk)
        greedy = isinstance(config.eval_epsilon, float) and config.eval_epsilon == 0
        return Behavior(
            env.observation_space,
            env.action_space,
            (network, config.recipe("eval_epsilon"), num_levels, risk),
            preprocess,
            lambda size: (),
            judge.act,
            evaluation_needs_key=not greedy,
            action_values=judge.action_values,
            quantiles=judge.quantiles if num_levels else None,
            with_risk=behavior if num_levels else None,
        )

    def init(key: Array, total_steps: int) -> State:
        clock = Clock.start(num_iterations(total_steps, config.steps_per_iteration))
        needed = config.num_envs * ring.rows * (ring.bytes_per_row + 4 * config.prioritized)
        memory.check_fits("the replay", needed, memory.on_devices(parallel.size(axis_name)))
        if ring.rows > 2**30:
            raise UsageError(f"replay_size must be under {2**30} for each environment")
        return start(key, clock)

    @jax.jit
    def start(key: Array, clock: Clock) -> State:
        keys = Keys(training_seed(key, axis_name), jnp.int32(-1))
        weights = model.init(
            keys.key(Use.WEIGHTS), config.normalize_observations, config.initial_noise
        )
        data = first_data(env, keys, clock.progress)
        starts = keys.key(Use.START, numbers(config.num_envs, 1, axis_name)[0])
        actors = Actors.reset(envs, starts, data, ())
        replay = ring.empty(len(starts))
        if config.prioritized:
            replay = replay._replace(priorities=Priorities.empty(ring, len(starts)))
        target = jax.tree.map(jnp.copy, weights.params)
        learner = Learner(weights, target, optimizer.init(weights.params), jnp.int32(0))
        return State(learner, actors, replay, data, clock, keys.seed)

    @jax.jit
    def step(state: State) -> tuple[State, Metrics]:
        keys = Keys(state.seed, state.clock.iteration)
        data = env.refresh(keys.key(Use.REFRESH), state.clock.progress, state.env_data)
        weights, actors, replay, acting = collect(state, data, keys)
        learner = state.learner._replace(weights=weights)
        learner, replay, learning = learn(learner, replay, state.clock, keys)
        state = State(learner, actors, replay, data, state.clock.tick(), state.seed)
        return state, acting | learning

    def collect(state: State, data: PyTree, keys: Keys) -> tuple[QWeights, Actors, Replay, Metrics]:
        """Plays `num_steps` in each environment, writing them to replay as they come."""
        steps = numbers(config.num_envs, config.num_steps, axis_name)
        uniforms = uniform(keys.key(Use.ACTION), (len(steps), config.num_envs, 2))
        uniforms = parallel.part(uniforms, 1, axis_name)
        chances = uniforms, keys.key(Use.NOISE, steps[:, 0]), draw_luck(envs, keys, steps, data)
        epsilon = exploration(state.clock)

        def play(carry: tuple[QWeights, Actors, Replay], chance: PyTree) -> PyTree:
            (weights, actors, replay), (uniforms, noise_key, luck) = carry, chance
            observation, start = actors.observation, actors.start
            moments = observations.update_moments(
                space, weights.observation_moments, observation, axis_name
            )
            weights = weights._replace(observation_moments=moments)
            action = model.choose(weights, observation, epsilon, uniforms, noise_key)
            if (advice := observations.teacher_action(space, observation)) is not None:
                follows = (advice >= 0) & (1 - uniforms[:, 0] <= teacher_rate)
                action = jnp.where(follows, advice, action)
            actors, timestep = actors.step(envs, first_action + action, (), luck, data)
            if config.clip_rewards:
                timestep = timestep._replace(reward=jnp.clip(timestep.reward, -1, 1))
            replay = ring.add(replay, observation, start, action, timestep)
            scores = timestep._replace(observation=None, final_observation=None)
            return (weights, actors, replay), scores

        carry = state.learner.weights, state.actors, state.replay
        (weights, actors, replay), timesteps = jax.lax.scan(play, carry, chances)
        if config.prioritized:
            priorities = replay.priorities.admit(ring, replay, state.replay.head, config.num_steps)
            replay = replay._replace(priorities=priorities)
        metrics = episode_metrics(timesteps, env, axis_name) | {"epsilon": epsilon}
        return weights, actors, replay, metrics

    def learn(
        learner: Learner, replay: Replay, clock: Clock, keys: Keys
    ) -> tuple[Learner, Replay, Metrics]:
        """Makes `num_updates` gradient steps, or none until the replay is warm."""
        count = parallel.share(config.batch_size, "batch_size", axis_name)
        beta = 1 - (1 - config.priority_beta) * clock.remaining()
        rate = config.learning_rate * (clock.remaining() if config.anneal_learning_rate else 1.0)

        def update(index: Array, carry: PyTree) -> PyTree:
            learner, priorities, sums = carry
            number = index * parallel.size(axis_name) + parallel.index(axis_name)
            if config.prioritized:
                sample = priorities.sample(keys.key(Use.REPLAY, number), count, beta, axis_name)
            else:
                sample = ring.sample(replay, keys.key(Use.REPLAY, number), count)
            batch = ring.gather(replay, sample.env, sample.row, config.gamma)
            loss_keys = keys.key(Use.LOSS, _LOSS_KEYS * number + jnp.arange(_LOSS_KEYS))

            def objective(params: PyTree) -> tuple[Array, Fit]:
                online = learner.weights._replace(params=params)
                target = learner.weights._replace(params=learner.target)
                fit = loss(model, online, target, batch, loss_keys)
                return (sample.weight * fit.loss).mean(), fit

            grads, fit = jax.grad(objective, has_aux=True)(learner.weights.params)
            grads = parallel.mean(grads, axis_name)
            if config.prioritized:
                priorities = priorities.update(
                    sample, fit.td_error, config.priority_alpha, axis_name
                )
            real = (sample.weight > 0).astype(jnp.float32)
            terms = optax.tree.scale(real, fit), real, optax.tree.norm(ravel_pytree(grads)[0])
            return descend(learner, grads, rate), priorities, optax.tree.add(sums, terms)

        # A loop of no turns, unlike a `cond`, lets the priorities be updated in place.
        turns = jnp.where(replay.steps[0] >= warmup, config.num_updates, 0)
        sums = Fit(*jnp.zeros((3, count))), jnp.zeros(count), jnp.zeros(())
        learner, priorities, (fit, real, grad_norm) = jax.lax.fori_loop(
            0, turns, update, (learner, replay.priorities, sums)
        )
        fit, real = parallel.total(jax.tree.map(jnp.sum, (fit, real)), axis_name)
        metrics = {name: x / jnp.maximum(real, 1) for name, x in fit._asdict().items()}
        metrics["grad_norm"] = grad_norm / config.num_updates
        metrics["learning_rate"] = jnp.asarray(rate, jnp.float32)
        return learner, replay._replace(priorities=priorities), metrics

    def descend(learner: Learner, grads: PyTree, rate: Array | float) -> Learner:
        """A step of the optimiser, which the target network follows."""
        direction, opt_state = optimizer.update(grads, learner.optimizer)
        params = optax.tree.add_scale(learner.weights.params, -rate, direction)
        staleness = learner.staleness
        if config.target_period is None:
            gap = optax.tree.sub(params, learner.target)
            target = optax.tree.add_scale(learner.target, config.target_rate, gap)
        else:
            staleness = (staleness + 1) % config.target_period
            target = optax.tree.where(staleness == 0, params, learner.target)
        return Learner(learner.weights._replace(params=params), target, opt_state, staleness)

    def exploration(clock: Clock) -> Array:
        if config.noisy:
            return jnp.zeros(())
        done = jnp.minimum(clock.iteration * (config.steps_per_iteration / config.epsilon_steps), 1)
        return (1 - done) * config.epsilon_start + done * config.epsilon_end

    def policy(state: State) -> Policy:
        return Policy(state.learner.weights, trained)

    def with_policy(state: State, policy: Policy) -> State:
        target = jax.tree.map(jnp.copy, policy.weights.params)
        return state._replace(learner=state.learner._replace(weights=policy.weights, target=target))

    trained = behavior(risk)
    return Agent(init, step, policy, with_policy, config.steps_per_iteration)


def _discrete(space: spaces.Space, agent: str) -> spaces.Discrete:
    if isinstance(space, spaces.Discrete):
        return space
    kind = "continuous: " if isinstance(space, spaces.Box) else ""
    raise UsageError(
        f"{agent} compares the values of Discrete actions, but this environment's are "
        f"{kind}{spaces.describe(space)}; use ppo"
    )
