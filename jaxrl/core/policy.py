"""A policy: the weights that act, without the rest of the training state."""

import dataclasses
from functools import partial

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float, PyTree

from jaxrl.agents.q_learning.risk import Risk
from jaxrl.core.behavior import Behavior, Dream
from jaxrl_envs import Env, UsageError, spaces
from jaxrl_envs.episodes import select
from jaxrl_envs.support.errors import positive_integer

HORIZON, CANDIDATES = 16, 8
"""How far and how widely a planner looks by default."""

MAX_IMAGINED = 4096
"""The most steps of a future, and the most candidates."""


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
    """A pytree that can act. Its leaves are the network's weights and the normalisers."""

    weights: PyTree[Array]
    behavior: Behavior = dataclasses.field(metadata={"static": True}, repr=False)

    def initial_memory(self, batch_size: int) -> PyTree[Array]:
        """The memory of `batch_size` episodes that have not begun."""
        behavior = self.behavior
        memory = behavior.preprocess.initial_memory(batch_size), behavior.initial_memory(batch_size)
        if behavior.action_repeat == 1:
            return memory
        return *memory, spaces.zeros(behavior.action_space, batch_size), jnp.zeros(batch_size, int)

    def act(
        self,
        observation: PyTree[ArrayLike],
        memory: PyTree[Array],
        *,
        start: Bool[ArrayLike, " B"] | None = None,
        key: Array | None = None,
    ) -> tuple[Array, PyTree[Array]]:
        """Returns a batch of actions, ready for the environment, and the next memory.

        `observation` is the environment's own, with a leading batch axis. The memory is cleared
        first where `start` is true. Actions are greedy without a `key`. With one, PPO samples them,
        and DQN and IQN take a random action with probability `eval_epsilon`.

        Call it at every step: a policy that repeats its actions keeps count in its memory.
        """
        frames, observation, start = self._preprocess(observation, memory[0], start)
        action, inner = self.behavior.act(self.weights, observation, memory[1], start, key)
        if (repeat := self.behavior.action_repeat) == 1:
            return action, (frames, inner)
        *held, wait = memory
        due = start | (wait == 0)
        frames, inner, action = select(due, [frames, inner, action], held)
        return action, (frames, inner, action, jnp.where(due, repeat, wait) - 1)

    def quantiles(
        self,
        observation: PyTree[ArrayLike],
        memory: PyTree[Array],
        taus: Float[ArrayLike, " K"],
        *,
        start: Bool[ArrayLike, " B"] | None = None,
    ) -> Float[Array, "B K A"]:
        """An IQN policy's quantiles of each action's return, at the levels `taus` in [0, 1].

        The other arguments are those of `act`. Illegal actions get NaN.
        """
        if self.behavior.quantiles is None:
            raise UsageError("only an iqn policy knows the quantiles of its returns")
        _, observation, _ = self._preprocess(observation, memory[0], start)
        taus = jnp.ravel(jnp.asarray(taus, jnp.float32))
        return self.behavior.quantiles(self.weights, observation, taus)

    def with_risk(self, risk: str) -> "Policy":
        """An IQN policy that acts by `"neutral"`, `"cvar:0.25"`, `"wang:-0.75"` or `"cpw:0.71"`."""
        if self.behavior.with_risk is None:
            raise UsageError("only an iqn policy knows the risks of its actions")
        return Policy(self.weights, self.behavior.with_risk(Risk.parse(risk)))

    def imagine(
        self,
        observation: PyTree[ArrayLike],
        memory: PyTree[Array],
        steps: int,
        *,
        start: Bool[ArrayLike, " B"] | None = None,
        actions: ArrayLike | None = None,
        key: Array | None = None,
    ) -> Dream:
        """What a world model expects in the next `steps`, from the arguments of `act`.

        It takes the given `actions`, which lead with axes of steps and of the batch, or else its
        own: greedy without a `key`. An imagined step lasts as long as an action does.
        """
        if self.behavior.imagine is None:
            raise UsageError("only a world model can imagine")
        steps = positive_integer(steps, "steps", MAX_IMAGINED)
        _, observation, start = self._preprocess(observation, memory[0], start)
        if actions is not None:
            like = spaces.zeros(self.behavior.action_space, steps, len(start))
            if (actions := jnp.asarray(actions, like.dtype)).shape != like.shape:
                raise UsageError(f"actions must have shape {like.shape}, not {actions.shape}")
        return self.behavior.imagine(
            self.weights, observation, memory[1], start, steps, actions, key
        )

    def with_planning(self, horizon: int = HORIZON, candidates: int = CANDIDATES) -> "Policy":
        """A world-model policy that imagines `candidates` futures before each of its actions."""
        if (plan := self.behavior.plan) is None:
            raise UsageError("only a world model can plan")
        horizon = positive_integer(horizon, "horizon", MAX_IMAGINED)
        candidates = positive_integer(candidates, "candidates", MAX_IMAGINED)
        planning = dataclasses.replace(
            self.behavior,
            act=partial(plan, horizon, candidates),
            recipe=(self.behavior.recipe, horizon, candidates),
            evaluation_needs_key=True,
        )
        return Policy(self.weights, planning)

    def _preprocess(
        self, observation: PyTree[ArrayLike], frames: PyTree[Array], start: ArrayLike | None
    ) -> tuple[PyTree[Array], PyTree[Array], Array]:
        observation = spaces.map_space(_batch, self.behavior.observation_space, observation)
        size = len(jax.tree.leaves(observation)[0])
        start = jnp.zeros(size, bool) if start is None else jnp.asarray(start, bool)
        return *self.behavior.preprocess.apply(frames, observation, start), start


def _batch(space: spaces.ArraySpace, x: ArrayLike) -> Array:
    x = jnp.asarray(x, spaces.dtype_of(space))
    if not x.ndim or x.shape[1:] != space.shape:
        raise UsageError(
            f"the policy takes a batch of observations, each of shape {space.shape}, "
            f"not an array of shape {x.shape}"
        )
    return x
