"""Programs from the cheapest up, each an operation on values that are already in the bank."""

import collections
import dataclasses
import itertools
import math
from collections.abc import Iterator
from typing import Any

from jaxrl.synthesis.bank import Bank
from jaxrl.synthesis.kinds import Form, forms, ways
from jaxrl.synthesis.library import COMMUTE, LIBRARY
from jaxrl.synthesis.terms import Term

_UNIT, _LEVELS = 0.5, 80
"""The cost of a level, and the last."""

_DELAY = 2
"""Levels that an operation waits if its result is of another kind than the answer."""

_BELIEVED, _DOUBT = 2.0, 0.7
"""A term that the network proposed is built on as if it cost no more than the first, plus the
second times minus its log chance."""

_DEDUCED = {"either_way", "triple"}
_ALIGNED = {"first_match", "first_found", "leading", "table", "grouped", "zipped"}


@dataclasses.dataclass(slots=True)
class _Rule:
    form: Form
    kinds: tuple[str, ...]
    cost: float
    level: int
    done: int = 0
    """The total of its operands' levels up to which it has been applied."""
    result: str | None = None
    """Its kind, once it has given one."""


class Enumeration:
    def __init__(self, bank: Bank) -> None:
        self.bank, self.level, self._absorbed = bank, 0, 0
        self._pools: dict[str, dict[int, list[Term]]] = {}
        self._rules: list[_Rule] = []

    @property
    def cost(self) -> float:
        """Up to which all programs have been tried."""
        return (self.level - 1) * _UNIT

    def __iter__(self) -> Iterator[None]:
        """Pauses after each candidate."""
        while self.level < _LEVELS:
            self.level += 1
            self._absorb()
            for rule in self._rules:
                late = rule.result not in (None, self.bank.kind)
                while rule.done < self.level - rule.level - _DELAY * late:
                    rule.done += 1
                    yield from self._apply(rule)

    def _apply(self, rule: _Rule) -> Iterator[None]:
        (template, looped, _), function, pools = rule.form, None, map(self._pools.get, rule.kinds)
        commutes = template.name in COMMUTE and len(set(rule.kinds)) == 1
        aligned = sum(looped[:2]) == 2 or template.keyed or template.name in _ALIGNED
        for operands in _operands(list(pools), rule.done, commutes):
            if operands[0].is_constant and all(x.is_constant for x in operands):
                continue
            if len(set(operands)) < len(operands) or (aligned and not _are_aligned(*operands[:2])):
                continue
            function = function or rule.form.function()
            if (term := self.bank.apply(rule.form, operands, rule.cost, function)) is not None:
                rule.result = term.kind
            yield

    def _absorb(self) -> None:
        old = set(self._pools)
        for term in self.bank.terms[self._absorbed :]:
            if term.form is None or term.values.count(term.values[0]) < len(term.values):
                pool = self._pools.setdefault(term.kind, collections.defaultdict(list))
                believed = _BELIEVED - _DOUBT * self.bank.beliefs.get(term, -math.inf)
                pool[max(round(min(term.cost, believed) / _UNIT), 1)].append(term)
        self._absorbed = len(self.bank.terms)
        if len(old) < len(self._pools):
            self._add_rules(old)

    def _add_rules(self, old: set[str]) -> None:
        """Those for operands of which one is not of an `old` kind."""
        letters = {letter for template in LIBRARY for letter in template.signature[:-2]}
        taken = {letter: [kind for kind in self._pools if ways(letter, kind)] for letter in letters}
        for template in (x for x in LIBRARY if x.name not in _DEDUCED):
            for kinds in itertools.product(*(taken[x] for x in template.signature[:-2])):
                if old.issuperset(kinds) or (template.name in COMMUTE and kinds[0] < kinds[1]):
                    continue
                for form in forms(template, kinds):
                    cost = self.bank.prior.cost(form)
                    self._rules.append(_Rule(form, kinds, cost, max(round(cost / _UNIT), 3)))


def _operands(pools: list[Any], total: int, commutes: bool) -> Iterator[tuple[Term, ...]]:
    """A term from each pool, such that their levels make `total`."""
    first, *others = pools
    if not others:
        yield from zip(first.get(total, ()), strict=True)
        return
    for level, terms in first.items():
        if commutes and 2 * level == total:
            yield from itertools.combinations(terms, 2)
        elif level < total and (not commutes or 2 * level > total):
            for rest in _operands(others, total - level, False):
                for term in terms:
                    yield term, *rest


def _are_aligned(a: Term, b: Term) -> bool:
    try:
        return len(a.values[0]) == len(b.values[0]) and len(a.values[-1]) == len(b.values[-1])
    except TypeError:  # One has no value there.
        return False
