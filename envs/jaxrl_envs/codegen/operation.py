"""What is known of one operation: its types, its Python, its arrays and how people speak of it."""

import dataclasses
import itertools
from collections.abc import Callable

from jaxrl_envs.codegen.values import Type, Value, is_scalar

_INT, _BOOL, _STR, _LIST, _MASK = list(Type)[1:]
_WHOLE = {"I": [_INT], "B": [_BOOL], "S": [_STR], "L": [_LIST], "M": [_MASK], "Q": [_LIST, _STR]}
_EACH = {"i": [_INT, _LIST], "b": [_BOOL, _MASK]} | {c.lower(): _WHOLE[c] for c in "SLMQ"}


@dataclasses.dataclass(frozen=True)
class Operation:
    name: str
    """Also that of a variable which holds its result."""
    signature: str
    """A letter for each operand, `>`, and one for the result.

    I, B, S, L and M are an int, a bool, a string, a list and a mask. Q is a list or a string, the
    same throughout, and E an entry of it. Small letters are taken entry by entry, in a
    comprehension: `i` is an int or each of a list's, `s` each character, and so on.
    """
    python: str
    """An expression, or statements that end in one, of the operands A, B and C.

    `each_A` is A where any iterable will do. A leading `if` keeps the entries of A that pass.
    """
    run: Callable[..., Value]
    weight: float
    """How often generated programs use it."""
    words: str = ""
    """Beginnings of the words that a docstring might use for it. `_` stands for a space."""
    likes: tuple[int, ...] = ()
    """Its usual constants."""
    flips: bool = False
    """Whether it also has actions with the operands the other way round."""

    @property
    def operands(self) -> str:
        return self.signature[:-2]

    def typings(self) -> dict[tuple[Type, ...], Type]:
        """The result's type, for each tuple of operand types that it takes."""
        typings, result = {}, self.signature[-1]
        for kinds in itertools.product(*((_WHOLE | _EACH)[c] for c in self.operands)):
            pairs = list(zip(self.operands, kinds, strict=True))
            if len(shared := {kind for c, kind in pairs if c in "Qq"}) > 1:
                continue
            if result in "QE":
                typings[kinds] = _INT if result == "E" and _LIST in shared else shared.pop()
            else:
                lifted = any(c.islower() and not is_scalar(kind) for c, kind in pairs)
                typings[kinds] = (_WHOLE | _EACH)[result][-lifted]
        return typings
