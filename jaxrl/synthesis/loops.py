"""Loops with state, whose bodies are searched: folds, their best state, and recurrences."""

import collections
import functools
import itertools
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from jaxrl.synthesis.bank import Bank
from jaxrl.synthesis.cpython import same
from jaxrl.synthesis.kinds import Form
from jaxrl.synthesis.library import Template
from jaxrl.synthesis.terms import Term

_OPERATIONS = {"plus": "({} + {})", "minus": "({} - {})", "times": "({} * {})"}
_OPERATIONS |= {"larger": "max({}, {})", "smaller": "min({}, {})"}
_LEAVES = {"x": 0.5, "0": 2.2, "1": 1.6, "2": 1.7, "3": 3.0}
_SOURCES, _LONGEST = 3, 60


class _Body(NamedTuple):
    """The next state, from the states `a` and `b` before it and an entry `x`."""

    python: str
    operations: tuple[str, ...]
    leaves: float
    """Their cost."""
    step: Callable[..., Any]


class _Shape(NamedTuple):
    python: str
    """With `BODY` and the `START` of its states."""
    cost: float
    operations: tuple[str, ...]
    result: Callable[[list[Any]], Any]
    """From the states, the first ones included."""


def _best(which: str, name: str) -> _Shape:
    python = (
        f"current, best = START, A[0]\nfor x in A:\n current = BODY\n best = {which}(best, current)"
    )
    function = {"max": max, "min": min}[which]
    return _Shape(f"{python}\nbest", 4.5, (name,), lambda states: function(states[2:]))


_ONE_STATE = [
    _Shape("current = START\nfor x in each_A:\n current = BODY\ncurrent", 3.5, (), lambda x: x[-1]),
    _best("max", "largest"),
    _best("min", "smallest"),
    _Shape(
        "current, terms = START, []\nfor x in each_A:\n current = BODY\n"
        " terms.append(current)\nterms",
        4.5,
        ("sums",),
        lambda states: states[2:],
    ),
]
_TWO_STATES = [
    _Shape(f"a, b = START\nfor x in each_A:\n a, b = b, BODY\n{name}", 4.0, ("term",), pick)
    for name, pick in (("b", lambda states: states[-1]), ("a", lambda states: states[-2]))
]


def loops(bank: Bank) -> Iterator[None]:
    """Tries each on one example, and on the others only if that fits. Pauses after each body."""
    sources = list(_sources(bank))
    for body in _bodies():
        two = bool(re.search(r"\ba\b", body.python))
        shapes = _TWO_STATES if two else _ONE_STATE
        starts = [(0, 0), (0, 1), (1, 0), (1, 1), (1, 2), (2, 1)] if two else [(0, 0), (1, 1)]
        for source, items, expected in sources:
            bank.meter.charge()
            for start in starts:
                states = a, b = list(start)
                for x in items:
                    a, b = b, body.step(a, b, x)
                    states.append(b)
                for shape in shapes:
                    if same(shape.result(states), expected):
                        _try(bank, source, shape, body, start[not two :])
        yield


def _sources(bank: Bank) -> Iterator[tuple[Term, list[Any], Any]]:
    """The likeliest lists to loop over, each with the entries and result of a telling example."""
    lists = [x for x in bank.arguments if x.kind in ("[I", "[F")]
    counts = [x for x in bank.arguments if x.kind == "I"]
    lists = lists or [
        bank.call(name, x) for x in counts for name in ("naturals", "below", "digits")
    ]
    if bank.kind.lstrip("[") in ("I", "F"):
        for source in filter(None, lists[:_SOURCES]):
            pairs = zip(source.values, bank.expected, strict=False)
            short = [x for x in pairs if type(x[0]) is list and 0 < len(x[0]) <= _LONGEST]
            short = [x for x in short if None not in x[0]]
            if short:
                yield source, *min(short, key=lambda x: abs(len(x[0]) - 7))


def _try(bank: Bank, source: Term, shape: _Shape, body: _Body, start: tuple[int, ...]) -> None:
    step = body.python if len(start) > 1 else re.sub(r"\bb\b", "current", body.python)
    python = shape.python.replace("BODY", step).replace("START", ", ".join(map(str, start)))
    python = python if re.search(r"\bx\b", step) else python.replace("for x", "for _")
    used = body.operations + shape.operations
    cost = shape.cost + body.leaves + len(start) + sum(map(bank.prior.named, body.operations))
    form = Form(Template("result", "L>?", python, 0, " ".join(used)), (False,), False)
    bank.apply(form, (source,), cost)


@functools.cache
def _bodies() -> list[_Body]:
    """Of up to three operations, and each function once. A state is never multiplied by one."""
    sizes: dict[int, list[tuple[str, tuple[str, ...], float]]] = collections.defaultdict(list)
    sizes[0] = [(x, (), cost) for x, cost in ({"b": 0.5, "a": 0.5} | _LEAVES).items()]
    points = [(3, 7, 2), (-5, 2, 4), (11, -6, -3), (0, 1, 9), (4, 3, -8), (-2, -9, 1), (6, 20, 5)]
    seen, found = set(), []
    for size in range(1, 4):
        for left, (name, python) in itertools.product(range(size), _OPERATIONS.items()):
            if size == 3 and (left != 1 or name not in ("plus", "times")):
                continue
            for p, q in itertools.product(sizes[left], sizes[size - 1 - left]):
                stateful = [bool(re.search(r"\b[ab]\b", x[0])) for x in (p, q)]
                code, leaves = python.format(p[0], q[0]), p[2] + q[2]
                if (name == "times" and all(stateful)) or leaves > 5 or (size == 3 and "m" in code):
                    continue
                step = eval(f"lambda a, b, x: {code}")
                if (values := tuple(step(*x) for x in points)) not in seen and len(set(values)) > 1:
                    seen.add(values)
                    sizes[size].append((code, (name, *p[1], *q[1]), leaves))
                    found += [_Body(*sizes[size][-1], step)] * bool(re.search(r"\bb\b", code))
    return found
