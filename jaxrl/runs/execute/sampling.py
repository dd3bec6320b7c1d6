"""Random search: drawing a sweep's points from ranges and lists."""

import itertools
import math
import random
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from jaxrl_envs import UsageError

_NUMBER = r"[-+]?(?:\d[\d_]*(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?"
_RANGE = re.compile(rf"(log:)?\s*({_NUMBER})\s*\.\.\s*({_NUMBER})", re.IGNORECASE)
_DIGITS = 4


class Range(NamedTuple):
    low: float
    high: float
    logarithmic: bool
    whole: bool
    """Whether it gives whole numbers. For a setting, its type decides."""

    @classmethod
    def parse(cls, name: str, text: str) -> "Range | None":
        """None if `text` is not meant as one."""
        if not (found := _RANGE.fullmatch(text.strip())):
            if text.lower().startswith("log:") or re.fullmatch(r"[\d.e+-]*\d\.\.[\d.e+-]*", text):
                raise UsageError(f"the range of {name} must be LOW..HIGH or log:LOW..HIGH")
            return None
        log, *ends = found.groups()
        low, high = map(float, ends)
        if not (0 if log else -math.inf) < low < high < math.inf:
            least = "above 0 and " if log else ""
            raise UsageError(f"the range of {name} must have a LOW that is {least}below its HIGH")
        return cls(low, high, bool(log), all(end.lstrip("+-").isdecimal() for end in ends))

    def at(self, share: float) -> float:
        """The value so far along it."""
        low, high = self.low, self.high + self.whole
        value = low * (high / low) ** share if self.logarithmic else low + share * (high - low)
        if self.whole:
            return int(min(max(math.floor(value), math.ceil(self.low)), self.high))
        width = value if self.logarithmic else high - low
        return min(max(round(value, _DIGITS - math.ceil(math.log10(width))), low), high)


def draws(axes: dict[str, Any], count: int, seed: int) -> list[dict[str, Any]]:
    """`count` distinct combinations of values. A larger `count` begins with the same ones."""
    found = {}
    for values in itertools.islice(_endless(axes, seed), 100 * count + 1000):
        found[repr(values)] = values
        if len(found) == count:
            return list(found.values())
    raise UsageError(
        f"--sample {count} is more than the {len(found)} points to choose from; "
        "a range of fractions is written like 0.0..1.0"
    )


def _endless(axes: dict[str, Any], seed: int) -> Iterator[dict[str, Any]]:
    generator = random.Random(seed)  # Only its `random` is the same in every Python.
    while True:
        shares = ((name, x, generator.random()) for name, x in axes.items())
        yield {
            name: x.at(share) if isinstance(x, Range) else x[int(share * len(x))]
            for name, x, share in shares
        }
