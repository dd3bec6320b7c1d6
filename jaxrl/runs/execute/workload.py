"""How large a traced program is."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from jax.extend.core import jaxprs_in_params


class Workload(NamedTuple):
    operations: int
    """In its text, where a loop's or a shared function's count once."""
    largest_array: int
    """In bytes, of the results of matrix products and loops. Others may never be stored."""
    largest_product: int
    """In multiplications, of its matrix products and convolutions."""

    @classmethod
    def of(cls, traced: Any) -> "Workload":
        """From a closed jaxpr."""
        equations = list(_equations(traced.jaxpr, set()))
        stored = [x for x in equations if x.primitive.name in ("dot_general", "scan")]
        sizes = (x.aval.size * x.aval.dtype.itemsize for one in stored for x in one.outvars)
        products = map(_multiplications, equations)
        return cls(len(equations), max(sizes, default=0), max(products, default=0))


def _equations(jaxpr: Any, seen: set[int]) -> Iterator[Any]:
    seen.add(id(jaxpr))
    for equation in jaxpr.eqns:
        yield equation
        for inner in jaxprs_in_params(equation.params):
            if id(inner) not in seen:
                yield from _equations(inner, seen)


def _multiplications(equation: Any) -> int:
    match equation.primitive.name:
        case "dot_general":
            summed = equation.params["dimension_numbers"][0][1]
        case "conv_general_dilated":
            summed = equation.params["dimension_numbers"].rhs_spec[1:]
        case _:
            return 0
    kernel = equation.invars[1].aval.shape
    return equation.outvars[0].aval.size * math.prod(kernel[axis] for axis in summed)
