"""Python's methods of ASCII strings, on one example."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array

from jaxrl_envs.codegen import sequences
from jaxrl_envs.codegen.sequences import compact, gather
from jaxrl_envs.codegen.values import FAILED, LENGTH, POSITIONS, UNKNOWN, Value, scalar, sequence

_SPACE, _MINUS, _ZERO, _CASE = ord(" "), ord("-"), ord("0"), ord("a") - ord("A")


def _between(low: str, high: str) -> Callable[[Array], Array]:
    return lambda c: (c >= ord(low)) & (c <= ord(high))


is_digit, is_upper, is_lower = _between("0", "9"), _between("A", "Z"), _between("a", "z")


def is_alpha(c: Array) -> Array:
    return is_upper(c) | is_lower(c)


def is_space(c: Array) -> Array:
    return _between("\t", "\r")(c) | _between("\x1c", " ")(c)


def lower(c: Array) -> Array:
    return c + _CASE * is_upper(c)


def upper(c: Array) -> Array:
    return c - _CASE * is_lower(c)


def swap_case(c: Array) -> Array:
    return lower(c) + upper(c) - c


def title(c: Array) -> Array:
    return jnp.where(_previous(is_alpha(c)), lower(c), upper(c))


def from_code(x: Array) -> tuple[Array, Array]:
    return x, jnp.where((x < 0) | (x > 0x10FFFF), FAILED, UNKNOWN * (x > 127))


def to_digit(c: Array) -> tuple[Array, Array]:
    return c - _ZERO, FAILED * ~is_digit(c)


def from_int(n: Value, base: int) -> Value:
    digits = sequences.numerals(n.first, base)
    sign = sequence(_MINUS, n.first < 0)
    return sequences.concatenate(sign, digits._replace(items=digits.items + _ZERO))


def to_int(s: Value) -> Value:
    """Python also reads spaces, `+` and `_`, which are left to it."""
    negative = s.first == _MINUS
    body = sequences.cut(s, negative.astype(jnp.int32))
    number = sequences.horner(body._replace(items=body.items - _ZERO), jnp.int32(10))
    status = jnp.where((is_digit(body.items) | ~body.live).all(), number.status, UNKNOWN)
    hopeless = is_alpha(s.items).any() | ~is_digit(s.items).any()
    return scalar(number.first * (1 - 2 * negative), jnp.where(hopeless, FAILED, status))


def occurrences(s: Value, part: Value) -> Array:
    """Where `part` starts in `s`, overlaps included."""

    def narrow(i: Array, loop: tuple[Array, Array]) -> tuple[Array, Array]:
        found, rest = loop
        return found & (rest == part.items[i]), jnp.roll(rest, -1)

    fits = POSITIONS + part.length <= s.length
    return sequences.iterate(part.length, narrow, (fits, s.items))[0]


def _covering(s: Value, part: Value) -> tuple[Array, Array, Array]:
    """Where `part` starts, what it covers, and `UNKNOWN` if it is empty or overlaps itself."""
    starts = occurrences(s, part)
    begun = starts.cumsum()
    depth = begun - jnp.take(begun, POSITIONS - part.length) * (part.length <= POSITIONS)
    return starts, depth > 0, UNKNOWN * ((depth > 1).any() | (part.length == 0))


def count(s: Value, part: Value) -> Value:
    starts, _, status = _covering(s, part)
    return scalar(starts.sum(), status)


def replace(s: Value, old: Value, new: Value) -> Value:
    starts, covered, status = _covering(s, old)
    widths = jnp.where(starts, new.length, s.live & ~covered)
    ends = widths.cumsum()
    source = (ends <= POSITIONS[:, None]).sum(1).clip(0, LENGTH - 1)
    inserted = gather(new, POSITIONS - (ends - widths)[source])
    return sequence(jnp.where(starts[source], inserted, s.items[source]), ends[-1], status)


def ends_with(s: Value, part: Value) -> Value:
    tail = gather(s, s.length - part.length + POSITIONS)
    return scalar(((tail == part.items) | ~part.live).all() & (part.length <= s.length))


def strip(s: Value) -> Value:
    ink = _ink(s)
    return sequences.cut(s, ink.argmax(), jnp.where(ink, POSITIONS + 1, 0).max())


def word_lengths(s: Value) -> Value:
    ink = _ink(s)
    start, end = _word_bounds(ink)
    return compact(end - start, ink & ~_previous(ink))


def single_spaced(s: Value) -> Value:
    ink = _ink(s)
    gap = _previous(ink) & (jnp.where(ink, POSITIONS, 0).max() > POSITIONS)
    return compact(jnp.where(ink, s.items, _SPACE), ink | gap)


def reverse_words(s: Value) -> Value:
    backwards = sequences.reverse(single_spaced(s))
    ink = _ink(backwards)
    start, end = _word_bounds(ink)
    items = gather(backwards, jnp.where(ink, start + end - 1 - POSITIONS, POSITIONS))
    return sequence(items, backwards.length)


def _ink(s: Value) -> Array:
    return s.live & ~is_space(s.items)


def _previous(flags: Array) -> Array:
    return jnp.roll(flags, 1) & (POSITIONS > 0)


def _word_bounds(ink: Array) -> tuple[Array, Array]:
    """Where the word around each position starts and stops."""
    start = jax.lax.cummax(jnp.where(ink, 0, POSITIONS + 1))
    return start, jax.lax.cummin(jnp.where(ink, LENGTH, POSITIONS), reverse=True)
