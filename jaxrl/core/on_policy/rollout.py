"""On-policy experience: playing, and valuing what was played."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PyTree

from jaxrl.core.agent import State
from jaxrl.core.collecting import Actors, Collector
from jaxrl.core.keys import Keys
from jaxrl.distributions.actions import ActionModel, Distribution
from jaxrl.networks.memories import Memory
from jaxrl.primitives import parallel
from jaxrl_envs.protocol import TimeStep
from jaxrl_envs.support import backend

_VALUE_BATCH, _VALUE_INPUTS = 4096, 2**20
"""The most observations that the critic sees at once, which bounds its memory. On an accelerator
it sees more, while they hold no more than the second many numbers."""


class Player(Protocol):
    """What `collect_rollout` needs of a model."""

    @property
    def actions(self) -> ActionModel: ...

    def step(
        self, weights: Any, memory: Memory, observation: Any, start: Bool[Array, " B"]
    ) -> tuple[Memory, Distribution, Float[Array, " B"]]: ...

    def remember(self, memory: Memory, action: Array) -> Memory:
        """The memory that `step` left, once `action` has been chosen."""


class Rollout(NamedTuple):
    """T steps of N environments, with what the actor and the critic made of them.

    Args:
        observation: [T, N, ...], preprocessed.
        start: [T, N], true at an episode's first step.
        sample: [T, N, D], the action as the actor's distribution has it.
        log_prob: [T, N], of that sample.
        value: [T, N], in the units of the rewards.
        next_value: [T, N], of the observation that the step led to, before any reset. It means
            nothing where the episode terminated.
        timestep: as in a `Trajectory`.
        memory: [T / window, N, ...], the network's before each window of steps.

    Example:
        See `collect_rollout`.
    """

    observation: PyTree[Array]
    start: Bool[Array, "T N"]
    sample: Array
    log_prob: Float[Array, "T N"]
    value: Float[Array, "T N"]
    next_value: Float[Array, "T N"]
    timestep: TimeStep
    memory: Memory


def collect_rollout(
    model: Player,
    weights: PyTree,
    collector: Collector,
    state: State,
    keys: Keys,
    num_steps: int,
    window: int = 1,
) -> tuple[Actors, Rollout]:
    """Plays on from `state.actors` with an actor-critic, and gives all that `gae` needs.

    The step loop is serial, so all that can be done in bulk stays out of it: random numbers
    come before it, and log-probabilities and a memoryless critic after.

    Args:
        model: an `ActorCriticModel`.
        weights: the model's.
        collector: the environments.
        state: for its `actors`, whose memory is the network's, and its `env_data`.
        keys: the iteration's.
        num_steps: T.
        window: a network's memory is recorded once in so many steps. It must divide T.

    Example:
        >>> from jaxrl import core, distributions, networks
        >>> env, keys = jaxrl.make_env("CartPole-v1"), core.Keys.for_init(jax.random.key(0))
        >>> actions = distributions.action_model(env.action_space, env.observation_space)
        >>> network = networks.ActorCritic(networks.MLP((8,)), networks.LSTM(3), 2, False, True)
        >>> model = core.ActorCriticModel(network, env.observation_space, actions)
        >>> def play(collector=core.Collector.of(env, num_envs=4)):
        ...     actors = collector.reset(keys, None, network.initial_memory(4))
        ...     state = core.State(None, actors, None, None, None, keys.seed)
        ...     weights = model.init(keys.key("weights"))
        ...     return core.collect_rollout(model, weights, collector, state, keys, 10, window=5)
        >>> actors, rollout = jax.eval_shape(play)
        >>> rollout.value.shape, rollout.memory["shared"][0].shape
        ((10, 4), (2, 4, 3))
    """
    actors, envs, data = state.actors, collector.envs, state.env_data
    env_noise = collector.env_noise(keys, num_steps, data)
    noise = model.actions.noise(keys.key("action"), num_steps, collector.num_envs)
    noise = parallel.part(noise, 1, collector.axis_name)
    is_last = jnp.arange(num_steps) == num_steps - 1
    recurrent = bool(jax.tree.leaves(actors.memory))

    def value_of(observation: PyTree, memory: Memory) -> Array:
        continuing = jnp.zeros(len(jax.tree.leaves(observation)[0]), bool)
        return model.step(weights, memory, observation, continuing)[2]

    def step(actors: Actors, inputs: tuple[Array, PyTree, Array]) -> tuple[Actors, Any]:
        noise, env_noise, is_last = inputs
        observation, start = actors.observation, actors.start
        memory, distribution, value = model.step(weights, actors.memory, observation, start)
        sample = model.actions.sample(distribution, noise)
        action = model.actions.to_action(sample)
        memory = model.remember(memory, action)
        actors, timestep = actors.step(envs, action, memory, env_noise, data)
        values = None
        if recurrent:  # The critic needs this step's memory, which is not kept.
            wanted, final = is_last | timestep.truncated.any(), timestep.final_observation
            values = (
                value,
                backend.skip_unless(wanted, value_of, final, memory),
            )
        return actors, (observation, start, distribution, sample, timestep, values)

    def play_window(actors: Actors, inputs: PyTree) -> tuple[Actors, Any]:
        after, steps = jax.lax.scan(step, actors, inputs)
        return after, (actors.memory, steps)

    length = window if recurrent else num_steps
    inputs = jax.tree.map(
        lambda x: x.reshape(num_steps // length, length, *x.shape[1:]), (noise, env_noise, is_last)
    )
    actors, (memory, steps) = jax.lax.scan(play_window, actors, inputs)
    steps = jax.tree.map(lambda x: x.reshape(num_steps, *x.shape[2:]), steps)
    observation, start, distribution, sample, timestep, values = steps

    # Elsewhere a step leads to the next step's observation, whose value is known.
    cut = timestep.truncated | is_last[:, None]
    if recurrent:
        value, final_value = values
    else:
        critic, final = lambda x: value_of(x, memory), timestep.final_observation
        most = max(_VALUE_INPUTS // sum(x[0, 0].size for x in jax.tree.leaves(final)), _VALUE_BATCH)
        value, final_value = backend.by_platform(
            cpu=lambda: (
                _everywhere(critic, observation, _VALUE_BATCH),
                _only_where(cut, critic, final),
            ),
            default=lambda: tuple(_everywhere(critic, x, most) for x in (observation, final)),
        )
    next_value = jnp.where(cut, final_value, jnp.roll(value, -1, axis=0))
    log_prob = distribution.log_prob(sample)
    return actors, Rollout(
        observation, start, sample, log_prob, value, next_value, timestep, memory
    )


def _everywhere(
    value_of: Callable[[PyTree], Array], observations: PyTree[Array], most: int
) -> Float[Array, "T N"]:
    """The values of all `observations`, as many time steps at once as hold `most` of them."""
    steps, envs = jax.tree.leaves(observations)[0].shape[:2]
    together = max(k for k in range(1, max(most // envs, 1) + 1) if steps % k == 0)
    batches = jax.tree.map(lambda x: x.reshape(-1, together * envs, *x.shape[2:]), observations)
    return jax.lax.map(value_of, batches).reshape(steps, envs)


def _only_where(
    wanted: Bool[Array, "T N"], value_of: Callable[[PyTree], Array], observations: PyTree[Array]
) -> Float[Array, "T N"]:
    """The values of a few `observations`: each pass takes the first left in each environment."""
    steps, envs = (jnp.arange(n) for n in wanted.shape)

    def take_first(loop: tuple[Array, Array]) -> tuple[Array, Array]:
        wanted, values = loop
        first = wanted.argmax(axis=0)
        found = value_of(jax.tree.map(lambda x: x[first, envs], observations))
        taken = wanted & (steps[:, None] == first)
        return wanted & ~taken, jnp.where(taken, found, values)

    loop = wanted, jnp.zeros(wanted.shape, jnp.float32)
    return jax.lax.while_loop(lambda loop: loop[0].any(), take_first, loop)[1]
