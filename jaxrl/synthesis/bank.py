"""The distinct values that a search has computed on a problem's examples."""

from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Bool, Int

from jaxrl_envs.codegen.board import Board, Task, Traits, pick
from jaxrl_envs.codegen.draft import LEAVES
from jaxrl_envs.codegen.interpreter import branching, execute
from jaxrl_envs.codegen.values import FAILED, FINE, UNKNOWN, Value

BATCH = 64
"""Programs in one call to the device."""

USELESS = -1
"""In place of a value's number: it raises on an example, or is known on none."""


@jax.jit
def _run(task: Task, operations: Array, operands: Value, kinds: Array) -> tuple[Value, Traits]:
    values = jax.vmap(branching(execute))(operations, operands, kinds)
    return values, jax.vmap(task.traits)(values, kinds)


def padded(rows: np.ndarray) -> np.ndarray:
    """Up to `BATCH`, so that nothing compiles twice."""
    return np.concatenate([rows, rows[:1].repeat(BATCH - len(rows), 0)])


def with_rows(tree: Any, count: int) -> Any:
    """Zeros like `tree`, but for its leading axis. Untouched pages take no memory."""
    return jax.tree.map(lambda x: np.zeros((count, *x.shape[1:]), x.dtype), tree)


def put(tree: Any, index: Any, rows: Any) -> None:
    for whole, part in zip(jax.tree.leaves(tree), jax.tree.leaves(rows), strict=True):
        whole[index] = part


class Bank:
    """Values go by number, and the leaves of the board come first. No program is run twice."""

    def __init__(self, board: Board, budget: int) -> None:
        self.task, self.expected = jax.device_put(board.task), board.task.expected
        self.values, self.traits = with_rows((board.values, board.traits), LEAVES + budget)
        self.fits = np.zeros(LEAVES + budget, bool)
        """Whether it equals the expected value wherever both are known, and that is twice."""
        self.candidates, self.budget = 0, budget
        self._size, self._by_content, self._by_program = 0, {}, {}
        leaves = pick((board.values, board.traits, board.draft.types), np.s_[:LEAVES], np)
        self._add(*leaves, merge=False)

    def compute(
        self, operations: Int[Any, " N"], operands: Int[Any, "N 3"], kinds: Int[Any, " N"]
    ) -> Int[np.ndarray, " N"]:
        """The numbers of the results, for at most `BATCH` operations on numbered values."""
        programs = list(zip(operations.tolist(), *operands.T.tolist(), strict=True))
        new = {x: i for i, x in enumerate(programs) if x not in self._by_program}
        if new:
            rows = padded(np.fromiter(new.values(), int))
            inputs = operations[rows], pick(self.values, operands[rows], np), kinds[rows]
            results = pick((*_run(self.task, *inputs), kinds[rows]), np.s_[: len(new)], np)
            self._by_program |= zip(new, self._add(*results), strict=True)
            self.candidates += len(new)
        return np.array([self._by_program[x] for x in programs], int)

    def is_certain(self, number: int) -> bool:
        """Whether the value is known on every example."""
        return bool((self.values.status[number] == FINE).all())

    def _add(self, values: Any, traits: Traits, kinds: Any, merge: bool = True) -> list[int]:
        useless = (values.status == FAILED).any(1) | (values.status == UNKNOWN).all(1)
        columns = kinds[:, None], values.length, values.status, values.items.reshape(len(kinds), -1)
        numbers, fresh = [], []
        for row, content in enumerate(np.concatenate(columns, 1, dtype=np.int32)):
            number = USELESS
            if not (merge and useless[row]):
                number = self._by_content.setdefault(hash(content.tobytes()), self._size)
                if number == self._size or not merge:
                    fresh.append(row)
                    self._size += 1
            numbers.append(number)
        rows = pick((values, traits, self._fit(values, kinds)), fresh, np)
        put(
            (self.values, self.traits, self.fits), np.s_[self._size - len(fresh) : self._size], rows
        )
        return numbers

    def _fit(self, values: Any, kinds: Any) -> Bool[np.ndarray, " N"]:
        expected, kind = self.expected
        matches = np.asarray(values.matches(expected))
        unknown = (values.status == UNKNOWN) | (expected.status == UNKNOWN)
        return (kinds == kind) & (matches | unknown).all(1) & (matches.sum(1) >= 2)
