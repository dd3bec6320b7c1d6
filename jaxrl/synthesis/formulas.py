"""Formulas whose constants are solved for, and not searched: lines and polynomials."""

import collections
import functools
import itertools
import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from jaxrl.synthesis.bank import Bank
from jaxrl.synthesis.cpython import TOLERANCE
from jaxrl.synthesis.terms import Term

_SUBSETS = 1500
"""The most sets of monomials of one size that are tried."""

Monomial = tuple[int, ...]
"""The arguments that are multiplied."""


def line(bank: Bank, term: Term, xs: Sequence[Any]) -> None:
    """Tries `slope * term + offset`, given the values of `term` on the examples."""
    ys, exact = bank.expected, bank.kind == "I"
    if len(xs) < 3:  # Any line would fit, so it has just one constant.
        if xs[0] and term.cost < 9:
            _line(bank, term, Fraction(ys[0]) / Fraction(xs[0]), Fraction(0))
            _line(bank, term, Fraction(1), Fraction(ys[0]) - Fraction(xs[0]))
        return
    far = xs.index(max(xs)), xs.index(min(xs))
    run, rise = xs[far[0]] - xs[far[1]], ys[far[0]] - ys[far[1]]
    x0, y0 = xs[far[1]], ys[far[1]]
    slack = 0 if exact else TOLERANCE * abs(run)
    for x, y in zip(xs, ys, strict=True):
        if not abs((y - y0) * run - (x - x0) * rise) <= slack * (abs(y) + abs(y0)):
            return
    if run and rise and len(set(xs)) > 2:
        slope = Fraction(rise) / Fraction(run)
        offset = Fraction(y0) - slope * Fraction(x0)
        if not exact and xs[far[0]] and abs(offset) < 2 * TOLERANCE * abs(y0):
            _line(bank, term, Fraction(ys[far[0]]) / Fraction(xs[far[0]]), Fraction(0))
            if slope != 1:  # The offset is then only rounding.
                return
        # With one point to spare, some term of a search's thousands fits any large results.
        if len(set(xs)) > 3 or term.cost < 6 or min(abs(slope), abs(offset)) <= 20:
            _line(bank, term, slope, offset)


def _line(bank: Bank, term: Term, slope: Fraction, offset: Fraction) -> None:
    if bank.kind == "I":
        over = math.lcm(slope.denominator, offset.denominator)
        if slope and over <= 100 and abs(slope) <= 10**4:
            total = _sum(bank, [(int(slope * over), term), (int(offset * over), None)])
            _divided(bank, total, over)
    elif slope:
        for scaled in _scaled(bank, term, float(slope)):
            if offset:
                shift = bank.constant(_rounded(float(offset)))
                bank.call("plus", scaled, shift)


def _scaled(bank: Bank, term: Term, factor: float) -> list[Term | None]:
    """Ways to write `factor * term`, with a small fraction of 1, pi or a root, or with decimals."""
    root = functools.partial(bank.call, "sqrt")
    bases = {1: lambda: term, math.pi: lambda: bank.call("times_pi", term)}
    bases |= {
        n**0.5: lambda n=n: bank.call("times", root(bank.constant(n)), term) for n in (2, 3, 5)
    }
    found = []
    for base, make in bases.items():
        for ratio in (Fraction(factor / base).limit_denominator(n) for n in (12, 360)):
            round_one = ratio.denominator <= 12 or 3600 % ratio.denominator == 0
            if round_one and math.isclose(ratio * base, factor, rel_tol=TOLERANCE):
                top = _sum(bank, [(ratio.numerator, make())])
                found.append(_divided(bank, top, ratio.denominator))
                break
    return [*found, bank.call("times", term, bank.constant(_rounded(factor)))]


def _rounded(x: float) -> float:
    """Exactly, if eight digits do that, or else with as few as keep it well within tolerance."""
    if not math.isclose(x, exact := float(f"{x:.8g}"), rel_tol=1e-13):
        shorter = (float(f"{x:.{digits}g}") for digits in range(1, 7))
        exact = next((y for y in shorter if math.isclose(x, y, rel_tol=1e-5)), float(f"{x:.6g}"))
    x = exact
    return int(x) if x.is_integer() else x


def polynomials(bank: Bank) -> None:
    """Tries sums of a few monomials of the numeric arguments, with small fractions before them."""
    variables = [x for x in bank.arguments if x.kind in ("I", "F") and None not in x.values]
    if not 0 < len(variables) <= 4 or bank.size < 2:
        return
    degree = {1: 6, 2: 3, 3: 3, 4: 2}[len(variables)]
    places = range(len(variables))
    monomials = [
        x for n in range(degree + 1) for x in itertools.combinations_with_replacement(places, n)
    ]
    columns = np.array([x.values[: bank.size] for x in variables], float)
    if abs(columns).max() > 1e9:
        return
    table = np.array([columns[list(x)].prod(0) for x in monomials])
    for size in range(2, min(bank.size, 5) + 1):
        if math.comb(len(monomials), size) > _SUBSETS:
            return
        subsets = np.array(list(itertools.combinations(range(len(monomials)), size)))
        bank.meter.charge(len(subsets))
        for subset, weights in _solutions(table, subsets, np.array(bank.expected, float))[:20]:
            for base in (1, math.pi) if bank.kind == "F" else (1,):
                parts = dict(zip((monomials[i] for i in subset), weights / base, strict=True))
                _polynomial(bank, variables, parts, base != 1)


def _solutions(table: np.ndarray, subsets: np.ndarray, ys: np.ndarray) -> list[tuple[Any, Any]]:
    """The subsets of monomials that give `ys`, with their weights."""
    sizes = abs(ys).clip(1e-3 * abs(ys).max() + 1e-9)
    systems = (table / sizes)[subsets].swapaxes(1, 2)
    scales = abs(systems).max(1, keepdims=True).clip(1e-30)
    weights = np.linalg.pinv(systems / scales) @ (ys / sizes) / scales[:, 0]
    good = abs((systems @ weights[..., None])[..., 0] - ys / sizes).max(1) < 1e-6
    return list(zip(subsets[good], weights[good], strict=True))


def _polynomial(
    bank: Bank, variables: list[Term], weights: dict[Monomial, float], with_pi: bool
) -> None:
    finest = 100 if len(weights) < bank.size - 1 else 30
    ratios = {x: Fraction(weight).limit_denominator(finest) for x, weight in weights.items()}
    over = math.lcm(*(x.denominator for x in ratios.values()))
    most = 15 if len(weights) == bank.size else 1000
    for x, ratio in ratios.items():
        if not 0 < abs(ratio * over) <= most or not math.isclose(ratio, weights[x], rel_tol=2e-3):
            return

    def product(powers: collections.Counter[int]) -> Term | None:
        factors = [_power(bank, variables[i], n) for i, n in powers.items()]
        return functools.reduce(functools.partial(bank.call, "times"), factors) if factors else None

    powers = {x: collections.Counter(x) for x in sorted(ratios, key=len, reverse=True)}
    shared = functools.reduce(collections.Counter.__and__, powers.values())
    factor = math.gcd(*(int(x * over) for x in ratios.values()))
    parts = [(int(ratios[x] * over) // factor, product(n - shared)) for x, n in powers.items()]
    total, outside = _sum(bank, parts), _sum(bank, [(factor, product(shared))])
    if shared or factor > 1:
        total = bank.call("times", outside, total)
    _divided(bank, bank.call("times_pi", total) if with_pi else total, over)


def _power(bank: Bank, x: Term, n: int) -> Term | None:
    if n > 3:
        return bank.call("power", x, bank.constant(n))
    return x if n == 1 else bank.call("square" if n == 2 else "cube", x)


def _sum(bank: Bank, parts: list[tuple[int, Term | None]]) -> Term | None:
    """Of multiples of terms, where None is the number 1."""
    total = None
    for count, term in sorted((x for x in parts if x[0]), key=lambda x: x[0] < 0):
        size = bank.constant(count if total is None else abs(count))
        if term is not None and size.values[0] != 1:
            term = bank.call("times", size, term)
        term = term or size
        total = term if total is None else bank.call("plus" if count > 0 else "minus", total, term)
    return total


def _divided(bank: Bank, term: Term | None, over: int) -> Term | None:
    if over == 1:
        return term
    return bank.call("quotient" if bank.kind == "I" else "ratio", term, bank.constant(over))
