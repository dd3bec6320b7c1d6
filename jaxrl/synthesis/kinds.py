"""Types, found by looking at values, and the ways in which an operation can take them.

A kind is `I`, `F`, `B`, `S` or `D` for ints, floats, bools, strings or dicts, `?` for a mixture,
or `[` before the kind of a list's entries.
"""

import functools
import itertools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from jaxrl.synthesis import bounded
from jaxrl.synthesis.library import Template
from jaxrl_envs.codegen.printer import concrete

UNKNOWN, FAILED = Ellipsis, StopIteration
"""In place of a value: it is past the search's bounds, or Python raises. `marshal` takes both."""

_ABSENT = {type(UNKNOWN), type(FAILED), type(None)}
_SIMPLE = {int: "I", float: "F", bool: "B", str: "S", dict: "D"}
_EXACT = {"I": "I", "N": "I F", "F": "F", "B": "B", "S": "S", "D": "D", "Z": "[I", "L": "[I [F"}
_EXACT |= {"M": "[B", "W": "[S"}
_UNLIKE = {"ranked", "ranked_down", "zipped", "crossed", "table", "grouped", "pair", "triple"}
_UNLIKE |= {"either_way", "value_at", "got", "has_key"}
"""Operations whose operands need not be of one kind."""


def kind_of(values: Iterable[Any]) -> str:
    """It is empty if there is no value to go by."""
    types = set(map(type, values := tuple(values))) - _ABSENT
    if types == {list}:
        inner = kind_of(itertools.chain.from_iterable(x for x in values if type(x) is list))
        return inner and f"[{inner}"
    if len(types) > 1:
        return "F" if types == {int, float} else "?"
    return _SIMPLE.get(types.pop(), "") if types else ""


class Form(NamedTuple):
    """An operation on operands of certain kinds."""

    template: Template
    looped: tuple[bool, ...]
    """Which operands it takes entry by entry."""
    text: bool
    """Whether what the template gives is joined into a string."""

    def function(self) -> Callable[..., Any]:
        return _function(self)

    @property
    def is_unusual(self) -> bool:
        """Whether it loops over an operand that it mostly takes whole."""
        pairs = zip(self.template.signature, self.looped, strict=False)
        return any(each and letter.isupper() for letter, each in pairs)


@functools.lru_cache(maxsize=2**16)
def forms(template: Template, kinds: tuple[str, ...]) -> list[Form]:
    """All that are well typed, from the plainest."""
    letters, result = template.signature.split(">")
    if len(letters) != len(kinds):
        return []
    if template.python.startswith("if "):
        fits = _takes("Q", kinds[0]) and kinds[1] == "[B"
        return [Form(template, (True, True), kinds[0] == "S")] * fits
    found = []
    for way in itertools.product(*map(ways, letters, kinds)):
        looped, taken = zip(*way, strict=True)
        if template.name in _UNLIKE or _agree(letters, taken):
            found.append(Form(template, looped, result == "Q" and taken[0] == "S"))
    return [x for x in found if not (x.is_unusual and (template.keyed or len(kinds) > 2))]


@functools.cache
def ways(letter: str, kind: str) -> list[tuple[bool, str]]:
    """Whether an operand is looped over, and the kind that the template then gets."""
    if letter in "sq":
        return [(True, kind.removeprefix("["))] * _takes(letter.upper(), kind)
    if letter == "m":
        return [(True, "B")] * (kind == "[B")
    if letter == "l":
        return [(True, "I")] * (kind == "[I")
    each = kind[0] == "[" and _takes(letter.upper(), kind[1:])
    return [(False, kind)] * _takes(letter.upper(), kind) + [(True, kind[1:])] * each


def _takes(letter: str, kind: str) -> bool:
    if letter in _EXACT:
        return kind in _EXACT[letter].split()
    if letter == "V" or (letter, kind) == ("Q", "S"):
        return True
    return kind.startswith("[[" if letter == "T" else "[")


def _agree(letters: str, kinds: tuple[str, ...]) -> bool:
    """Whether all sequences, and the values to look for in them, have one kind of entry."""
    entries = {
        (kind if letter in "Vq" else kind.removeprefix("[")).replace("F", "I")
        for letter, kind in zip(letters, kinds, strict=True)
        if letter in "QXVq"
    }
    texts = {kind == "S" for letter, kind in zip(letters, kinds, strict=True) if letter == "Q"}
    return (len(entries) < 2 or "?" in entries) and len(texts) < 2


def choose(test: Any, if_true: Any, if_false: Any) -> Any:
    """The one operation that does not need all its operands to have values."""
    return test if test is FAILED or test is UNKNOWN else if_true if test else if_false


@functools.lru_cache(maxsize=2**13)
def _function(form: Form) -> Callable[..., Any]:
    template, looped, text = form
    if template.name == "either_way" and not any(looped):
        return choose
    python = template.python
    if python.startswith("if "):
        python = f"(x for x, B in zip(A, B) {python})"
        looped = False, False
    elif template.signature == "l>S":
        python, looped, text = "(chr(x) for x in A)", (False,), True
    repeats = not set(template.signature[:-2]) <= set("inf")
    return bounded.function(concrete(python, text), looped, repeats)
