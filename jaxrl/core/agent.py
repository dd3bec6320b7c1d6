"""What every agent is: pure functions over one state."""

import numbers
from collections.abc import Callable
from typing import NamedTuple, Protocol

import jax.numpy as jnp
from jax.core import Tracer
from jax.typing import ArrayLike
from jaxtyping import Array, Float, Int, PyTree, UInt32

from jaxrl.core.metrics import Metrics
from jaxrl.core.policy import Policy
from jaxrl_envs import UsageError

_MAX_ITERATIONS = 2**31 - 1


class Clock(NamedTuple):
    """Counts iterations, for schedules. Step counts outgrow int32, so the host derives them.

    Args:
        iteration: how many are done.
        horizon: how many the run has. Extending a run moves it.

    Example:
        >>> clock = jaxrl.core.Clock.start(4).tick()
        >>> float(clock.progress), float(clock.remaining())
        (0.25, 0.75)
    """

    iteration: Int[Array, ""]
    horizon: Int[Array, ""]

    @classmethod
    def start(cls, horizon: int) -> "Clock":
        """Before the first of `horizon` iterations."""
        return cls(jnp.int32(0), jnp.int32(horizon))

    def tick(self) -> "Clock":
        """One iteration later."""
        return self._replace(iteration=self.iteration + 1)

    def remaining(self, fraction: ArrayLike = 0.0) -> Float[Array, "..."]:
        """The share of the run that is left, `fraction` of the way through this iteration.

        The integers are subtracted first, so it stays above 0 to the end of the longest run.
        """
        left = jnp.asarray(self.horizon - self.iteration, jnp.float32)
        return jnp.maximum(left - fraction, 0) / self.horizon

    @property
    def progress(self) -> Float[Array, "..."]:
        """The share of the run that is done."""
        return 1 - self.remaining()


class State(NamedTuple):
    """All that changes in training, so that saving it is an exact resume.

    Over several devices, `actors` and `replay` are split along their first axis, which counts
    environments. The other parts are the same on every device. Checkpoints name each array by its
    path here.

    Args:
        learner: parameters, optimiser and normalisers: all that a policy is made from.
        actors: environment states, observations and memories, usually as `Actors`.
        replay: any pytree, or None.
        env_data: what the environment's instances share.
        clock: the iteration, and how many there will be.
        seed: [2], which with the clock fixes every random draw.

    Example:
        >>> agent = jaxrl.ppo(jaxrl.make_env("CartPole-v1"))
        >>> state = jax.eval_shape(lambda key: agent.init(key, 100_000), jax.random.key(0))
        >>> state.actors.observation.shape
        (16, 4)
    """

    learner: PyTree
    actors: PyTree
    replay: PyTree
    env_data: PyTree
    clock: Clock
    seed: UInt32[Array, " 2"]


class Init(Protocol):
    def __call__(self, key: Array, total_steps: int) -> State: ...


class Agent(NamedTuple):
    """A learning algorithm bound to an environment, as pure functions. See `core.make_agent`.

    Args:
        init: `(key, total_steps) -> state`. Schedules run over `total_steps`, a Python number.
        step: `state -> (state, metrics)`. One iteration: collect, then learn.
        policy: `state -> Policy`: the part of a state that can act.
        with_policy: `(state, policy) -> state`, with another policy's weights to train on from.
        steps_per_iteration: environment steps, summed over environments and devices.

    Example:
        >>> agent = jaxrl.ppo(jaxrl.make_env("CartPole-v1"), jaxrl.PPOConfig(num_steps=8))
        >>> state, metrics = agent.step(agent.init(jax.random.key(0), total_steps=1000))
        >>> int(state.clock.iteration), int(state.clock.horizon), agent.steps_per_iteration
        (1, 8, 128)
    """

    init: Init
    step: Callable[[State], tuple[State, Metrics]]
    policy: Callable[[State], Policy]
    with_policy: Callable[[State, Policy], State]
    steps_per_iteration: int


def num_iterations(total_steps: int, steps_per_iteration: int) -> int:
    """`total_steps` rounded up to whole iterations."""
    if isinstance(total_steps, Tracer):
        raise UsageError("total_steps cannot be traced; close over it or make it static")
    if not isinstance(total_steps, numbers.Real) or not total_steps >= 1 or total_steps % 1 != 0:
        raise UsageError(f"total_steps must be a positive whole number, not {total_steps!r}")
    iterations = -(-int(total_steps) // steps_per_iteration)
    if iterations > _MAX_ITERATIONS:
        most = _MAX_ITERATIONS * steps_per_iteration
        raise UsageError(f"total_steps must be at most {most} (2^31 - 1 iterations)")
    return iterations
