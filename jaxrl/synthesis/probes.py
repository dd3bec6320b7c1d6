"""New inputs in the shape of a problem's own, on which to tell fits apart."""

import contextlib
import random
import string
from collections.abc import Sequence
from typing import Any

_CLASSES = (string.ascii_lowercase, string.ascii_uppercase, string.digits)


def probes(inputs: Sequence[Sequence[Any]], count: int) -> list[list[Any]]:
    """Up to `count` lists of arguments, which the same `inputs` always give."""
    chance, columns = random.Random(0), list(zip(*inputs, strict=True))
    lengths = [tuple(len(x) if type(x) in (str, list) else None for x in xs) for xs in columns]
    found = dict.fromkeys(map(repr, map(list, inputs)))
    for _ in range(4 * count):
        row = list(chance.choice(inputs))
        for i, column in enumerate(columns):
            if len(row) == 1 or chance.random() < 0.8:
                row[i] = _like(row[i], column, chance)
        if all(type(x) is int for x in row) and chance.random() < 0.2:
            chance.shuffle(row)  # Examples often come in an order that the function does not need.
        for i, column in enumerate(columns):
            if None not in column and column in lengths:  # It is another's length.
                row[i] = len(row[lengths.index(column)])
            elif type(row[i]) is list and (twin := lengths.index(lengths[i])) < i and row[i]:
                size = len(row[twin] or ())
                row[i] = (row[i] * size)[:size]
        found.setdefault(repr(row), row)
    return [row for row in found.values() if row is not None][:count]


def _like(x: Any, samples: Sequence[Any], chance: random.Random) -> Any:
    """A value of the type of `x`, within and a little beyond what `samples` show."""
    alike = [y for y in samples if type(y) is type(x)]
    if type(x) is bool:
        return chance.random() < 0.5
    if type(x) in (int, float):
        low, high = min(*alike, 1), max(*alike, 6)
        high = chance.choice([high, high, high + high // 2, min(high, 12)])
        return chance.randint(low, high) if type(x) is int else round(chance.uniform(low, high), 1)
    if type(x) is str:
        return _text(x, alike, chance)
    if type(x) is list:
        return _list(x, alike, chance)
    if type(x) is dict:
        keys, values = (
            _list(list(f(x)), [list(f(y)) for y in alike], chance) for f in (dict.keys, dict.values)
        )
        return dict(zip(keys, values, strict=False))
    return x


def _text(x: str, alike: list[str], chance: random.Random) -> str:
    pool, letters = "".join(alike) or "ab", list(x)
    for _ in range(chance.randint(1, 4)):
        place, new = chance.randint(0, len(letters)), chance.choice(pool)
        if chance.random() < 0.4:
            new = chance.choice(next((own for own in _CLASSES if new in own), new))
        letters[place : place + chance.randint(0, 2)] = [new] * chance.choice([1, 1, 1, 2])
    if set(map(len, alike)) == {1}:
        return chance.choice(letters)
    return "".join(letters[::-1] if chance.random() < 0.2 else letters)


def _list(x: list[Any], alike: list[list[Any]], chance: random.Random) -> list[Any]:
    pool, sizes = [y for ys in alike for y in ys], set(map(len, alike))
    if not pool:
        return x
    if len(sizes) == 1 and (len(alike) > 2 or {str, int} <= set(map(type, x))):  # A record.
        return [_like(y, [ys[i] for ys in alike], chance) for i, y in enumerate(x)]
    kept = chance.choices(pool, k=max(len(x) + chance.randint(-1, 2), 1))
    entries = [_like(y, pool, chance) if chance.random() < 0.6 else y for y in kept]
    with contextlib.suppress(TypeError):
        if sum(map(len, alike)) > 9 and all(ys == sorted(ys) for ys in alike):
            entries.sort()
    return entries
