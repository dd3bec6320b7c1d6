"""Ending MJX's line search when it has converged.

MJX makes it a loop of fixed length, so that it can be differentiated. Under `vmap` that runs all of
its 50 passes, where a few are needed. No agent differentiates an environment.
"""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

import jax

from jaxrl_envs.support import backend
from jaxrl_envs.support.imports import import_extra

_solver: Any = import_extra("mujoco.mjx._src.solver", extra="mujoco")
_fixed_length, _wanted = _solver._while_loop_scan, ContextVar("wanted", default=False)

_FEW = 4


@contextlib.contextmanager
def ending_early() -> Iterator[None]:
    """For what is traced inside, on a CPU. The results are the same."""
    token = _wanted.set(True)
    try:
        yield
    finally:
        _wanted.reset(token)


def _loop(cond: Callable[[Any], Any], body: Callable[[Any], Any], init: Any, most: int) -> Any:
    if not _wanted.get() or most <= _FEW:
        return _fixed_length(cond, body, init, most)

    def early(init: Any) -> Any:
        def goes_on(loop: Any) -> Any:
            return (loop[0] < most) & cond(loop[1])

        return jax.lax.while_loop(goes_on, lambda x: (x[0] + 1, body(x[1])), (0, init))[1]

    return backend.by_platform(
        init, cpu=early, default=lambda x: _fixed_length(cond, body, x, most)
    )


_solver._while_loop_scan = _loop
