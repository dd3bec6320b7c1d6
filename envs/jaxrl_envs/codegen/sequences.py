"""Python's operations on lists, and those that strings share, on one example."""

import itertools
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from jaxtyping import Array

from jaxrl_envs.codegen.arithmetic import Flagged, checked
from jaxrl_envs.codegen.values import (
    FAILED,
    LENGTH,
    POSITIONS,
    UNKNOWN,
    Value,
    scalar,
    sequence,
    too_large,
)
from jaxrl_envs.support import backend

_MOST = 2**31 - 1
_TRIALS = np.arange(1, 257, dtype=np.int32)
_PAIRS = np.array(
    [[*itertools.combinations(range(n), 2), *[(0, 0)] * LENGTH][:LENGTH] for n in range(12)],
    np.int32,
)


def gather(x: Value, indices: ArrayLike) -> Array:
    return jnp.take(x.items, indices, mode="clip")


def compact(items: ArrayLike, keep: Array, status: ArrayLike = 0) -> Value:
    """The `items` to `keep`, in order."""
    count = keep.cumsum()
    kept = jnp.zeros(LENGTH, jnp.int32).at[jnp.where(keep, count - 1, LENGTH)]
    return sequence(kept.set(items, mode="drop"), count[-1], status)


def cut(x: Value, start: ArrayLike = 0, stop: ArrayLike = LENGTH) -> Value:
    """`x[start:stop]`."""
    start, stop = (
        jnp.clip(jnp.where(jnp.less(i, 0), i + x.length, i), 0, x.length) for i in (start, stop)
    )
    return sequence(gather(x, start + POSITIONS), jnp.maximum(stop - start, 0))


def concatenate(x: Value, y: Value) -> Value:
    items = jnp.where(x.live, x.items, gather(y, POSITIONS - x.length))
    return sequence(items, x.length + y.length)


def rotate(x: Value, k: Array) -> Value:
    return concatenate(cut(x, k), cut(x, 0, k))


def at(x: Value, i: ArrayLike) -> Value:
    i = jnp.where(jnp.less(i, 0), i + x.length, i)
    return scalar(gather(x, i), FAILED * ((i < 0) | (i >= x.length)))


def every(x: Value, k: Value) -> Value:
    step = k.first.clip(-LENGTH, LENGTH)
    items = gather(x, jnp.where(step < 0, x.length - 1, 0) + step * POSITIONS)
    return sequence(items, -(-x.length // abs(step).clip(1)), FAILED * (step == 0))


def repeat(x: Value, k: Value) -> Value:
    return sequence(gather(x, POSITIONS % x.length.clip(1)), x.length * k.first.clip(0, LENGTH + 1))


def reverse(x: Value) -> Value:
    return sequence(gather(x, x.length - 1 - POSITIONS), x.length)


def sort(x: Value) -> Value:
    return sequence(jnp.sort(jnp.where(x.live, x.items, _MOST), stable=False), x.length)


def equal_entries(x: Value, y: Value) -> Array:
    """Row i marks the entries of `y` that equal entry i of `x`."""
    return (x.items[:, None] == y.items) & y.live


def counts(x: Value) -> Value:
    return sequence(equal_entries(x, x).sum(1), x.length)


def unique(x: Value) -> Value:
    seen = (equal_entries(x, x) & np.tri(LENGTH, k=-1, dtype=bool)).any(1)
    return compact(x.items, x.live & ~seen)


def best(x: Value, scores: Array) -> Value:
    """The first entry with the highest score."""
    return at(x, jnp.where(x.live, scores, -_MOST).argmax())


def find(flags: Array, missing: int = 0) -> Value:
    """The first true position, or else -1 with the status `missing`."""
    return scalar(jnp.where(flags.any(), flags.argmax(), -1), missing * ~flags.any())


def run_starts(x: Value) -> Array:
    return x.live & ((POSITIONS == 0) | (x.items != jnp.roll(x.items, 1)))


def run_lengths(x: Value) -> Value:
    starts = compact(POSITIONS, run_starts(x))
    ends = jnp.where(starts.length > POSITIONS + 1, jnp.roll(starts.items, -1), x.length)
    return sequence(ends - starts.items, starts.length)


def reducing(function: Callable[[Array], Array], padding: int) -> Callable[[Value], Value]:
    return lambda x: scalar(*checked(function)(jnp.where(x.live, x.items, padding)))


def running_sum(x: Value) -> Value:
    items, status = checked(jnp.cumsum)(x.items)
    return sequence(items, x.length, status)


def differences(x: Value) -> Value:
    items, status = checked(jnp.subtract)(jnp.roll(x.items, -1), x.items)
    return sequence(items, (x.length - 1).clip(0), status * (x.length > POSITIONS + 1))


def pairs(function: Callable[[Array, Array], Flagged]) -> Callable[[Value], Value]:
    def run(x: Value) -> Value:
        length = x.length * (x.length - 1) // 2
        items, status = function(*gather(x, jnp.take(_PAIRS, x.length, 0, mode="clip")).T)
        return sequence(items, length, status * (length > POSITIONS))

    return run


def iterate(count: Array, body: Callable[[Array, Any], Any], start: Any) -> Any:
    """A loop of up to `LENGTH` passes."""
    return backend.fori_loop(count, body, start, most=LENGTH, unroll=16)


def fold(step: Callable[[Array, Array], Flagged], start: int, x: Value) -> Value:
    def advance(i: Array, loop: Flagged) -> Flagged:
        total, status = step(loop[0], x.items[i])
        return jnp.where(status, 0, total), jnp.maximum(loop[1], status)

    return scalar(*iterate(x.length, advance, (jnp.int32(start), jnp.int32(0))))


def reduce(step: Callable[[Array, Array], Flagged], identity: int, x: Value) -> Value:
    """`fold`, for a costly `step` whose order does not matter. An accelerator takes pairs."""

    def in_pairs(x: Value) -> Value:
        items, worst = jnp.where(x.live, x.items, identity), jnp.int32(0)
        while len(items) > 1:
            items, status = step(*jnp.split(items, 2))
            items, worst = jnp.where(status, 0, items), jnp.maximum(worst, status.max())
        return scalar(jnp.where(worst, 0, items[0]), worst)

    return backend.by_platform(x, cpu=lambda x: fold(step, identity, x), default=in_pairs)


def _combine(p: Any, a: Array, q: Any, b: Array) -> Flagged:
    """`p * a + q * b`. Its terms are bounded too, or their rounding could hide an overflow."""
    return p * a + q * b, too_large(abs(1.0 * p * a) + abs(1.0 * q * b))


def horner(x: Value, base: Array) -> Value:
    return fold(lambda total, item: _combine(base, total, 1, item), 0, x)


def recurrence(n: Array, a: ArrayLike, b: ArrayLike, p: ArrayLike, q: ArrayLike) -> Value:
    """`a` after `n` iterations of `a, b = b, p * b + q * a`."""

    def advance(_: Array, loop: tuple[Array, ...]) -> tuple[Array, ...]:
        a, b, _, pending = loop
        after, status = _combine(p, b, q, a)
        return b, after, pending, jnp.maximum(pending, status)

    start = tuple(map(jnp.int32, (a, b, 0, 0)))
    result, _, status, _ = iterate(n.clip(0, LENGTH), advance, start)
    return scalar(result, jnp.maximum(status, UNKNOWN * (n > LENGTH)))


def span(start: ArrayLike, stop: Array) -> Value:
    """`range(start, stop)`."""
    length, status = checked(jnp.subtract)(stop, jnp.asarray(start))
    return sequence(start + POSITIONS, length.clip(0), status)


def numerals(n: Array, base: int) -> Value:
    """The digits of `abs(n)`, most significant first."""
    powers = np.array([base**i for i in range(31) if base**i < 2**31], np.int32)
    length = (abs(n) >= powers).sum().clip(1)
    return sequence(abs(n) // jnp.take(powers, length - 1 - POSITIONS, mode="clip") % base, length)


def digits(n: Value) -> Value:
    return sequence(*numerals(n.first, 10)[:2], FAILED * (n.first < 0))


def divisors(x: Value) -> Value:
    n = x.first
    other = n // _TRIALS
    exact = other * _TRIALS == n
    keep = jnp.concatenate([exact & (other >= _TRIALS), (exact & (other > _TRIALS))[::-1]])
    unknown = UNKNOWN * (n >= (len(_TRIALS) + 1) ** 2)
    return compact(jnp.concatenate([_TRIALS, other[::-1]]), keep, unknown)
