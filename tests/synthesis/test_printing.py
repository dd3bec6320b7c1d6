"""What the search computes, against the printed function in CPython."""

import copy
import itertools
import random
import time

import code_problems
from jaxrl.synthesis import writing
from jaxrl.synthesis.bank import Bank, Meter
from jaxrl.synthesis.kinds import FAILED, UNKNOWN, forms, ways
from jaxrl.synthesis.library import LIBRARY
from jaxrl.synthesis.prior import Prior
from jaxrl_envs.codegen.limits import with_lists
from jaxrl_envs.codegen.printer import Header, write

DRAWS = ["small", "k", "length", "xs", "ys", "reals", "line", "mixed", "char", "bits", "words"]
DRAWS += ["grid", "scores", "stock", "gappy"]
NAMES = [*DRAWS[:-3], "x", "sum", "math"]


def test_random_programs_of_every_operation_print_as_what_they_compute():
    chance, seen = random.Random(0), set()
    rows = [[with_lists(code_problems.DRAWS[name](chance)) for name in DRAWS] for _ in range(3)]
    bank = Bank(rows, (None,), Prior("", ""), Meter(10**7))
    pool = [*bank.terms, bank.call("text", bank.arguments[2])]
    for template in itertools.chain(*[LIBRARY] * 5):
        letters = template.signature[:-2]
        options = [[x for x in pool if ways(letter, x.kind)] for letter in letters]
        for _ in range(60 if all(options) else 0):
            operands = tuple(map(chance.choice, options))
            if not (usable := forms(template, tuple(x.kind for x in operands))):
                continue
            term = bank.apply(form := chance.choice(usable), operands, 0)
            bank._by_values.clear()
            if not term or term.form is not form or FAILED in term.values or UNKNOWN in term.values:
                continue
            code = write(Header("f", NAMES), writing.program_of(term, len(NAMES)))
            exec(code, names := {})
            assert tuple(names["f"](*row) for row in copy.deepcopy(rows)) == term.values, code
            seen.add(template.name)
            pool += [term] * (len(term.parts()) < 7 and len(repr(term.values)) < 500)
            break
    assert {x.name for x in LIBRARY} - seen == set()


def test_no_operation_takes_long_on_huge_numbers_or_long_values():
    row = [10**12, -(10**12), 3, 2.5, "01" * 200, [10**12] * 300, ["ab"] * 300, [[1, 2]] * 300]
    bank = Bank([row, [*row[:3], 5, *row[4:]]], (None,), Prior("", ""), Meter(10**9))
    for template in LIBRARY:
        for operands in itertools.product(bank.arguments, repeat=len(template.signature) - 2):
            for form in forms(template, tuple(x.kind for x in operands)):
                began = time.process_time()
                bank.apply(form, operands, 0)
                assert time.process_time() - began < 5, form
