"""A bank's terms as the network sees them: in the environment's types, with its features.

A float is seen rounded, a dict as its keys, and any entry of a list that is no number as a code.
What is past the environment's bounds is unknown, as it is in training.
"""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Int

from jaxrl.synthesis.bank import Bank
from jaxrl.synthesis.kinds import FAILED
from jaxrl.synthesis.library import LIBRARY
from jaxrl.synthesis.terms import Term
from jaxrl_envs.codegen import values
from jaxrl_envs.codegen.board import ARGUMENTS, HINTS, Board, Task, Traits, Typed, lay_out, pick
from jaxrl_envs.codegen.draft import LEAVES
from jaxrl_envs.codegen.values import EXAMPLES, LENGTH, LIMIT, Type, Value, decode

BATCH = 64
"""Values in one call to the device."""

USELESS = -1
"""In place of a value's number: it raises on an example."""

_TYPES = {"I": Type.INT, "F": Type.INT, "?": Type.INT, "B": Type.BOOL, "S": Type.STR}
_TYPES |= {"[B": Type.MASK}
_FOR_FLOATS = {"quotient": "ratio", "root": "sqrt"}


@jax.jit
def _start(arguments: Typed, hints: Typed, expected: Typed, words: Array) -> Board:
    return Board.start(*lay_out(arguments, hints), expected, words)


@jax.jit
def _traits(task: Task, seen: Typed) -> Traits:
    return jax.vmap(task.traits)(*seen)


def padded(rows: np.ndarray) -> np.ndarray:
    """Up to `BATCH`, so that nothing compiles twice."""
    return np.concatenate([rows, rows[:1].repeat(BATCH - len(rows), 0)])


def with_rows(tree: Any, count: int) -> Any:
    """Zeros like `tree`, but for its leading axis. Untouched pages take no memory."""
    return jax.tree.map(lambda x: np.zeros((count, *x.shape[1:]), x.dtype), tree)


def put(tree: Any, index: Any, rows: Any) -> None:
    for whole, part in zip(jax.tree.leaves(tree), jax.tree.leaves(rows), strict=True):
        whole[index] = part


class View:
    """Values go by number, and the leaves of the `board` come first."""

    def __init__(self, bank: Bank, room: int) -> None:
        self.bank, self._codes = bank, {}
        hints = [x for x in bank.hints if x.kind in ("I", "S")][:HINTS]
        goal = Term(bank.expected, bank.kind, 0)
        leaves = self._encode(bank.arguments, ARGUMENTS), self._encode(hints, HINTS)
        goal = pick(self._encode([goal], 1), 0, np)
        self.board = board = jax.device_get(_start(*leaves, goal, bank.prior.lexicon()))
        self.task, self.traits = jax.device_put(board.task), with_rows(board.traits, LEAVES + room)
        put(self.traits, np.s_[:LEAVES], pick(board.traits, np.s_[:LEAVES], np))
        self.terms = list(bank.arguments)
        for slot in range(len(self.terms), LEAVES):
            value = decode(pick(board.values, np.s_[slot, :1], np), board.draft.types[slot])[0]
            self.terms.append(bank.constant(value))
        self._numbers = {term: i for i, term in reversed(list(enumerate(self.terms)))}
        self._by_program: dict[tuple[int, ...], int] = {}
        self._renamed = _FOR_FLOATS if "F" in bank.kind else {}

    def compute(self, operations: Int[Any, " N"], operands: Int[Any, "N 3"]) -> Int[Any, " N"]:
        """The numbers of the results, for at most `BATCH` operations on numbered values."""
        programs, first = (
            list(zip(operations.tolist(), *operands.T.tolist(), strict=True)),
            len(self.terms),
        )
        for program in programs:
            if program not in self._by_program:
                self._by_program[program] = self._run(*program)
        if new := self.terms[first:]:
            traits = _traits(self.task, self._encode(new, BATCH))
            put(self.traits, np.s_[first : len(self.terms)], pick(traits, np.s_[: len(new)], np))
        return np.array([self._by_program[x] for x in programs], int)

    def types(self, numbers: Int[Any, " N"]) -> list[Type]:
        return [_type(self.terms[i]) for i in numbers.tolist()]

    def _run(self, operation: int, *operands: int) -> int:
        template = LIBRARY[operation]
        taken = (self.terms[i] for i in operands[: len(template.signature) - 2])
        term = self.bank.call(self._renamed.get(template.name, template.name), *taken)
        if term is None or (not term.complete and FAILED in term.values[: self.bank.size]):
            return USELESS
        if term not in self._numbers:
            self._numbers[term] = len(self.terms)
            self.terms.append(term)
        return self._numbers[term]

    def _encode(self, terms: Sequence[Term], count: int) -> Any:
        """Padded to `count`. Where there are few examples they are repeated, as in training."""
        size = min(self.bank.size, EXAMPLES)
        items, lengths = np.zeros((count, size, LENGTH)), np.full((count, size), LENGTH, np.int32)
        types = np.zeros(count, np.int32)
        for i, term in enumerate(terms):
            types[i], is_sequence = _type(term), term.kind not in ("I", "F", "?", "B")
            for j, x in enumerate(term.values[:size]):
                try:
                    if is_sequence:
                        x = self._entries(x, term.kind)
                        items[i, j, : len(x)], lengths[i, j] = x, len(x)
                    else:
                        items[i, j] = x if type(x) in (int, float, bool) else np.inf
                except (TypeError, ValueError, OverflowError):  # It is too long, or has no value.
                    items[i, j] = np.inf
        known: Any = (abs(items) <= LIMIT).all(-1)
        items = np.where(known[..., None], items, 0).round().astype(np.int32)
        value = Value._make([items, lengths, values.UNKNOWN * np.int32(~known)])
        return Typed._make([pick(value, np.s_[:, np.arange(EXAMPLES) % size], np), types])

    def _entries(self, x: Any, kind: str) -> Any:
        if kind in ("[I", "[F", "[B"):
            return x
        if kind == "S":
            return list(map(ord, x))
        return [self._codes.setdefault(repr(y), len(self._codes)) for y in x]


def _type(term: Term) -> Type:
    return _TYPES.get(term.kind, Type.LIST)
