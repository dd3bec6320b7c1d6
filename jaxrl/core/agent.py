"""What every agent is: pure functions over one state."""

import numbers
from collections.abc import Callable
from typing import NamedTuple, Protocol

import flax.linen as nn
import jax.numpy as jnp
from jax.core import Tracer
from jax.typing import ArrayLike
from jaxtyping import Array, Float, Int, PyTree, UInt32

from jaxrl.core.metrics import Metrics
from jaxrl.core.policy import Policy
from jaxrl_envs import Env, UsageError

_MAX_ITERATIONS = 2**31 - 1


class Clock(NamedTuple):
    """Counts iterations. Step counts outgrow int32, so the host derives them."""

    iteration: Int[Array, ""]
    horizon: Int[Array, ""]

    @classmethod
    def start(cls, horizon: int) -> "Clock":
        return cls(jnp.int32(0), jnp.int32(horizon))

    def tick(self) -> "Clock":
        return self._replace(iteration=self.iteration + 1)

    def remaining(self, fraction: ArrayLike = 0.0) -> Float[Array, "..."]:
        """The share of the run that is left, `fraction` of the way through this iteration.

        The integers are subtracted first, so it stays above 0 to the end of the longest run.
        """
        left = jnp.asarray(self.horizon - self.iteration, jnp.float32)
        return jnp.maximum(left - fraction, 0) / self.horizon

    @property
    def progress(self) -> Float[Array, "..."]:
        return 1 - self.remaining()


class State(NamedTuple):
    """All that changes in training, so that saving it is an exact resume.

    Over several devices, `actors` and `replay` are split along their first axis, which counts
    environments. The other parts are the same on every device.
    """

    learner: PyTree
    """Parameters, optimiser and normalisers."""
    actors: PyTree
    """Environment states, observations and memories."""
    replay: PyTree
    env_data: PyTree
    """What the environment's instances share."""
    clock: Clock
    seed: UInt32[Array, " 2"]
    """With the clock, it fixes every random draw."""


class Init(Protocol):
    def __call__(self, key: Array, total_steps: int) -> State: ...


class Agent(NamedTuple):
    """A learning algorithm bound to an environment, as pure functions."""

    init: Init
    """`(key, total_steps) -> state`. Schedules run over `total_steps`, a Python number."""
    step: Callable[[State], tuple[State, Metrics]]
    """One iteration: collect, then learn."""
    policy: Callable[[State], Policy]
    """The part of a state that can act."""
    with_policy: Callable[[State, Policy], State]
    """The state with another policy's weights, to train on from there."""
    steps_per_iteration: int
    """Environment steps, summed over environments and devices."""


def check_parts(env: Env, network: nn.Module | None, axis_name: str | None) -> None:
    """Refuses what no agent can be built from."""
    if not isinstance(env, Env):
        raise UsageError(f"env must come from jaxrl.make_env, not be a {type(env).__name__}")
    if not isinstance(network, nn.Module | None):
        raise UsageError(f"network must be a flax.linen.Module, not a {type(network).__name__}")
    if env.on_host and axis_name is not None:
        raise UsageError("an environment on the host cannot be shared among devices")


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
