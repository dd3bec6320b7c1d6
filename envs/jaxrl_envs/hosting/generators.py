"""Each simulator's own copy of the global generators, `np.random` and `random`.

So a seed fixes an environment that draws from them, whatever other simulators, evaluations or
processes there are, and the caller's own draws are left alone.
"""

import contextlib
import random
import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")

_numpy: Any = np.random
_borrowing = threading.RLock()


@contextlib.contextmanager
def borrowed() -> Iterator[None]:
    """Every `Generators.call` belongs inside this, which puts the real ones back."""
    with _borrowing:
        numpy, python = _numpy.get_bit_generator(), random.getstate()
        try:
            yield
        finally:
            _numpy.set_bit_generator(numpy)
            random.setstate(python)


class Generators:
    def __init__(self, seed: int) -> None:
        # Other streams than that of `np_random`, which the same seed starts.
        self.numpy, self.python = np.random.MT19937([seed, 1]), random.Random(seed).getstate()

    def call(self, function: Callable[..., T], *arguments: Any, **keywords: Any) -> T:
        _numpy.set_bit_generator(self.numpy)
        random.setstate(self.python)
        result = function(*arguments, **keywords)
        self.python = random.getstate()
        return result
