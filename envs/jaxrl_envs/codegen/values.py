"""What a program computes on each example, as arrays of a fixed size."""

import enum
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Int

EXAMPLES, LENGTH = 8, 64
LIMIT = 2.147e9
"""Larger numbers count as an overflow. The gap to 2^31 covers the error of a float32 estimate."""

POSITIONS = np.arange(LENGTH, dtype=np.int32)
MIXER = np.random.default_rng(0).integers(2**31, size=LENGTH, dtype=np.int32) | 1
"""Weights of the positions, for hashes."""

FINE, UNKNOWN, FAILED = 0, 1, 2
"""A status. Past the interpreter's bounds a value is `UNKNOWN`; where Python raises, `FAILED`."""


class Type(enum.IntEnum):
    NONE = 0
    INT = 1
    BOOL = 2
    STR = 3
    LIST = 4
    MASK = 5
    """A list of bools."""


def is_scalar(kind: Any) -> Any:
    return (kind == Type.INT) | (kind == Type.BOOL)


class Value(NamedTuple):
    """A sequence is padded with zeros. A scalar fills its whole row, so that it broadcasts."""

    items: Int[Array, "... LENGTH"]
    length: Int[Array, "..."]
    status: Int[Array, "..."]

    @property
    def live(self) -> Bool[Array, "... LENGTH"]:
        return self.length[..., None] > POSITIONS

    @property
    def first(self) -> Int[Array, "..."]:
        return self.items[..., 0]

    @property
    def checksum(self) -> Int[Array, "..."]:
        return (self.items * MIXER).sum(-1) + self.length

    def matches(self, other: "Value") -> Bool[Array, "..."]:
        """On which examples both are known, and equal. Their types are the caller's to compare."""
        same = (self.items == other.items).all(-1) & (self.length == other.length)
        return same & (self.status == FINE) & (other.status == FINE)


def sequence(items: ArrayLike, length: ArrayLike = LENGTH, status: ArrayLike = FINE) -> Value:
    """An operation's raw result on one example. Its `status` may be one for each entry."""
    items, status = (jnp.broadcast_to(jnp.asarray(x, jnp.int32), LENGTH) for x in (items, status))
    return Value(items, jnp.asarray(length, jnp.int32), status)


def scalar(item: ArrayLike, status: ArrayLike = FINE) -> Value:
    """Or a string of one character, if that is the operation's type."""
    return sequence(item, 1, status)


def too_large(estimate: Array) -> Array:
    """The status of a number, from its value in floats."""
    return UNKNOWN * ~(abs(estimate) <= LIMIT)


def type_of(x: Any) -> Type:
    """`NONE` for what a problem cannot hold."""
    if isinstance(x, list):
        return Type.LIST if all(type(item) is int for item in x) else Type.NONE
    return {int: Type.INT, bool: Type.BOOL, str: Type.STR}.get(type(x), Type.NONE)


def encode(examples: Sequence[Any]) -> Any:
    """Python values, repeated in turn up to `EXAMPLES`, as a `Value` of NumPy arrays."""
    items, length = np.zeros((EXAMPLES, LENGTH), np.int32), np.full(EXAMPLES, LENGTH, np.int32)
    for row in range(EXAMPLES):
        x = examples[row % len(examples)]
        if isinstance(x, str | list):
            length[row], x = len(x), list(map(ord, x)) if isinstance(x, str) else x
        items[row, : length[row]] = x
    status = (abs(items.astype(float)) > LIMIT).any(-1).astype(np.int32) * UNKNOWN
    return Value._make([items * (status == FINE)[:, None], length, status])


def decode(value: Value, kind: int) -> list[Any]:
    """The Python value on each example, whatever its status."""
    rows = [row[:n] for row, n in zip(value.items.tolist(), value.length.tolist(), strict=True)]
    if kind == Type.STR:
        return ["".join(map(chr, row)) for row in rows]
    if kind in (Type.BOOL, Type.MASK):
        rows = [list(map(bool, row)) for row in rows]
    return [row[0] for row in rows] if is_scalar(kind) else rows
