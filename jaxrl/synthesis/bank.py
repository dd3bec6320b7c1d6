"""The distinct values that a search has computed, and those among them that fit the examples."""

import dataclasses
import marshal
from collections.abc import Callable, Sequence
from typing import Any

from jaxrl.synthesis.cpython import same
from jaxrl.synthesis.kinds import FAILED, UNKNOWN, Form, forms, kind_of
from jaxrl.synthesis.library import NAMED
from jaxrl.synthesis.prior import Prior, literal_cost
from jaxrl.synthesis.terms import Column, Term, run
from jaxrl_envs.codegen.encoding import constants_of

_LARGEST, _USUAL = 30_000, 1_000
"""Bytes of a term's values: the most that are kept, and how many count as one more candidate."""

_DEEPEST, _SHOWN_COST = 4, 6.0


class SpentError(Exception):
    """The budget is used up."""


@dataclasses.dataclass
class Meter:
    """Counts the candidates of a search and of those that it starts."""

    budget: int
    spent: int = 0

    def charge(self, count: int = 1) -> None:
        if self.spent >= self.budget:
            raise SpentError
        self.spent = min(self.spent + count, self.budget)


class Bank:
    """Of programs with the same values it keeps the cheapest.

    `inputs` go on past the examples with probes, whose results are not known. They keep apart
    programs that agree on the examples only.
    """

    def __init__(
        self, inputs: Sequence[Sequence[Any]], expected: Column, prior: Prior, meter: Meter
    ) -> None:
        self.inputs, self.expected, self.prior, self.meter = inputs, expected, prior, meter
        self.size, self.kind = len(expected), kind_of(expected) or "?"
        self.terms: list[Term] = []
        """Each again whenever it gets cheaper."""
        self.fits: list[Term] = []
        self.beliefs: dict[Term, float] = {}
        """The log chance that the network gave to each term that it proposed."""
        self._by_values: dict[bytes, Term] = {}
        self._constants: dict[str, Term] = {}
        self._whole = self.kind.lstrip("[") == "I"
        self.arguments = [
            Term(column, kind_of(column) or "[?", cost, argument=i)
            for i, column in enumerate(zip(*inputs, strict=True))
            for cost in [prior.argument_cost(len(inputs[0]))]
        ]
        for term in self.arguments:
            self._by_values.setdefault(marshal.dumps(term.values, 2), term)
            self._enter(term)
        kinds = "".join(term.kind for term in self.arguments) + self.kind
        named, usual = prior.constants(with_text=bool(set(kinds) & set("S?D")))
        shown = constants_of(list(zip(map(list, inputs), expected, strict=False)))
        named += [(x, min(literal_cost(x), _SHOWN_COST)) for x in shown]
        self.hints = list(dict.fromkeys(self._offer(*x) for x in named))
        """The constants that the problem suggests."""
        for value, cost in usual:
            self._offer(value, cost)

    def constant(self, value: Any, cost: float | None = None) -> Term:
        if (key := repr(value)) not in self._constants:
            cost = literal_cost(value) if cost is None else cost
            self._constants[key] = Term((value,) * len(self.inputs), kind_of([value]) or "?", cost)
        return self._constants[key]

    def _offer(self, value: Any, cost: float) -> Term:
        """A constant for all operations to use."""
        if repr(value) not in self._constants:
            term = self.constant(value, cost)
            self._by_values.setdefault(marshal.dumps(term.values, 2), term)
            self._enter(term)
        return self.constant(value)

    def call(self, name: str, *operands: Term | None) -> Term | None:
        """The plainest form of an operation of the library."""
        if None in operands:
            return None
        terms: Any = operands
        for form in forms(NAMED[name], tuple(x.kind for x in terms)):
            return self.apply(form, terms, self.prior.cost(form))
        return None

    def apply(
        self,
        form: Form,
        operands: tuple[Term, ...],
        cost: float,
        function: Callable[..., Any] | None = None,
    ) -> Term | None:
        """The term with the result's values, unless those are of no use. `cost` is the form's."""
        self.meter.charge()
        function, columns, complete = function or form.function(), [], True
        for operand in operands:
            columns.append(operand.values)
            cost, complete = cost + operand.cost, complete and operand.complete
        try:
            values = tuple(map(function, *columns)) if complete else run(function, columns)
        except Exception:  # On some input, which `run` will find.
            values, complete = run(function, columns), False
        if len(key := marshal.dumps(values, 2)) > _USUAL:
            self.meter.charge(len(key) // _USUAL)
            if len(key) > _LARGEST:
                return None
        if (twin := self._by_values.get(key)) is not None:
            return self._merge(twin, Term(twin.values, twin.kind, cost, form, operands))
        if not complete and 2 * values[: self.size].count(FAILED) > self.size + 1:
            return None
        if not 0 < len(kind := kind_of(values)) <= _DEEPEST:
            return None
        term = self._by_values[key] = Term(values, kind, cost, form, operands, None, complete)
        self._enter(term)
        return term

    def is_fit(self, term: Term) -> bool:
        """It has every result but those that are `UNKNOWN`, and that is at least half of them."""
        first = term.values[0]
        if first is not UNKNOWN and not same(first, self.expected[0]):
            return False
        known = [x for x in zip(term.values, self.expected, strict=False) if x[0] is not UNKNOWN]
        if 2 * len(known) < self.size or (self._whole and "F" in term.kind):
            return False
        return all(same(*pair) for pair in known)

    def _enter(self, term: Term) -> None:
        self.terms.append(term)
        if self.is_fit(term):
            self.fits.append(term)

    def _merge(self, twin: Term, term: Term) -> Term:
        """A fit is kept in each of its spellings, since they answer the text differently."""
        if twin in term.operands and all(x is twin or x.argument is None for x in term.operands):
            return twin
        term.complete = twin.complete
        if term.cost < twin.cost + 5 and self.is_fit(twin):
            self.fits.append(term)
        if term.cost < twin.cost - 1e-6 and twin.form is not None:
            self._by_values[marshal.dumps(twin.values, 2)] = term
            self.terms.append(term)
            return term
        return twin
