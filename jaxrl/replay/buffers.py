"""Buffers for any pytree of transitions: a ring of rows for each environment."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Float, Int, PyTree

from jaxrl.primitives import checks, random
from jaxrl.replay import priorities
from jaxrl.replay.ring import Sample
from jaxrl_envs import UsageError
from jaxrl_envs.support.errors import positive_integer


class BufferState(NamedTuple):
    """What a buffer holds for N environments.

    Attributes:
        data: the transitions, with leaves [N, size, ...].
        head: [N], the row that is written next.
        filled: [N], how many rows hold a transition.
        priorities: those of a `Prioritized` buffer, and otherwise None.

    Example:
        >>> state = jaxrl.replay.Uniform(100).init({"action": jnp.zeros(3)}, num_envs=4)
        >>> state.data["action"].shape, state.filled.tolist()
        ((4, 100, 3), [0, 0, 0, 0])
    """

    data: PyTree[Array]
    head: Int[Array, " N"]
    filled: Int[Array, " N"]
    priorities: Any = None


class PrioritizedBatch(NamedTuple):
    """What `Prioritized.sample` draws.

    Attributes:
        transitions: with leaves [B, ...].
        indices: [B], which name the transitions to `Prioritized.update`.
        weights: [B], by which to multiply their losses. The largest is 1; an empty buffer's are 0.

    Example:
        >>> buffer = jaxrl.replay.Prioritized(8)
        >>> state = buffer.add(buffer.init(0.0, num_envs=1), jnp.array([[5.0], [7.0]]))
        >>> transitions, indices, weights = buffer.sample(state, jax.random.key(0), 2)
        >>> print(transitions, indices, weights)
        [5. 7.] [0 1] [1. 1.]
    """

    transitions: PyTree[Array]
    indices: Int[Array, " B"]
    weights: Float[Array, " B"]


@dataclasses.dataclass(frozen=True)
class _Buffer:
    """The storage that all share. They differ in how they draw."""

    size: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", positive_integer(self.size, "a buffer's size", 2**30))

    def init(self, example: PyTree, num_envs: int) -> BufferState:
        """An empty buffer.

        Args:
            example: one transition, with no batch axes. Only its shapes and dtypes count.
            num_envs: N, the environments on this device.

        Returns:
            The state.
        """
        num_envs = positive_integer(num_envs, "num_envs", (2**31 - 1) // self.size)
        like = jax.eval_shape(lambda x: x, example)
        data = jax.tree.map(lambda x: jnp.zeros((num_envs, self.size, *x.shape), x.dtype), like)
        if not jax.tree.leaves(data):
            raise UsageError(f"a buffer's example must hold an array, unlike {example!r}")
        return BufferState(data, jnp.zeros(num_envs, jnp.int32), jnp.zeros(num_envs, jnp.int32))

    def add(self, state: BufferState, steps: PyTree) -> BufferState:
        """Writes T steps of every environment over the oldest.

        Args:
            state: the buffer.
            steps: like the example, with leaves [T, N, ...]. Nothing is cast or broadcast.

        Returns:
            The new state.
        """
        steps = jax.tree.map(jnp.asarray, steps)
        length = _check_steps(state, steps)
        rows = self._next_rows(state, length)

        def write(column: Array, new: Array) -> Array:
            new = new[length - len(rows) :].swapaxes(0, 1)
            return column.at[:, rows].set(new, unique_indices=True, mode="promise_in_bounds")

        return state._replace(
            data=jax.tree.map(write, state.data, steps),
            head=(state.head + length) % self.size,
            filled=jnp.minimum(state.filled + length, self.size),
        )

    def count(self, state: BufferState) -> Int[Array, ""]:
        """How many transitions `state` holds, over all of its environments."""
        return state.filled.sum()

    def _next_rows(self, state: BufferState, length: int) -> Int[Array, " T"]:
        """Where so many steps go. Of more than fit, only the newest are kept."""
        return (state.head[0] + jnp.arange(max(length - self.size, 0), length)) % self.size

    def _draw(self, state: BufferState, key: Array, count: int, length: int) -> tuple[Array, Array]:
        """The environments and the first rows of `count` windows, all equally likely."""
        bits = random.bits(key, (2, positive_integer(count, "batch_size")))
        head, filled = state.head[0], state.filled[0]
        offset = bits[1] % jnp.maximum(filled - length + 1, 1).astype(bits.dtype)
        env = (bits[0] % len(state.head)).astype(jnp.int32)
        return env, (head - filled + offset.astype(jnp.int32)) % self.size


@dataclasses.dataclass(frozen=True)
class Uniform(_Buffer):
    """Draws transitions uniformly, with replacement.

    Args:
        size: the rows that it keeps for each environment.

    Example:
        >>> buffer = jaxrl.replay.Uniform(size=1000)
        >>> state = buffer.init({"action": jnp.zeros(2), "done": False}, num_envs=4)
        >>> steps = {"action": jnp.full((10, 4, 2), 0.7), "done": jnp.zeros((10, 4), bool)}
        >>> state = buffer.add(state, steps)
        >>> int(buffer.count(state))
        40
        >>> print(buffer.sample(state, jax.random.key(0), batch_size=1)["action"])
        [[0.7 0.7]]
    """

    def sample(self, state: BufferState, key: Array, batch_size: int) -> PyTree[Array]:
        """Draws a batch.

        Args:
            state: the buffer.
            key: a JAX key.
            batch_size: B.

        Returns:
            Transitions like the example, with leaves [B, ...].
        """
        return _read(state, *self._draw(state, key, batch_size, 1))


@dataclasses.dataclass(frozen=True)
class Sequences(_Buffer):
    """Draws windows of one environment's consecutive steps uniformly, with replacement.

    A window never runs from the newest step on to the oldest. Until `length` steps have been
    added, it ends in zeros.

    Args:
        size: the rows that it keeps for each environment.
        length: L, the steps in a window.

    Example:
        >>> buffer = jaxrl.replay.Sequences(size=3, length=3)
        >>> state = buffer.add(buffer.init(0, num_envs=1), jnp.arange(5)[:, None])
        >>> buffer.sample(state, jax.random.key(0), batch_size=2).tolist()
        [[2, 2], [3, 3], [4, 4]]
    """

    length: int

    def __post_init__(self) -> None:
        super().__post_init__()
        length = positive_integer(self.length, "a window's length", self.size)
        object.__setattr__(self, "length", length)

    def sample(self, state: BufferState, key: Array, batch_size: int) -> PyTree[Array]:
        """Draws a batch of windows.

        Args:
            state: the buffer.
            key: a JAX key.
            batch_size: B.

        Returns:
            Transitions like the example, with leaves [L, B, ...], oldest first.
        """
        env, first = self._draw(state, key, batch_size, self.length)
        return _read(state, env, (first + jnp.arange(self.length)[:, None]) % self.size)

    def ages(self, state: BufferState) -> Int[Array, "N size"]:
        """How many steps ago each row of `state.data` was written: 0 for the newest."""
        return (state.head[:, None] - 1 - jnp.arange(self.size)) % self.size

    def sample_by(
        self, state: BufferState, key: Array, batch_size: int, priorities: Float[Array, "N size"]
    ) -> tuple[PyTree[Array], Float[Array, " B"]]:
        """Draws windows in proportion to the priorities of their last steps. It reads them all.

        Args:
            state: the buffer.
            key: a JAX key.
            batch_size: B.
            priorities: [N, size], one for each row of `state.data`. With 0, no window ends there.

        Returns:
            The windows, as from `sample`, and importance weights [B]. Those undo the priorities
            that are above 0, and are all 0 if there was no window to draw.
        """
        checks.shape("sample_by", (len(state.head), self.size), priorities=priorities)
        whole = self.ages(state) + self.length <= state.filled[:, None]
        chances = jnp.where(whole, priorities, 0).astype(jnp.float32).ravel()
        shape = (positive_integer(batch_size, "batch_size"),)
        drawn = jax.random.choice(key, chances.size, shape, p=chances).astype(jnp.int32)
        usual, own = chances.sum() / jnp.maximum((chances > 0).sum(), 1), chances[drawn]
        weights = jnp.where(own > 0, usual / jnp.where(own > 0, own, 1), 0)
        env, last = jnp.divmod(drawn, self.size)
        rows = (last + jnp.arange(1 - self.length, 1)[:, None]) % self.size
        return _read(state, env, rows), weights


@dataclasses.dataclass(frozen=True)
class Prioritized(_Buffer):
    """Draws transitions in proportion to |error|^alpha (Schaul et al. 2016, arXiv:1511.05952).

    A new transition gets the largest priority so far, and at least 1.

    Args:
        size: the rows that it keeps for each environment.
        alpha: 0 draws uniformly. It may be traced.
        axis_name: of the devices, which then agree on the largest priority and weight.

    Example:
        >>> buffer = jaxrl.replay.Prioritized(size=8, alpha=1.0)
        >>> state = buffer.add(buffer.init(0, num_envs=1), jnp.array([[10], [20]]))
        >>> batch = buffer.sample(state, jax.random.key(0), 2)
        >>> state = buffer.update(state, batch.indices, errors=jnp.array([1.0, -3.0]))
        >>> batch = buffer.sample(state, jax.random.key(1), 4, beta=1.0)
        >>> print(batch.transitions, f"{batch.weights[1]:.2f}")
        [10 20 20 20] 0.33
    """

    alpha: ArrayLike = 0.6
    axis_name: str | None = None

    def init(self, example: PyTree, num_envs: int) -> BufferState:
        state = super().init(example, num_envs)
        return state._replace(priorities=priorities.zeros(len(state.head), self.size))

    def add(self, state: BufferState, steps: PyTree) -> BufferState:
        new = super().add(state, steps)
        rows = self._next_rows(state, len(jax.tree.leaves(steps)[0]))
        env = jnp.arange(len(state.head))[:, None]
        return new._replace(priorities=priorities.renew(state.priorities, env, rows, True))

    def sample(
        self, state: BufferState, key: Array, batch_size: int, beta: ArrayLike = 0.4
    ) -> PrioritizedBatch:
        """Draws one transition from each of B equal slices of the total priority.

        Args:
            state: the buffer.
            key: a JAX key.
            batch_size: B.
            beta: weights go as probability^-beta, so 1 undoes all of the bias.

        Returns:
            The transitions, their indices and their importance weights.
        """
        batch_size = positive_integer(batch_size, "batch_size")
        env, row, weights = state.priorities.sample(key, batch_size, beta, self.axis_name)
        return PrioritizedBatch(_read(state, env, row), env * self.size + row, weights)

    def update(
        self, state: BufferState, indices: Int[Array, " B"], errors: Float[Array, " B"]
    ) -> BufferState:
        """Sets the priorities of a batch. Call it before the next `add` can overwrite its rows.

        Args:
            state: the buffer.
            indices: [B], from `sample`.
            errors: [B], such as TD errors. Their signs do not count.

        Returns:
            The new state.
        """
        checks.shape("update", (None,), indices=indices)
        checks.integers("update", indices=indices)
        env, row = jnp.divmod(indices, self.size)
        sample = Sample(env, row, (row < state.filled[env]).astype(jnp.float32))
        updated = state.priorities.update(sample, jnp.abs(errors), self.alpha, self.axis_name)
        return state._replace(priorities=updated)


def _read(state: BufferState, env: Array, row: Array) -> PyTree[Array]:
    return jax.tree.map(lambda x: x.at[env, row].get(mode="promise_in_bounds"), state.data)


def _check_steps(state: BufferState, steps: PyTree[Array]) -> int:
    """T, if `steps` are like the example that `state` was made from."""
    expected, found = jax.tree.structure(state.data), jax.tree.structure(steps)
    if found != expected:  # pyright: ignore[reportOperatorIssue]
        raise checks.ArgumentError(f"add needs steps like the example, {expected}, not {found}")
    length = None
    for (path, new), column in zip(
        jax.tree.leaves_with_path(steps), jax.tree.leaves(state.data), strict=True
    ):
        named = {f"steps{jax.tree_util.keystr(path)}": new}
        checks.shape("add", (length, len(column), *column.shape[2:]), **named)
        checks.dtype("add", column.dtype, **named)
        length = len(new)
    return length or 0
