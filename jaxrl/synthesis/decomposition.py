"""Smaller problems whose answers make up the whole: what to do with each entry, or each part."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from jaxrl.synthesis.bank import Bank
from jaxrl.synthesis.kinds import Form
from jaxrl.synthesis.library import Template
from jaxrl.synthesis.terms import Column, Term
from jaxrl.synthesis.writing import program_of
from jaxrl_envs.codegen.printer import to_template

_SOURCES, _SOURCE_COST, _EXAMPLES, _PROBES = 2, 7.5, 10, 3


class Part(NamedTuple):
    inputs: Sequence[Sequence[Any]]
    expected: Column


class Plan(NamedTuple):
    parts: list[Part]
    combine: Callable[..., Any]
    """Enters in the bank what a fit of each part makes."""


def plans(bank: Bank) -> list[Plan]:
    return [*_by_part(bank), *_by_entry(bank)]


def _by_part(bank: Bank) -> Iterator[Plan]:
    """The two or three entries of a result, or the keys and the values of a dict."""
    ys, types = bank.expected, set(map(type, bank.expected))
    if types == {dict}:
        name, columns = "table", zip(*((list(y), list(y.values())) for y in ys), strict=True)
    elif types == {list} and set(map(len, ys)) in ({2}, {3}):
        name, columns = "pair" if len(ys[0]) == 2 else "triple", zip(*ys, strict=True)
    else:
        return
    yield Plan([Part(bank.inputs, x) for x in columns], functools.partial(bank.call, name))


def _by_entry(bank: Bank) -> Iterator[Plan]:
    """Where the result has an entry for each of a list's, or is a selection from them."""
    lists = [x for x in bank.terms if x.kind[0] == "[" and x.cost < _SOURCE_COST and x.complete]
    opened = [bank.call(name, x) for x in bank.arguments for name in ("words", "letters", "items")]
    lists = sorted(filter(None, [*lists, *opened]), key=lambda x: (x not in opened, x.cost))
    lists = [x for x in bank.arguments if x.kind[0] == "["] + lists
    for goal, closing in _as_lists(bank.expected):
        found = (_entrywise(bank, source, goal, closing) for source in dict.fromkeys(lists))
        yield from [plan for plan, _ in zip(filter(None, found), range(_SOURCES), strict=False)]


def _as_lists(ys: Column) -> Iterator[tuple[list[list[Any]], str | None]]:
    """The results as lists, with the operation that makes the results of those."""
    types = set(map(type, ys))
    if types == {list}:
        yield list(ys), None
    elif types == {dict}:
        yield [list(map(list, y.items())) for y in ys], "paired"
    elif types == {str} and any(" " in y for y in ys):
        yield [y.split(" ") for y in ys], "sentence"
    if types == {str}:
        yield list(map(list, ys)), "glued"


def _entrywise(bank: Bank, source: Term, goal: list[list[Any]], closing: str | None) -> Plan | None:
    if set(map(type, source.values)) != {list} or goal == list(source.values[: bank.size]):
        return None
    pairs = list(zip(source.values, goal, strict=False))
    selects = all([x for x in xs if x in ys] == ys for xs, ys in pairs)
    if not selects and any(len(xs) != len(ys) for xs, ys in pairs):
        return None
    others = [x for x in bank.arguments if x not in source.parts()][:2]
    cases, probes = {}, []
    for i, xs in enumerate(source.values):
        rows = [(x, *(other.values[i] for other in others)) for x in xs]
        probes += rows[:1] * (i >= bank.size)
        for j, row in enumerate(rows if i < bank.size else ()):
            y = row[0] in goal[i] if selects else goal[i][j]
            if cases.setdefault(repr(row), (j, row, y))[2] != y:
                return None
    if not cases:
        return None

    def combine(body: Term) -> None:
        entries = _for_each(bank, body, (source, *others), "keep" if selects else "convert")
        whole = bank.call("kept", source, entries) if selects else entries
        if closing:
            bank.call(closing, whole)

    _, rows, ys = zip(*_varied(list(cases.values())), strict=True)
    return Plan([Part([*rows, *probes[:_PROBES]], ys)], combine)


def _varied(cases: list[tuple[int, Any, Any]]) -> list[tuple[int, Any, Any]]:
    """A few, from all the lists, and with as many results as can be."""
    cases, counts = sorted(cases, key=lambda x: x[0]), {}

    def repeats(case: tuple[int, Any, Any]) -> int:
        outcome = "same" if case[1][0] == case[2] else repr(case[2])
        counts[outcome] = counts.get(outcome, 0) + 1
        return counts[outcome]

    return sorted(cases, key=repeats)[:_EXAMPLES]


def _for_each(bank: Bank, body: Term, operands: tuple[Term, ...], name: str) -> Term | None:
    """`body` as one operation, on each entry of the first of `operands`."""
    python = to_template(program_of(body, len(operands)), len(operands))
    template = Template(name, "V" * len(operands) + ">?", python, 0, " ".join(body.operations()))
    form = Form(template, (True, *[False] * (len(operands) - 1)), False)
    used = {x.argument for x in body.parts()}
    spare = sum(x.cost for x in operands[1:])
    kept = operands[: max(x or 0 for x in used) + 1]
    if len(kept) < len(operands):
        return _for_each(bank, body, kept, name)
    return bank.apply(form, operands, body.shared_cost() + 1 - spare)
