"""Simulators that are built, stepped and closed on one thread.

XLA calls back on any of its threads, and an OpenGL context or an SQLite connection refuses all but
the one that made it.
"""

import queue
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any


class Thread:
    """Unlike an executor's, it still works while Python exits, when simulators are closed."""

    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._thread = threading.Thread(target=_serve, args=(self._jobs,), daemon=True)
        self._thread.start()
        weakref.finalize(self, self._jobs.put, None).atexit = False

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        if threading.current_thread() is self._thread:  # The garbage collector may run here.
            return function(*arguments)
        self._jobs.put((future := Future(), partial(function, *arguments)))
        return future.result()


class OnThread:
    """What `build` makes on `thread`, with each of its methods called there."""

    def __init__(self, thread: Thread, build: Callable[[], Any]) -> None:
        self._thread, self._simulators = thread, thread.call(build)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return partial(self._thread.call, getattr(self._simulators, name))


def _serve(jobs: queue.SimpleQueue[Any]) -> None:
    while job := jobs.get():
        try:
            job[0].set_result(job[1]())
        except BaseException as error:
            job[0].set_exception(error)
        del job
