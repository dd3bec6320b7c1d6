"""A batch of simulators, shared out among worker processes.

A worker is a new interpreter that never imports the caller's `__main__`. It reads pickled calls
from its stdin and answers on its stdout.
"""

import contextlib
import itertools
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
import traceback
import weakref
from collections.abc import Callable
from typing import IO, Any

import cloudpickle
import jax
import numpy as np
from jaxtyping import PyTree

from jaxrl_envs.findings import Finding
from jaxrl_envs.host import HostStep, Pausable
from jaxrl_envs.support import imports
from jaxrl_envs.support.errors import UsageError

Build = Callable[[list[int], Callable[[Finding], None]], Pausable]
"""`(seeds, report) -> simulators`."""

_OPENING = 5
"""Building simulators may take so many timeouts."""

_GRACE_SECONDS, _POLL_SECONDS = 5.0, 0.25
_PROGRAM = """
import os, pickle, sys
calls, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)
sys.path[:] = pickle.load(calls)
from jaxrl_envs.hosting.processes import serve
serve(calls, answers)
"""
"""It moves its pipes aside, out of reach of what a simulator prints and of programs it starts."""


class WorkerError(Exception):
    """What an environment raised in a worker, with its traceback as the message."""


class Workers:
    """Opens batches over `count` processes each, or with no `count` over one for each simulator.

    The processes of a batch that was closed serve the next, as each evaluation opens one.
    """

    def __init__(
        self, build: Build, report: Callable[[Finding], None], count: int | None, timeout: float
    ) -> None:
        try:
            self.build = cloudpickle.dumps(build)
        except (TypeError, pickle.PicklingError) as error:
            raise UsageError(f"workers need a factory that can be pickled: {error}") from None
        self.report, self.count, self.timeout = report, count, timeout
        self.path, self.idle, self.numbers = imports.search_path(), [], itertools.count(1)
        weakref.finalize(self, _end_all, self.idle)

    def open(self, seeds: list[int]) -> "_Batch":
        shares = np.array_split(np.arange(len(seeds)), min(self.count or len(seeds), len(seeds)))
        taken = [self.idle.pop() if self.idle else _Worker(self) for _ in shares]
        batch = _Batch(self, taken, shares)
        try:
            arguments = [(self.build, [seeds[i] for i in share]) for share in shares]
            batch.ask("open", dict(zip(taken, arguments, strict=True)), _OPENING)
        except BaseException:
            batch.close()
            raise
        return batch

    def close(self) -> None:
        _end_all(self.idle)


class _Batch:
    def __init__(self, owner: Workers, workers: list["_Worker"], shares: list[np.ndarray]) -> None:
        self.owner, self.workers, self.shares, self.sound = owner, workers, shares, True

    def reset(self, indices: np.ndarray) -> PyTree[np.ndarray]:
        return self._share_out("reset", indices)

    def step(self, actions: np.ndarray) -> HostStep:
        return self.step_some(np.arange(len(actions)), actions)

    def step_some(self, indices: np.ndarray, actions: np.ndarray) -> HostStep:
        return self._share_out("step_some", indices, actions)

    def close(self) -> None:
        try:
            if self.sound:
                self.ask("close", dict.fromkeys(self.workers, ()))
                self.owner.idle += self.workers
        finally:
            if not self.sound:
                _end_all(self.workers)

    def ask(self, method: str, calls: dict["_Worker", tuple[Any, ...]], patience: int = 1) -> Any:
        self.sound = False
        for worker, arguments in calls.items():
            worker.send((method, arguments))
        results = []
        for worker in calls:
            result, findings = worker.receive(method, patience * self.owner.timeout)
            results.append(result)
            for finding in findings:
                self.owner.report(finding)
        self.sound = True
        return results

    def _share_out(self, method: str, indices: np.ndarray, *arrays: np.ndarray) -> Any:
        """The `indices` are in order, and so the results are."""
        calls = {}
        for worker, share in zip(self.workers, self.shares, strict=True):
            if (own := (share[0] <= indices) & (indices <= share[-1])).any():
                calls[worker] = indices[own] - share[0], *(x[own] for x in arrays)
        return jax.tree.map(lambda *parts: np.concatenate(parts), *self.ask(method, calls))


class _Worker:
    def __init__(self, owner: Workers) -> None:
        self.process: Any = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"JAX_PLATFORMS": "cpu"},
            start_new_session=True,  # Ctrl-C is for the trainer, which then finishes and saves.
        )
        self.name = f"worker {next(owner.numbers)} (process {self.process.pid})"
        self.answers = _listen(self.process.stdout)
        self.send(owner.path)

    def send(self, message: Any) -> None:
        with contextlib.suppress(OSError):  # It has died, which `receive` reports.
            self.process.stdin.write(pickle.dumps(message))
            self.process.stdin.flush()

    def kill(self) -> None:
        """With the programs that it has started."""
        with contextlib.suppress(OSError):
            os.killpg(
                self.process.pid, signal.SIGKILL
            ) if os.name == "posix" else self.process.kill()
        self.process.wait()

    def receive(self, method: str, seconds: float) -> Any:
        doing = {"step_some": "step", "open": "its start"}.get(method, method)
        answer, deadline = None, time.monotonic() + seconds
        # A child of its own may hold its pipe open, so that its death does not end that.
        while self.process.poll() is None or not self.answers.empty():
            with contextlib.suppress(queue.Empty):
                answer = self.answers.get(timeout=_POLL_SECONDS)
                break
            if time.monotonic() > deadline:
                self.kill()
                raise UsageError(
                    f"{self.name} hung in {doing} for {seconds:g} s; "
                    "if it is only slow, raise --worker-timeout"
                )
        if answer is None:
            status = self.process.wait()
            cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            raise UsageError(f"{self.name} died in {doing} ({cause})")
        if isinstance(answer, WorkerError):
            raise WorkerError(f"in {self.name}:\n{answer}")
        if isinstance(answer, UsageError):
            raise answer
        return answer


def _end_all(workers: list[_Worker]) -> None:
    for worker in workers:
        with contextlib.suppress(OSError):
            worker.process.stdin.close()
    deadline = time.monotonic() + _GRACE_SECONDS
    while workers:
        worker = workers.pop()
        with contextlib.suppress(subprocess.TimeoutExpired):
            worker.process.wait(max(deadline - time.monotonic(), 0))
        worker.kill()


def _listen(stream: IO[bytes], after: Callable[[], None] = lambda: None) -> queue.SimpleQueue[Any]:
    """The messages on `stream`, and None at its end."""
    messages = queue.SimpleQueue()

    def read() -> None:
        with stream, contextlib.suppress(EOFError, pickle.UnpicklingError):
            while True:
                messages.put(pickle.load(stream))
        messages.put(None)
        after()

    threading.Thread(target=read, daemon=True).start()
    return messages


def serve(incoming: IO[bytes], answers: IO[bytes]) -> None:
    """A worker's life. It ends with its input, even inside a step that hangs."""
    signal.signal(signal.SIGTERM, lambda *_: None)  # A scheduler sends it to all, ahead of a save.

    def give_up() -> None:
        time.sleep(_GRACE_SECONDS)
        os._exit(1)

    calls, simulators, findings = _listen(incoming, give_up), None, []
    while call := calls.get():
        method, arguments = call
        try:
            if method == "open":
                simulators, result = pickle.loads(arguments[0])(arguments[1], findings.append), None
            else:
                result = getattr(simulators, method)(*arguments)
            answer = result, findings
        except UsageError as error:
            answer = UsageError(str(error))
        except Exception:
            answer = WorkerError(traceback.format_exc().rstrip())
        answers.write(pickle.dumps(answer))
        answers.flush()
        findings.clear()
    if simulators is not None:
        simulators.close()
