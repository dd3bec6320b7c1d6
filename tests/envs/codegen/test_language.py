"""The interpreter and the printer, against CPython."""

import jax
import numpy as np
import pytest

from code_fidelity import compare
from jaxrl_envs.codegen.board import Typed, pick
from jaxrl_envs.codegen.interpreter import execute
from jaxrl_envs.codegen.language import OPERATIONS
from jaxrl_envs.codegen.values import FAILED, FINE, UNKNOWN, Type, decode

NUMBERS = {operation.name: number for number, operation in enumerate(OPERATIONS)}


def test_random_programs_equal_cpython_or_are_flagged():
    counts, checked, faults = compare(4000)
    assert not faults, faults[0]
    assert checked.keys() == NUMBERS.keys() and len(NUMBERS) == len(OPERATIONS)
    assert counts["equal"] > 0.7 * counts.total()


@pytest.mark.parametrize(
    ("name", "operands", "status", "result"),
    [
        ("quotient", (-7, 2), FINE, -4),
        ("remainder", (-7, 2), FINE, 1),
        ("remainder", (7, -2), FINE, -1),
        ("remainder", (7, 0), FAILED, None),
        ("times", (46_000, 46_000), FINE, 2_116_000_000),
        ("times", (65_536, 65_536), UNKNOWN, None),  # It wraps to 0.
        ("divisor", (-(2**31), 3), UNKNOWN, None),  # Euclid's loop would never end.
        ("power", (2, -1), FAILED, None),
        ("product", ([],), FINE, 1),
        ("largest", ([],), FAILED, None),
        ("item", ([4, 5], -2), FINE, 4),
        ("head", ("abc", -5), FINE, ""),
        ("naturals", (65,), UNKNOWN, None),
        ("joined", ("a" * 33, "b" * 32), UNKNOWN, None),
    ],
)
def test_edges(name, operands, status, result):
    typed = Typed.of([[x] for x in operands], 3)
    kind = OPERATIONS[NUMBERS[name]].typings()[tuple(map(Type, typed.kind[: len(operands)]))]
    value = jax.device_get(execute(np.int32(NUMBERS[name]), typed.value, np.int32(kind)))
    assert (value.status == status).all()
    assert status != FINE or decode(pick(value, np.s_[:1], np), kind) == [result]
