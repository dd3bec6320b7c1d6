"""A user's callback, which sees each logged row and may end the run."""

from collections.abc import Callable
from typing import Any

import numpy as np

from jaxrl.runs.store.metrics import Row


class Observer:
    """Holds back what the `callback` raises, so that the run is saved first."""

    def __init__(self, callback: Callable[[Row], Any] | None = None) -> None:
        self.callback, self.wants_stop = callback, False
        self.error: BaseException | None = None

    def show(self, row: Row) -> None:
        if self.callback is None or self.error is not None:
            return
        try:
            answer = self.callback(row)
        except BaseException as error:
            self.error, answer = error, True
        # Only a boolean counts, since a tracker's `log` or a file's `write` may return anything.
        is_boolean = isinstance(answer, bool) or getattr(answer, "dtype", None) == np.bool_
        self.wants_stop |= is_boolean and bool(answer)
