"""A policy: the weights that act, without the rest of the training state."""

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import distrax
import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float, PyTree

from jaxrl.core.behavior import Behavior
from jaxrl_envs import Env, UsageError, spaces
from jaxrl_envs.episodes import select
from jaxrl_envs.support.precision import in_32_bits


class _NotOffered(UsageError, AttributeError):
    """A method of another agent's policy."""


def describe_spaces(source: Env | Behavior) -> dict[str, str]:
    """What a policy depends on in an environment. The bounds of observations are no part of it."""
    return {
        "observations": spaces.describe(source.observation_space),
        "actions": spaces.describe(source.action_space, bounds=True),
    }


def check_fit(trained_on: dict[str, str], env: Env) -> None:
    """Refuses an environment with other spaces than a policy was `trained_on`."""
    for kind, found in describe_spaces(env).items():
        if found != trained_on[kind]:
            raise UsageError(
                f"the policy does not fit the environment: its {kind} are {trained_on[kind]}, "
                f"and the environment's are {found}"
            )


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Policy:
    """A pytree that can act. Its leaves are the network's weights and the normalisers.

    It takes the environment's raw observations, with a leading batch axis B, and brings its own
    preprocessing. It pickles, for other processes with the same Python and jaxrl; to keep one,
    use `jaxrl.save`. A subclass with more methods is a pytree too.

    Args:
        weights: any pytree of arrays.
        behavior: the code that uses them.

    Example:
        >>> policy = jaxrl.load("pretrained/world-model").policy
        >>> observation, memory = jnp.zeros((2, 8)), policy.initial_memory(2)
        >>> action, _ = policy.act(observation, memory)
        >>> bool((action == policy.distribution(observation, memory).mode()).all())
        True
        >>> policy.value(observation, memory).shape
        (2,)
    """

    weights: PyTree[Array]
    behavior: Behavior = dataclasses.field(metadata={"static": True}, repr=False)

    def __init_subclass__(cls) -> None:
        jax.tree_util.register_dataclass(cls, ["weights"], ["behavior"])

    @in_32_bits
    def initial_memory(self, batch_size: int) -> PyTree[Array]:
        """The memory of `batch_size` episodes that have not begun."""
        behavior = self.behavior
        memory = behavior.preprocess.initial_memory(batch_size), behavior.initial_memory(batch_size)
        if behavior.action_repeat == 1:
            return memory
        return *memory, spaces.zeros(behavior.action_space, batch_size), jnp.zeros(batch_size, int)

    @in_32_bits
    def act(
        self,
        observation: PyTree[ArrayLike],
        memory: PyTree[Array],
        *,
        start: Bool[ArrayLike, " B"] | None = None,
        key: Array | None = None,
    ) -> tuple[Array, PyTree[Array]]:
        """Returns a batch of actions, ready for the environment, and the next memory.

        The memory is cleared first where `start` is true. Actions are greedy without a `key`, and
        follow `distribution` with one. Call it at every step: a policy that repeats its actions
        keeps count in its memory.
        """
        frames, observation, inner, start = self.prepare(observation, memory, start)
        action, inner = self.behavior.act(self.weights, observation, inner, start, key)
        if (repeat := self.behavior.action_repeat) == 1:
            return action, (frames, inner)
        *held, wait = memory
        due = start | (wait == 0)
        frames, inner, action = select(due, [frames, inner, action], held)
        return action, (frames, inner, action, jnp.where(due, repeat, wait) - 1)

    def distribution(
        self,
        observation: PyTree[ArrayLike],
        memory: PyTree[Array] | None = None,
        *,
        start: Bool[ArrayLike, " B"] | None = None,
    ) -> distrax.Distribution:
        """The distribution of the environment's actions, with batch shape [B].

        The arguments are those of `act`; without a `memory`, episodes begin here. A Gaussian is
        the one from before clipping.
        """
        return self._ask(self.behavior.distribution, "distribution", observation, memory, start)

    def value(
        self,
        observation: PyTree[ArrayLike],
        memory: PyTree[Array] | None = None,
        *,
        start: Bool[ArrayLike, " B"] | None = None,
    ) -> Float[Array, " B"]:
        """The expected discounted return, in units of the rewards that it was trained on.

        The arguments are those of `distribution`.
        """
        return self._ask(self.behavior.value, "value", observation, memory, start)

    def prepare(
        self, observation: PyTree[ArrayLike], memory: PyTree[Array] | None, start: ArrayLike | None
    ) -> tuple[PyTree[Array], PyTree[Array], PyTree[Array], Bool[Array, " B"]]:
        """For a subclass's methods: checks and preprocesses the arguments of `act`.

        Returns the preprocessing's next memory, then the observation, memory and `start` that
        the functions of a `Behavior` take.
        """
        observation = spaces.map_space(_batch, self.behavior.observation_space, observation)
        size = len(jax.tree.leaves(observation)[0])
        start = jnp.zeros(size, bool) if start is None else jnp.asarray(start, bool)
        frames, inner, *_ = self.initial_memory(size) if memory is None else memory
        return *self.behavior.preprocess.apply(frames, observation, start), inner, start

    @in_32_bits
    def _ask(self, function: Callable[..., Any] | None, name: str, *arguments: Any) -> Any:
        if function is None:
            raise UsageError(f"this policy's agent gave it no {name}")
        return function(self.weights, *self.prepare(*arguments)[1:])

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            raise _NotOffered(f"this agent's {type(self).__name__} has no {name!r}")


def _batch(space: spaces.ArraySpace, x: ArrayLike) -> Array:
    x = jnp.asarray(x, spaces.dtype_of(space))
    if not x.ndim or x.shape[1:] != space.shape:
        raise UsageError(
            f"the policy takes a batch of observations, each of shape {space.shape}, "
            f"not an array of shape {x.shape}"
        )
    return x
