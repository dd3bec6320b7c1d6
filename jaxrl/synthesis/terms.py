"""Programs, with their values on a problem's inputs."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from jaxrl.synthesis.bounded import TooLargeError
from jaxrl.synthesis.kinds import FAILED, UNKNOWN, Form, choose
from jaxrl.synthesis.library import NAMED

Column = tuple[Any, ...]
"""A value for each input."""


@dataclasses.dataclass(slots=True, eq=False)
class Term:
    """An operation on other terms. Without a `form` it is an argument or a constant."""

    values: Column
    kind: str
    cost: float
    """The negative log of its prior chance, roughly."""
    form: Form | None = None
    operands: tuple["Term", ...] = ()
    argument: int | None = None
    complete: bool = True
    """Whether no value is `FAILED` or `UNKNOWN`."""

    @property
    def is_constant(self) -> bool:
        return self.form is None and self.argument is None

    def parts(self) -> list["Term"]:
        """All that it is made of, once each, and each after its own operands."""
        inner = (part for operand in self.operands for part in operand.parts())
        return [*dict.fromkeys(inner), self]

    def shared_cost(self) -> float:
        """Its cost when a part that it uses twice is paid for once."""
        return sum(
            x.cost - sum(y.cost for y in x.operands if y.form) for x in self.parts() if x.form
        )

    def operations(self) -> list[str]:
        """The names of those that it uses. One from outside the library lists its own as words."""
        templates = (x.form.template for x in self.parts() if x.form)
        return [
            name
            for x in templates
            for name in ([x.name] if NAMED.get(x.name) is x else x.words.split())
        ]

    def shortcuts(self) -> Iterator["Term"]:
        """It with one of its parts replaced by a part of that part."""
        yield from (x for x in self.parts()[:-1] if x.kind == self.kind)
        for i, operand in enumerate(self.operands):
            for shorter in operand.shortcuts():
                assert self.form is not None
                operands = (*self.operands[:i], shorter, *self.operands[i + 1 :])
                values = run(self.form.function(), [x.values for x in operands])
                yield dataclasses.replace(self, values=values, operands=operands)

    def on(self, inputs: Sequence[Sequence[Any]], known: dict["Term", Column]) -> Column:
        """Its values on other lists of arguments. `known` keeps those of its parts."""
        if self not in known:
            if self.form is not None:
                known[self] = run(
                    self.form.function(), [x.on(inputs, known) for x in self.operands]
                )
            elif self.argument is not None:
                known[self] = tuple(row[self.argument] for row in inputs)
            else:
                known[self] = self.values[:1] * len(inputs)
        return known[self]


def run(function: Callable[..., Any], columns: Sequence[Column]) -> Column:
    """`function` on each row of `columns`, with `FAILED` or `UNKNOWN` where it has no value."""
    results = []
    for row in zip(*columns, strict=True):
        if (FAILED in row or UNKNOWN in row) and function is not choose:
            results.append(FAILED if FAILED in row else UNKNOWN)
            continue
        try:
            results.append(function(*row))
        except TooLargeError:
            results.append(UNKNOWN)
        except Exception:  # Whatever a candidate raises, it is a wrong one.
            results.append(FAILED)
    return tuple(results)
