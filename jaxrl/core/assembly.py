"""Making an `Agent` from the two functions that are its own."""

from collections.abc import Callable
from typing import Any

import jax
from jaxtyping import Array, PyTree

from jaxrl.core.agent import Agent, Clock, State, num_iterations
from jaxrl.core.keys import Keys
from jaxrl.core.metrics import Metrics
from jaxrl.core.policy import Policy
from jaxrl_envs import Env, UsageError, optional
from jaxrl_envs.support.precision import in_32_bits


def _replace_weights(learner: Any, weights: PyTree) -> PyTree:
    return learner._replace(weights=weights)


def make_agent(
    env: Env,
    start: Callable[[Keys, PyTree], tuple[PyTree, PyTree, PyTree]],
    iterate: Callable[[State, Keys], tuple[State, Metrics]],
    policy: Callable[[Any], Policy],
    steps_per_iteration: int,
    axis_name: str | None = None,
    with_weights: Callable[[Any, PyTree], PyTree] = _replace_weights,
) -> Agent:
    """An agent that keeps the clock, the seed and the environment's shared data for you.

    Args:
        env: from `make_env`.
        start: `(keys, env_data) -> (learner, actors, replay)`, the first parts of a `State`.
        iterate: `(state, keys) -> (state, metrics)`: collect, then learn. The metrics are scalars,
            and include `episode_metrics`. The clock ticks after it.
        policy: `learner -> Policy`.
        steps_per_iteration: environment steps, over all environments and devices.
        axis_name: of the `pmap` or `shard_map(check_vma=False)` that shares the environments.
        with_weights: `(learner, weights) -> learner`, to train on from another policy's weights.
            By default it replaces the field `weights` of a NamedTuple.

    Example:
        An agent that only ever pushes left:

        >>> import distrax
        >>> from jaxrl import core
        >>> env = jaxrl.make_env("CartPole-v1")
        >>> collector = core.Collector.of(env, num_envs=2)
        >>> left = core.Behavior.memoryless(env, lambda w, x: distrax.Greedy(x[:, :1]))
        >>> def iterate(state, keys):
        ...     act = lambda actors, noise: (jnp.zeros(2, int), (), None)
        ...     actors, trajectory = collector.collect(state, keys, act, num_steps=32)
        ...     return state._replace(actors=actors), core.episode_metrics(trajectory.timestep, env)
        >>> start = lambda keys, data: (None, collector.reset(keys, data), None)
        >>> agent = core.make_agent(env, start, iterate, lambda w: jaxrl.Policy(w, left), 64)
        >>> state, metrics = agent.step(agent.init(jax.random.key(0), 64))
        >>> bool(metrics["episode_length"] < 12)
        True
    """
    check_env(env, axis_name)

    def init(key: Array, total_steps: int) -> State:
        return first_state(key, Clock.start(num_iterations(total_steps, steps_per_iteration)))

    @jax.jit
    @in_32_bits
    def first_state(key: Array, clock: Clock) -> State:
        keys = Keys.for_init(key, axis_name)
        data = first_data(env, keys, clock.progress)
        return State(*start(keys, data), data, clock, keys.seed)

    @jax.jit
    @in_32_bits
    def step(state: State) -> tuple[State, Metrics]:
        keys, clock = Keys(state.seed, state.clock.iteration), state.clock
        data = optional.method(env, "refresh")(keys.key("refresh"), clock.progress, state.env_data)
        state, metrics = iterate(state._replace(env_data=data), keys)
        return state._replace(clock=clock.tick()), metrics

    def with_policy(state: State, policy: Policy) -> State:
        return state._replace(learner=with_weights(state.learner, policy.weights))

    return Agent(init, step, lambda state: policy(state.learner), with_policy, steps_per_iteration)


def first_data(env: Env, keys: Keys, progress: Array) -> PyTree:
    """What the environment's instances share, ready for their first episodes."""
    data = optional.method(env, "make_data")(keys.key("data"))
    return optional.method(env, "refresh")(keys.key("refresh"), progress, data)


def check_env(env: Env, axis_name: str | None) -> None:
    """Refuses what no agent can be built for."""
    if not isinstance(env, Env):
        raise UsageError(f"env must come from jaxrl.make_env, not be a {type(env).__name__}")
    if env.on_host and axis_name is not None:
        raise UsageError("an environment on the host cannot be shared among devices")
