"""Reading traced programs."""

from jax.extend.core import jaxprs_in_params


def equations(jaxpr):
    """All of them, at any depth."""
    for equation in jaxpr.eqns:
        yield equation
        for inner in jaxprs_in_params(equation.params):
            yield from equations(inner)


def waits(jaxpr, passes=1):
    """The branches, callbacks and loops of unknown length, each as often as it is reached."""
    found = []
    for equation in jaxpr.eqns:
        name = equation.primitive.name
        if name in ("cond", "while") or name.endswith("callback"):
            found += [name] * passes
        for inner in jaxprs_in_params(equation.params):
            found += waits(inner, passes * (equation.params["length"] if name == "scan" else 1))
    return found
