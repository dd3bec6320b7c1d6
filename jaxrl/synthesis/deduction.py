"""Last steps that are worked out backwards from the expected results."""

import contextlib
import functools
import math
import operator
from collections.abc import Iterable
from typing import Any

from jaxrl.synthesis import formulas
from jaxrl.synthesis.bank import Bank
from jaxrl.synthesis.cpython import same
from jaxrl.synthesis.terms import Term

_MARGIN, _DEAREST = 3.0, 34.0
"""Nothing is built that costs this much more than a fit, or this much in all."""

_TESTS, _BRANCHES = 80, 3


class Deduction:
    def __init__(self, bank: Bank) -> None:
        self.bank, self._seen, self.limit = bank, 0, _DEAREST
        self.numeric = set(map(type, bank.expected)) <= {int, float}
        self._numbers: dict[tuple[Any, ...], Term] = {}
        self._tests: dict[int, Term] = {}
        self._right: dict[int, Term] = {}
        """By the examples, as bits, on which a test is true, and on which a term is right."""
        for y in bank.expected:
            if bank.expected.count(y) > 1 or not y or y == -1:
                _keep(self._right, self._matches(bank.constant(y)), bank.constant(y))

    def catch_up(self) -> None:
        """With the terms that are new in the bank."""
        bank = self.bank
        new, self._seen = bank.terms[self._seen :], len(bank.terms)
        self.limit = min([self.limit, *(x.cost + _MARGIN for x in bank.fits)])
        for term in new:
            if term.cost > self.limit - 2:
                continue
            values = term.values[: bank.size]
            if term.kind == "B" and set(map(type, values)) == {bool}:
                _keep(self._tests, _bits(values), term)
            if term.kind == bank.kind or bank.kind in ("F", "?"):
                _keep(self._right, self._matches(term), term)
            if self.numeric and term.kind in ("I", bank.kind):
                with contextlib.suppress(TypeError, ValueError, OverflowError):  # Not all numbers.
                    self._arithmetic(term, values)
        self._branch()

    def _matches(self, term: Term) -> int:
        alike = same if "F" in self.bank.kind else operator.eq
        return _bits(map(alike, term.values, self.bank.expected))

    def _arithmetic(self, term: Term, xs: tuple[Any, ...]) -> None:
        """Looks up the other operand, if the result is `term` and another in one operation."""
        bank, ys, find = self.bank, self.bank.expected, self._numbers.get
        if term.cost >= getattr(find(xs), "cost", math.inf):
            return
        self._numbers[xs] = term
        gaps = tuple(map(operator.sub, xs, ys))
        if term.form is not None or term.argument is not None:
            formulas.line(bank, term, xs)
        if bank.kind != "I":
            return
        self._join("minus", term, find(gaps))
        self._join("plus", term, find(tuple(map(operator.neg, gaps))))
        self._join("minus", find(tuple(map(operator.add, xs, ys))), term)
        if 0 not in xs:
            self._join("quotient", find(tuple(map(operator.mul, xs, ys))), term)
            if not any(map(operator.mod, ys, xs)):
                self._join("times", term, find(tuple(map(operator.floordiv, ys, xs))))
        if bank.size > 2 and term.cost < 9 and min(ys) >= 0 and (top := max(ys)) > 1:
            divisor = xs[ys.index(top)] // top
            if divisor > 4 and all(x // divisor == y for x, y in zip(xs, ys, strict=True)):
                self._join("quotient", term, bank.constant(divisor))
        if bank.size > 2 and (modulus := math.gcd(*gaps)) > max(ys) >= 0:
            self._join("remainder", term, bank.constant(modulus))

    def _join(self, name: str, a: Term | None, b: Term | None) -> None:
        if a and b and a.cost + b.cost + self.bank.prior.named(name) < self.limit:
            joined = self.bank.call(name, a, b)
            if joined and self.bank.is_fit(joined):
                self.limit = min(self.limit, joined.cost + _MARGIN)

    def _branch(self) -> None:
        """Joins terms that are each right on some examples, by tests that tell those apart."""
        cheapest = functools.partial(sorted, key=lambda x: x[1].cost)
        tests, right = cheapest(self._tests.items())[:_TESTS], cheapest(self._right.items())
        choosing = self.bank.prior.named("either_way")

        @functools.cache
        def plan(examples: int, branches: int) -> tuple[float, Any]:
            """The cost of being right on `examples`, and a term or a test with two plans."""
            best = next(
                ((x.cost, x) for bits, x in right if examples & ~bits == 0), (math.inf, None)
            )
            for bits, test in tests if branches > 1 else ():
                if 0 != examples & bits != examples and test.cost + choosing < best[0]:
                    for split in {(1, branches - 1), (branches - 1, 1)}:
                        sides = list(map(plan, (examples & bits, examples & ~bits), split))
                        cost = choosing + test.cost + sides[0][0] + sides[1][0]
                        best = min(
                            best, (cost, (test, sides[0][1], sides[1][1])), key=lambda x: x[0]
                        )
            return best

        def build(part: Any) -> Term | None:
            return (
                part if isinstance(part, Term) else self.bank.call("either_way", *map(build, part))
            )

        cost, tree = plan(2**self.bank.size - 1, _BRANCHES)
        if cost < self.limit and self.bank.kind != "B":
            build(tree)


def _bits(flags: Iterable[bool]) -> int:
    return sum(1 << i for i, flag in enumerate(flags) if flag)


def _keep(cheapest: dict[int, Term], bits: int, term: Term) -> None:
    if bits and (bits not in cheapest or term.cost < cheapest[bits].cost):
        cheapest[bits] = term
