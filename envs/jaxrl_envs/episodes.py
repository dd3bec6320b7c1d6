"""Bookkeeping that device and host environments share: scores and blow-ups."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PyTree

from jaxrl_envs.protocol import TimeStep

LIMIT = 1e15
"""Larger values count as a blow-up: sums of their squares would overflow float32."""

_PASSES = 16
"""In which `redo` gets through a whole batch."""


class Score(NamedTuple):
    """The running episode of each environment."""

    total: Float[Array, " N"]
    """NaN if the episode began with a blow-up. Its first step then counts as one."""
    length: Int[Array, " N"]

    @classmethod
    def start(cls, observation: PyTree[Array]) -> "Score":
        zeros = jnp.zeros(len(jax.tree.leaves(observation)[0]), jnp.float32)
        return cls(jnp.where(blown_up(observation, zeros), jnp.nan, zeros), zeros.astype(jnp.int32))


def blown_up(observation: PyTree, reward: Float[Array, " N"]) -> Bool[Array, " N"]:
    """Which environments returned NaN, infinity or more than `LIMIT`. Takes NumPy arrays too."""
    sound = abs(reward) < LIMIT
    for x in jax.tree.leaves(observation):
        if jnp.issubdtype(x.dtype, jnp.floating):
            sound &= (abs(x.astype("float32")) < LIMIT).all(axis=tuple(range(1, x.ndim)))
    return ~sound


def scrub(tree: PyTree[Array]) -> PyTree[Array]:
    """Replaces blown-up values with zeros."""

    def clean(x: Array) -> Array:
        if not jnp.issubdtype(x.dtype, jnp.floating):
            return x
        return jnp.where(abs(x.astype(jnp.float32)) < LIMIT, x, 0)

    return jax.tree.map(clean, tree)


def select(mask: Bool[Array, " N"], if_true: PyTree, if_false: PyTree) -> PyTree:
    """`jnp.where` over the leading axis of every leaf."""
    return jax.tree.map(
        lambda x, y: jnp.where(jnp.expand_dims(mask, range(1, x.ndim)), x, y), if_true, if_false
    )


def redo(
    wanted: Bool[Array, " N"], compute: Callable[[PyTree], PyTree], inputs: PyTree, results: PyTree
) -> PyTree:
    """`select(wanted, compute(inputs), results)`, for a costly `compute` that few items want.

    It loops until none is left, which suits only a CPU.
    """
    size = len(wanted)

    def take_some(loop: tuple[Array, PyTree]) -> tuple[Array, PyTree]:
        (some,) = jnp.nonzero(loop[0], size=-(-size // _PASSES), fill_value=size)
        new = compute(jax.tree.map(lambda x: x[jnp.minimum(some, size - 1)], inputs))
        return jax.tree.map(lambda x, y: x.at[some].set(y, mode="drop"), loop, (False, new))

    return jax.lax.while_loop(lambda loop: loop[0].any(), take_some, (wanted, results))[1]


def record(
    score: Score,
    observation: PyTree[Array],
    final_observation: PyTree[Array],
    reward: Float[Array, " N"],
    terminated: Bool[Array, " N"],
    truncated: Bool[Array, " N"],
    diverged: Bool[Array, " N"],
    steps: Int[Array, " N"] | int = 1,
    measures: dict[str, Array] | None = None,
) -> tuple[Score, TimeStep]:
    """Scores a raw step and makes it safe to learn from."""
    reward = jnp.where(diverged, 0, reward)
    timestep = TimeStep(
        observation=scrub(observation),
        final_observation=scrub(final_observation),
        reward=reward,
        terminated=terminated | diverged,
        truncated=truncated,
        diverged=diverged,
        episode_return=jnp.where(jnp.isnan(score.total), 0, score.total) + reward,
        episode_length=score.length + steps,
        measures=scrub(measures or {}),
    )
    running = Score(timestep.episode_return, timestep.episode_length)
    return select(timestep.done, Score.start(observation), running), timestep
