"""What each operation and constant costs, given a problem's text: its negative log chance."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from jaxrl.synthesis import text
from jaxrl.synthesis.kinds import Form
from jaxrl.synthesis.library import LIBRARY
from jaxrl_envs.codegen.docstrings import (
    LEXICON,
    constants_in,
    literals_in,
    without_examples,
    words_in,
)

_WEIGHTS = np.array([template.weight for template in LIBRARY])
_PLACES = {template.name: i for i, template in enumerate(LIBRARY)}
_PER_WEIGHT, _PER_WORD = 0.011, 0.6
"""An operation's chance for each unit of its weight, and the chance that one word spreads."""

_NAMED_COST, _UNUSUAL_LOOP = 1.2, 1.2
_NUMBERS = {1: 1.6, 2: 1.7, 0: 2.2, 3: 3.0, 10: 3.2, -1: 3.4, 4: 3.6}
_STRINGS = {" ": 2.4, "": 2.8, ",": 4.0, "_": 4.2, "0": 4.2, "1": 4.2, "-": 4.4, ".": 4.4}


class Prior:
    def __init__(self, said: str, kinds: str) -> None:
        """`kinds` are those of the problem's arguments and result, joined."""
        self.said, (self.words, self.affinity) = said, text.read(said)
        shares = self.affinity**2 * _WEIGHTS**0.4
        shares *= self.affinity.max(1, keepdims=True, initial=0) ** 2 / shares.sum(
            1, keepdims=True
        ).clip(1e-9)
        chances = _PER_WEIGHT * _WEIGHTS + _PER_WORD * shares.sum(0)
        chances *= np.array([_aptness(template.signature, kinds) for template in LIBRARY])
        self._costs = (-np.log(chances.clip(max=0.45))).tolist()
        # A word that stands for few and rare operations asks for them all the more.
        spread = (self.affinity**2 * _WEIGHTS).sum(1)
        self._demands = self.affinity.max(1, initial=0) ** 2 / (1 + spread / 10)
        self._spoken = self.affinity.max(0, initial=0) > 0.3
        self._literals = set(literals_in(said)) - {0, 1, 2}  # Those hide in many operations.

    def cost(self, form: Form) -> float:
        return self.named(form.template.name) + _UNUSUAL_LOOP * (
            any(form.looped) and form.is_unusual
        )

    def named(self, name: str) -> float:
        return self._costs[_PLACES[name]]

    def argument_cost(self, count: int) -> float:
        return 0.3 + 0.5 * math.log(count)

    def constants(self, with_text: bool) -> list[list[tuple[Any, float]]]:
        """Those that the text names, and the usual ones, with their costs."""
        decimals = re.findall(r"\b\d{1,9}\.\d{1,9}\b", without_examples(self.said))
        named = [(x, _NAMED_COST) for x in (*map(float, decimals), *constants_in(self.said))]
        both = named[:12], (_NUMBERS | _STRINGS).items()
        return [[x for x in own if with_text or not isinstance(x[0], str)] for own in both]

    def unexplained(self, names: Iterable[str]) -> float:
        """How much of what the text asks for is not among these operations."""
        used = self.affinity[:, [_PLACES[name] for name in names if name in _PLACES]]
        met = used.max(1, initial=0) / self.affinity.max(1, initial=1e-9)
        return float(self._demands @ (1 - met))

    def unspoken(self, names: Iterable[str]) -> list[str]:
        """Those operations that no word suggests."""
        return [x for x in names if x in _PLACES and not self._spoken[_PLACES[x]]]

    def unused(self, constants: Sequence[Any]) -> int:
        """How many of the numbers and strings that the text spells out are not among these."""
        return min(sum(x not in constants for x in self._literals), 2)

    def lexicon(self) -> np.ndarray:
        """The words that the network knows: those in the text, and one for each synonym."""
        known = words_in(self.said)
        for row in self.affinity[:, : LEXICON.shape[1]]:
            if 0.6 < row.max() < 1:
                known[(LEXICON @ row / LEXICON.sum(1) ** 0.5).argmax()] = True
        return known


def _aptness(signature: str, kinds: str) -> float:
    """A program seldom makes a type that its problem does not show, and often one that it does."""
    result = signature[-1].upper()
    if result in "FD":
        return 2 if result in kinds else 0.2
    if result == "T":
        return 2 if "[[" in kinds else 0.5
    return 0.4 if "F" in kinds and signature.startswith(("i", "I")) else 1


def literal_cost(value: Any) -> float:
    """Of a constant that was taken from the examples."""
    if type(value) is int:
        return _NUMBERS.get(value, 1.8 + 1.5 * math.log(abs(value) + 1) + (value < 0))
    if type(value) is float and math.isfinite(value):
        return 2.5 + 2 * len(f"{abs(value):.12e}".split("e")[0].replace(".", "").rstrip("0"))
    if isinstance(value, str | list | dict):
        return 2.5 + 1.5 * len(value)
    return 2.5
