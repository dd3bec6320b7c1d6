"""The chance that each fit is the function that was meant, and that none of them is.

It is a softmax over the fits and one more outcome, whose logits are linear in a few features.
`benchmarks/code_calibration.py` fits the weights.
"""

import collections
import functools
import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from jaxrl.synthesis.bank import Bank
from jaxrl.synthesis.kinds import FAILED, UNKNOWN
from jaxrl.synthesis.terms import Column, Term

WEIGHTS = Path(__file__).with_name("weights.json")
OF_A_FIT = (
    "cost",
    "size",
    "unexplained",
    "ignored",
    "unspoken",
    "parity",
    "unused",
    "failures",
    "constant",
    "inexact",
    "literals",
    "new",
)
OF_NONE = ("one", "evidence", "log_evidence", "boolean", "log_examples", "demands")

_CONSIDERED, _KEPT = 300, 40


class Fit(NamedTuple):
    term: Term
    results: Column
    """On the probes."""
    features: list[float]


class Behaviour(NamedTuple):
    """Fits that agree on all probes, from the likeliest."""

    fits: list[Fit]
    chance: float


class Ranking:
    def __init__(self, bank: Bank, probes: Sequence[Sequence[Any]], essential: list[int]) -> None:
        """`essential` are the arguments that a function should use."""
        self.bank, self.probes, self.essential = bank, probes, set(essential)
        self.refuted: set[Term] = set()
        self._known: dict[Term, Column] = {}
        self._outline, self._fit = functools.cache(self._outline), functools.cache(self._fit)
        evidence = min(_evidence(bank.expected), 60)
        self.features = [1, evidence / 10, math.log1p(evidence), bank.kind == "B"]
        self.features += [math.log(bank.size), bank.prior.unexplained([])]

    def fits(self) -> list[Fit]:
        """The likeliest."""
        terms = sorted((x for x in self.bank.fits if x not in self.refuted), key=lambda x: x.cost)
        own = weights()[0][: OF_A_FIT.index("failures")]
        terms = sorted(terms[:_CONSIDERED], key=lambda x: -float(own @ self._outline(x)))
        return list(map(self._fit, terms[:_KEPT]))

    def behaviours(self) -> list[Behaviour]:
        """From the likeliest."""
        if not (fits := self.fits()):
            return []
        shares = chances(*weights(), np.array([x.features for x in fits]), np.array(self.features))
        groups = collections.defaultdict(list)
        for i in np.argsort(-shares, kind="stable"):
            groups[_rounded(fits[i].results)].append(i)
        found = [Behaviour([fits[i] for i in x], float(shares[x].sum())) for x in groups.values()]
        return sorted(found, key=lambda x: -x.chance)

    def plainest(self, behaviour: Behaviour) -> list[Term]:
        """Its fits without the steps that make no difference, from the shortest."""
        wanted, ignored = _rounded(behaviour.fits[0].results), self.ignored(behaviour.fits[0].term)

        def is_alike(term: Term) -> bool:
            whole = self.bank.is_fit(term) and self.ignored(term) <= ignored
            return whole and _rounded(term.on(self.probes, self._known)) == wanted

        def pruned(term: Term) -> Term:
            shorter = next(filter(is_alike, term.shortcuts()), None)
            return term if shorter is None else pruned(shorter)

        terms = [fit.term for fit in behaviour.fits[:8]]
        return sorted(map(pruned, terms), key=lambda x: len(x.operations()))

    def question(self, behaviours: list[Behaviour]) -> int | None:
        """The probe whose result would tell most, among those on which the first two differ."""

        def gain(probe: int) -> tuple[float, int]:
            shares = collections.Counter()
            for fits, chance in behaviours:
                shares[_rounded(fits[0].results[probe])] += chance  # pyright: ignore
            total = shares.total() + 1e-30
            entropy = -sum(x / total * math.log(x / total + 1e-30) for x in shares.values())
            valid = not any(x.fits[0].results[probe] in (FAILED, UNKNOWN) for x in behaviours[:2])
            return round(entropy + valid, 1), -len(repr(self.probes[probe]))

        firsts = [map(_rounded, x.fits[0].results) for x in behaviours[:2]]
        disputed = [i for i, x in enumerate(zip(*firsts, strict=True)) if len(set(x)) > 1]
        return max(disputed, key=gain, default=None)

    def ignored(self, term: Term) -> int:
        """How many essential arguments it does not use."""
        return len(self.essential - {x.argument for x in term.parts()})

    def _outline(self, term: Term) -> list[float]:
        """The first features, which need no probes."""
        names, cost = term.operations(), term.shared_cost() or term.cost
        prior, constants = self.bank.prior, [x.values[0] for x in term.parts() if x.is_constant]
        unspoken = prior.unspoken(names)
        return [
            *(cost, len(names), prior.unexplained(names), self.ignored(term)),
            *(len(unspoken), bool({"even", "odd"} & set(unspoken)), prior.unused(constants)),
        ]

    def _fit(self, term: Term) -> Fit:
        bank, results, parts = self.bank, term.on(self.probes, self._known), term.parts()
        answers = {_rounded(x) for x in results if x is not FAILED and x is not UNKNOWN}
        shown = set(map(_rounded, bank.expected))
        features = [
            results.count(FAILED) / max(len(results), 1),
            len(answers) < 2,
            max(map(_inexactness, term.values, bank.expected)),
            sum(x.cost - 3 for x in parts if x.is_constant and x.cost > 3),
            bank.kind != "B" and len(shown) == bank.size and answers <= shown,
        ]
        return Fit(term, results, [*self._outline(term), *map(float, features)])


@functools.cache
def weights() -> tuple[np.ndarray, np.ndarray, float]:
    """Of a fit's features and of the problem's, and the chance that the surest answer is right."""
    saved = json.loads(WEIGHTS.read_text())
    fit, none = (np.array([saved[x][name] for name in names]) for x, names in _PARTS)
    return fit, none, saved["ceiling"]


_PARTS = ("fit", OF_A_FIT), ("none", OF_NONE)


def chances(
    of_a_fit: np.ndarray,
    of_none: np.ndarray,
    ceiling: float,
    fits: Float[np.ndarray, "N F"],
    problem: Float[np.ndarray, " G"],
) -> Float[np.ndarray, " N"]:
    logits = np.append(fits @ of_a_fit, problem @ of_none)
    odds = np.exp(logits - logits.max())
    return ceiling * odds[:-1] / odds.sum()


def _inexactness(found: Any, expected: Any) -> int:
    """0 if they are equal, 1 if `expected` may be `found` as someone rounded it, and else 3."""
    if found is UNKNOWN or _rounded(found) == _rounded(expected):
        return 0
    if type(expected) is not float:
        return 1
    decimals = len(np.format_float_positional(expected, trim="-").partition(".")[2])
    return 1 if abs(found - expected) <= 0.51 * 10.0**-decimals else 3


def _evidence(results: Column) -> float:
    """Minus the log of the chance that a wrong program gives these results, roughly."""

    def surprise(x: Any) -> float:
        if type(x) is int and x and x % 100 == 0:  # People like round numbers.
            return 1 + surprise(x // 100)
        if type(x) in (int, float):
            return math.log(abs(x) + 3) + 3 * (x != round(x))
        if type(x) in (str, list, dict):
            return min(1 + len(repr(x)) / 3, 6)
        return math.log(2)

    counts = collections.Counter(map(repr, results))
    total = sum(map(surprise, {repr(x): x for x in results}.values()))
    return total + sum((n - 1) * math.log(len(results) / n) for n in counts.values())


def _rounded(x: Any) -> str:
    """Equal for values that differ by rounding alone."""
    if type(x) in (list, tuple):
        return f"[{','.join(map(_rounded, x))}]"
    if type(x) is dict:
        return repr(sorted((repr(key), _rounded(y)) for key, y in x.items()))
    return f"{x + 0.0:.9g}" if type(x) is float or (type(x) is int and abs(x) < 1e9) else _text(x)


def _text(x: Any) -> str:
    return hex(x) if type(x) is int else repr(x)
