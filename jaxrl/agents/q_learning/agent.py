"""The loop that DQN and IQN share: act, remember, and learn from replay."""

import dataclasses

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, PyTree

from jaxrl.agents.q_learning.config import OffPolicyConfig
from jaxrl.agents.q_learning.model import QModel, QWeights
from jaxrl.agents.q_learning.risk import Risk
from jaxrl.agents.q_learning.trainer import Loss, QTrainer
from jaxrl.core import observations
from jaxrl.core.actors import Actors, draw_luck, first_data, numbers
from jaxrl.core.agent import Agent, Clock, State, check_parts, num_iterations
from jaxrl.core.behavior import Behavior
from jaxrl.core.keys import Keys, Use
from jaxrl.core.metrics import Metrics, episode_metrics
from jaxrl.core.policy import Policy
from jaxrl.distributions.actions import action_model
from jaxrl.networks.q_network import QNetwork
from jaxrl.networks.torsos import ConvMLP
from jaxrl.primitives import memory, parallel
from jaxrl.primitives.random import uniform
from jaxrl.replay.priorities import Priorities
from jaxrl.replay.ring import Replay, Ring
from jaxrl_envs import Env, UsageError, spaces, wrappers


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
    trainer = QTrainer(config, model, ring, loss, axis_name)

    def behavior(risk: Risk) -> Behavior:
        judge = dataclasses.replace(model, risk=risk)
        greedy = isinstance(config.eval_epsilon, float) and config.eval_epsilon == 0
        return Behavior(
            env.observation_space,
            env.action_space,
            recipe=(network, config.recipe("eval_epsilon"), num_levels, risk),
            preprocess=preprocess,
            initial_memory=lambda size: (),
            act=judge.act,
            evaluation_needs_key=not greedy,
            action_values=judge.action_values,
            quantiles=judge.quantiles if num_levels else None,
            with_risk=behavior if num_levels else None,
        )

    def init(key: Array, total_steps: int) -> State:
        clock = Clock.start(num_iterations(total_steps, config.steps_per_iteration))
        _check_size(ring, config, axis_name)
        return start(key, clock)

    @jax.jit
    def start(key: Array, clock: Clock) -> State:
        keys = Keys.for_init(key, axis_name)
        weights = model.init(
            keys.key(Use.WEIGHTS), config.normalize_observations, config.initial_noise
        )
        data = first_data(env, keys, clock.progress)
        starts = keys.key(Use.START, numbers(config.num_envs, 1, axis_name)[0])
        actors = Actors.reset(envs, starts, data, ())
        replay = ring.empty(len(starts))
        if config.prioritized:
            replay = replay._replace(priorities=Priorities.empty(ring, len(starts)))
        return State(trainer.init(weights), actors, replay, data, clock, keys.seed)

    @jax.jit
    def step(state: State) -> tuple[State, Metrics]:
        keys = Keys(state.seed, state.clock.iteration)
        data = env.refresh(keys.key(Use.REFRESH), state.clock.progress, state.env_data)
        weights, actors, replay, acting = collect(state, data, keys)
        learner = state.learner._replace(weights=weights)
        learner, replay, learning = trainer.learn(learner, replay, state.clock, keys)
        state = State(learner, actors, replay, data, state.clock.tick(), state.seed)
        return state, acting | learning

    def collect(state: State, data: PyTree, keys: Keys) -> tuple[QWeights, Actors, Replay, Metrics]:
        """Plays `num_steps` in each environment, writing them to replay as they come."""
        steps = numbers(config.num_envs, config.num_steps, axis_name)
        uniforms = uniform(keys.key(Use.ACTION), (len(steps), config.num_envs, 2))
        uniforms = parallel.part(uniforms, 1, axis_name)
        chances = uniforms, keys.key(Use.NOISE, steps[:, 0]), draw_luck(envs, keys, steps, data)
        epsilon = _epsilon(config, state.clock)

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

    def policy(state: State) -> Policy:
        return Policy(state.learner.weights, trained)

    def with_policy(state: State, policy: Policy) -> State:
        target = jax.tree.map(jnp.copy, policy.weights.params)
        return state._replace(learner=state.learner._replace(weights=policy.weights, target=target))

    trained = behavior(risk)
    return Agent(init, step, policy, with_policy, config.steps_per_iteration)


def _epsilon(config: OffPolicyConfig, clock: Clock) -> Array:
    """The chance of a random action in this iteration."""
    if config.noisy:
        return jnp.zeros(())
    done = jnp.minimum(clock.iteration * (config.steps_per_iteration / config.epsilon_steps), 1)
    return (1 - done) * config.epsilon_start + done * config.epsilon_end


def _check_size(ring: Ring, config: OffPolicyConfig, axis_name: str | None) -> None:
    """Refuses a replay that is too large for the devices' memory, or to be indexed."""
    needed = config.num_envs * ring.rows * (ring.bytes_per_row + 4 * config.prioritized)
    memory.check_fits("the replay", needed, memory.on_devices(parallel.size(axis_name)))
    if ring.rows > 2**30:
        raise UsageError(f"replay_size must be under {2**30} for each environment")


def _discrete(space: spaces.Space, agent: str) -> spaces.Discrete:
    if isinstance(space, spaces.Discrete):
        return space
    kind = "continuous: " if isinstance(space, spaces.Box) else ""
    raise UsageError(
        f"{agent} compares the values of Discrete actions, but this environment's are "
        f"{kind}{spaces.describe(space)}; use ppo"
    )
