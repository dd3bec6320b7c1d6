"""What the agent sees of a value: how it relates to the expected one, over the examples.

These are property signatures (Odena and Sutton 2020, arXiv:2002.09030). They run no program.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, UInt8

from jaxrl_envs.codegen import strings
from jaxrl_envs.codegen.values import EXAMPLES, FINE, MIXER, POSITIONS, Type, Value, is_scalar
from jaxrl_envs.support.backend import materialize

_PAIRS = np.triu_indices(EXAMPLES, 1)
_MOST = 2**31 - 1


class Digest(NamedTuple):
    """A value in a few numbers for each example. A scalar is a sequence of one."""

    known: Bool[Array, " E"]
    size: Int[Array, " E"]
    """A number itself, how many entries a mask selects, or else the length."""
    length: Int[Array, " E"]
    first: Int[Array, " E"]
    last: Int[Array, " E"]
    low: Int[Array, " E"]
    high: Int[Array, " E"]
    total: Int[Array, " E"]
    ordered: Int[Array, " E"]
    """A hash of the entries in order."""
    bag: Int[Array, " E"]
    """A hash of the entries in any order."""
    members: Int[Array, " E"]
    """A Bloom filter."""
    contents: Int[Array, " E"]
    """Bits: it rises somewhere, it falls somewhere, and the classes of its characters."""


def digest(value: Value, kind: Array) -> Digest:
    length = jnp.where(is_scalar(kind), 1, value.length)
    x, live = value.items, length[:, None] > POSITIONS
    after, inner = jnp.roll(x, -1, 1), length[:, None] > POSITIONS + 1
    mixed = (x + 1) * 0x2C1B3C6D
    mixed = (mixed ^ mixed >> 15) * 0x297A2D39
    classes = [strings.is_upper(x), strings.is_lower(x), strings.is_digit(x), x == ord(" ")]
    flags = [
        inner & (after > x),
        inner & (after < x),
        *classes,
        ~functools.reduce(jnp.logical_or, classes),
    ]
    columns = [
        (x, _MOST, jnp.minimum),
        (x, -_MOST, jnp.maximum),
        (x, 0, jnp.add),
        (mixed * MIXER, 0, jnp.add),
        (mixed, 0, jnp.add),
        (1 << (x + (x >> 5) & 31), 0, jnp.bitwise_or),
        (sum(flag << i for i, flag in enumerate(flags)), 0, jnp.bitwise_or),
    ]
    low, high, total, *rest = jax.lax.reduce(
        [jnp.where(live, column, blank) for column, blank, _ in columns],
        [np.int32(blank) for _, blank, _ in columns],
        lambda a, b: [join(*pair) for (*_, join), *pair in zip(columns, a, b, strict=True)],
        (1,),
    )
    size = jnp.where((kind == Type.STR) | (kind == Type.LIST), length, total)
    last = jnp.take_along_axis(x, (length[:, None] - 1).clip(0), 1)[:, 0]
    return Digest(value.status == FINE, size, length, value.first, last, low, high, total, *rest)


def signature(own: Digest, kind: Array, goal: Digest, source: Digest) -> UInt8[Array, " F"]:
    """Of a value of type `kind`: alone, and beside the expected `goal` and the first argument."""
    v, t = own, goal
    shared = [_relations(v, other) for other in (goal, source)]
    tests = [
        *(v.size == k for k in (0, 1, 2, 3, 4, 10)),
        *(v.size & 1 == 0, v.low < 0, v.length == 1),
        jax.lax.population_count(v.members) < v.length,
        *(v.contents >> i & 1 > 0 for i in range(2)),
        *((v.contents >> i & 1 > 0) & (kind == Type.STR) for i in range(2, 7)),
        *shared[0],
        *shared[1],
        *(v.size > t.size, abs(v.size - t.size) <= 1, (v.size ^ t.size) & 1 == 0),
        *(_divides(v.size, x) for x in (t.size - 1, t.size + 1, 6 * t.size)),
        *(_divides(t.size, v.size), _divides(v.high, t.size), _divides(v.first, t.size)),
        *(v.first == t.first, v.last == t.last, v.high == t.high, v.low == t.low),
        *(v.high <= t.high, v.total <= t.total, v.total >= t.total),
        *((v.size != 0) == (t.size != 0), (v.size == v.length) == (t.size != 0)),
    ]
    ratio = _log(v.size) - _log(t.size)
    sizes = [_log(v.size) / 12, _log(v.high) / 12, 0.5 + ratio / 12, ratio, ratio**2]
    rows = materialize(jnp.stack([x.astype(jnp.float32) for x in (*tests, *sizes)]))
    known = v.known.astype(jnp.float32)
    means = jnp.matmul(rows, known, precision="highest") / known.sum().clip(1)
    shares, (*sizes, mean, square) = jnp.split(means, [len(tests)])
    spread = jnp.sqrt((square - mean**2).clip(0))
    numbers = jnp.stack([*sizes, spread / (spread + 0.3), known.mean()])
    parts = kind == jnp.arange(1, len(Type)), grade(shares), numbers, _trends(v, t, source)
    return to_bytes(jnp.concatenate(parts, dtype=jnp.float32))


def grade(shares: Array) -> Array:
    """Sets always and never well apart from any other share."""
    return jnp.where(shares > 0.999, 1, jnp.where(shares > 0, 0.2 + 0.4 * shares, 0))


def to_bytes(x: Float[Array, "..."]) -> UInt8[Array, "..."]:
    return (255 * x.clip(0, 1)).astype(jnp.uint8)


def _relations(v: Digest, t: Digest) -> list[Array]:
    return [
        *(v.ordered == t.ordered, v.bag == t.bag, v.length == t.length),
        *(v.members & ~t.members == 0, t.members & ~v.members == 0),
        *(v.size == t.size, v.size < t.size, _divides(v.size, t.size)),
    ]


def _trends(v: Digest, t: Digest, source: Digest) -> Float[Array, " F"]:
    """Over pairs of examples: whether one value settles the other, and they rise together."""

    def change(x: Array) -> Array:
        return jnp.sign(1.0 * (x[_PAIRS[0]] - x[_PAIRS[1]]))

    known = v.known[_PAIRS[0]] & v.known[_PAIRS[1]]
    same, same_goal = change(v.ordered) == 0, change(t.ordered) == 0
    tests = [(same, True), (same_goal, same), (same, same_goal)]
    tests.append((change(v.size - t.size) == 0, True))
    for x, y in ((v.size, t.size), (v.total, t.total), (v.size, source.size)):
        tests += [(change(x) == sign * change(y), change(y) != 0) for sign in (1, -1)]
    rows = [[known & among & test, known & among] for test, among in tests]
    hits, counts = materialize(jnp.array(rows, jnp.float32)).sum(-1).T
    return jnp.where(counts > 0, grade(hits / counts.clip(1)), 0.4)


def _divides(a: Array, b: Any) -> Array:
    return (a != 0) & (jax.lax.rem(b, a) == 0)


def _log(x: Array) -> Array:
    return jnp.log(abs(x.astype(jnp.float32)) + 0.5)


@functools.cache
def signature_size() -> int:
    blank = Digest._make([np.zeros(EXAMPLES, bool), *[np.zeros(EXAMPLES, np.int32)] * 11])
    return len(jax.eval_shape(signature, blank, 0, blank, blank))
