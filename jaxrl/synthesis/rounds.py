"""One search: its ways of proposing programs take turns, in rounds that double in length."""

import itertools
import math
from collections.abc import Iterator

from jaxrl.synthesis import decomposition, formulas
from jaxrl.synthesis.bank import Bank
from jaxrl.synthesis.deduction import Deduction
from jaxrl.synthesis.enumeration import Enumeration
from jaxrl.synthesis.loops import loops
from jaxrl.synthesis.search import Guide, guided

_FIRST_ROUND = 600
_ACTIONS_PER_CANDIDATE = 3
"""At most. Pushes and programs that were run before cost no candidate, but take time."""


def rounds(bank: Bank, guide: Guide | None, whole: bool = True) -> Iterator[float]:
    """After each round, the cost up to which all programs have been tried.

    Only the search for a `whole` problem starts others for its parts.
    """
    enumeration, deduction = Enumeration(bank), Deduction(bank)
    room = _ACTIONS_PER_CANDIDATE * _guided_share(bank.meter.budget)
    by_cost, by_value = iter(enumeration), guided(guide, bank, room) if guide else iter(())
    with_state, parts, before = loops(bank), [], 0
    for number in itertools.count():
        total, spent = _FIRST_ROUND * 2**number, bank.meter.spent
        share = _guided_share(min(total, bank.meter.budget))
        _advance(by_value, bank, share - before)
        _advance(by_cost, bank, total // 2)
        deduction.catch_up()
        if number == 1 and deduction.numeric:
            formulas.polynomials(bank)
        if number == 1 and whole:
            parts = [_by_parts(bank, guide, plan) for plan in decomposition.plans(bank)]
        if number > 2:
            _advance(with_state, bank, total // 4)
        for part in parts if number != 3 else ():  # So they fall a round further behind.
            next(part, None)
        before = share
        yield enumeration.cost
        if bank.meter.spent == spent:
            return


def _guided_share(total: int) -> int:
    """Of so many candidates. Each of the network's takes as long as some twenty others."""
    return max(min(total // 2, round(20 * math.sqrt(total))), 1)


def _advance(proposer: Iterator[None], bank: Bank, candidates: int) -> None:
    until = bank.meter.spent + candidates
    for _ in proposer if candidates else ():
        if bank.meter.spent >= until:
            break


def _by_parts(bank: Bank, guide: Guide | None, plan: decomposition.Plan) -> Iterator[None]:
    """A round for each part that lacks a fit. One more round follows when all have one."""
    banks = [Bank(*part, bank.prior, bank.meter) for part in plan.parts]
    searches = [rounds(own, guide, whole=False) for own in banks]
    for last in (False, True):
        waiting = list(zip(banks, searches, strict=True))
        while waiting:
            if None in [next(search, None) for _, search in waiting]:
                return
            if waiting := [x for x in waiting if not x[0].fits]:
                yield
        best = (sorted(own.fits, key=lambda x: x.cost)[: 6 // len(banks)] for own in banks)
        for fits in itertools.product(*best):
            plan.combine(*fits)
        if not last:
            yield
