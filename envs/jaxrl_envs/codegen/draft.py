"""A program being written: its slots, its stack, and the actions that extend it.

The first slots hold arguments and constants, and each operation fills the next of the rest. An
operation takes the top of the stack, then a slot that the action names; one of three operands
takes the entry under the top first. Its result replaces those entries. The other kind of action
pushes a slot, to start another chain from it.
"""

import functools
import itertools
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int

from jaxrl_envs.codegen.interpreter import ARITIES
from jaxrl_envs.codegen.language import OPERATIONS
from jaxrl_envs.codegen.values import Type

LEAVES, RESULTS, DEPTH = 16, 8, 4
SLOTS = LEAVES + RESULTS
PUSH = len(OPERATIONS)
"""In place of an operation's number."""

_UNDER, _TOP, _SLOT = range(3)
_ORDERS = {1: (_TOP,) * 3, 2: (_TOP, _SLOT, _SLOT), 3: (_UNDER, _TOP, _SLOT)}
_FLIPPED = (_SLOT, _TOP, _TOP)
_MOVES = [
    *((n, _ORDERS[1]) for n, arity in enumerate(ARITIES) if arity == 1),
    *((n, _ORDERS[arity]) for n, arity in enumerate(ARITIES) if arity > 1),
    *((n, _FLIPPED) for n, operation in enumerate(OPERATIONS) if operation.flips),
    (PUSH, (_SLOT,) * 3),
]
MOVES, _SOURCES = (np.array(column, np.int32) for column in zip(*_MOVES, strict=True))
"""The operation of each move. A move is an action without its slot."""
UNARY = int(np.sum(ARITIES == 1))
ACTIONS = UNARY + SLOTS * (len(MOVES) - UNARY)
"""The unary moves, then all others for the first slot, for the second, and so on."""
MOVE_ARITIES = np.append(ARITIES, 0)[MOVES]


@functools.cache
def _type_table() -> np.ndarray:
    """By the types under the top, at the top and in the slot, and by move. `NONE` is illegal."""
    table = np.zeros((len(Type),) * 3 + (len(MOVES),), np.int8)
    for move, (number, sources) in enumerate(_MOVES):
        typings = {} if number == PUSH else OPERATIONS[number].typings()
        for kinds in itertools.product(Type, Type, Type):
            operands = tuple(kinds[i] for i in sources[: MOVE_ARITIES[move]])
            table[(*kinds, move)] = kinds[_SLOT] if number == PUSH else typings.get(operands, 0)
    return table


class Plan(NamedTuple):
    """What an action does."""

    operation: Int[Array, ""]
    operands: Int[Array, " 3"]
    """Slots. Spare ones repeat the last."""
    kind: Int[Array, ""]
    pops: Bool[Array, ""]
    """Whether it uses the entry under the top."""


class Draft(NamedTuple):
    types: Int[Array, " SLOTS"]
    constant: Bool[Array, " SLOTS"]
    operations: Int[Array, " RESULTS"]
    operands: Int[Array, "RESULTS 3"]
    """Like `operations`, -1 where there is no result yet."""
    stack: Int[Array, " DEPTH"]
    """Slots, from the top down; then -1."""
    size: Int[Array, ""]
    """Operations so far."""
    steps: Int[Array, ""]
    pushed: Bool[Array, ""]
    """Whether the last action was a push."""

    @classmethod
    def start(cls, types: Int[Array, " LEAVES"], constant: Bool[Array, " LEAVES"]) -> "Draft":
        """With the first argument on the stack."""
        blanks = jnp.full(RESULTS, -1, jnp.int32), jnp.full((RESULTS, 3), -1, jnp.int32)
        stack, zero = jnp.int32([0] + [-1] * (DEPTH - 1)), jnp.int32(0)
        leaves = (jnp.pad(x, (0, RESULTS)) for x in (types, constant))
        return cls._make([*leaves, *blanks, stack, zero, zero, jnp.bool(False)])

    @property
    def top(self) -> Int[Array, ""]:
        return self.stack[0]

    @property
    def used(self) -> Bool[Array, " SLOTS"]:
        return (self.operands.reshape(-1, 1) == jnp.arange(SLOTS)).any(0)

    @property
    def needed(self) -> Bool[Array, " SLOTS"]:
        """The top, and all that it was computed from."""
        bits = 1 << self.top
        for i in reversed(range(RESULTS)):
            a, b, c = 1 << self.operands[i].clip(0)
            bits |= (bits >> LEAVES + i & 1) * (a | b | c)
        return bits >> jnp.arange(SLOTS) & 1 > 0

    def options(self) -> Bool[Array, "SLOTS moves"]:
        """The moves that are well typed with each slot, and not just constants or a repeat."""
        others = jnp.arange(SLOTS)[:, None] != self.top
        varies = ~self.constant[self.top] | (MOVE_ARITIES == 3)
        operating = jnp.where(
            MOVE_ARITIES == 1, varies, others & (varies | ~self.constant[:, None])
        )
        pushing = others & ~self.pushed & (self.stack[-1] < 0)
        allowed = jnp.where(MOVES == PUSH, pushing, operating & (self.size < RESULTS))
        return allowed & (self._result_types()[self.types] != Type.NONE)

    def legal(self) -> Bool[Array, " ACTIONS"]:
        options = self.options()
        return jnp.concatenate([options[0, :UNARY], options[:, UNARY:].ravel()])

    def plan(self, action: Int[Array, ""]) -> Plan:
        slot, move = jnp.divmod(action - UNARY, len(MOVES) - UNARY)
        slot, move = slot.clip(0), jnp.where(action < UNARY, action, UNARY + move)
        operands = jnp.stack([self.stack[1], self.top, slot])[jnp.asarray(_SOURCES)[move]]
        kind = self._result_types()[self.types[slot], move].astype(jnp.int32)
        pops = (operands == self.stack[1]).any() & (self.stack[1] != self.top)
        return Plan(jnp.asarray(MOVES)[move], operands, kind, pops)

    def apply(self, plan: Plan) -> "Draft":
        pushes = plan.operation == PUSH
        row = jnp.where(pushes, RESULTS, self.size)
        top = jnp.where(pushes, plan.operands[0], LEAVES + self.size)
        shift = jnp.where(pushes, 0, 1 + plan.pops)
        below = jnp.append(self.stack, -1)[shift + jnp.arange(DEPTH - 1)]
        here = jnp.arange(RESULTS) == row
        return Draft(
            jnp.where(jnp.arange(SLOTS) == LEAVES + row, plan.kind, self.types),
            self.constant,
            jnp.where(here, plan.operation, self.operations),
            jnp.where(here[:, None], plan.operands, self.operands),
            jnp.append(top, below),
            self.size + ~pushes,
            self.steps + 1,
            pushes,
        )

    def _result_types(self) -> Int[Array, "types moves"]:
        under = jnp.where(self.stack[1] < 0, Type.NONE, self.types[self.stack[1]])
        return jnp.asarray(_type_table())[under, self.types[self.top]]


def action_of(move: Array, slot: Array) -> Array:
    return jnp.where(move < UNARY, move, move + slot * (len(MOVES) - UNARY))
