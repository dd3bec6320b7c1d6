"""Ending a command on all hosts when it fails on one.

The others are then in a collective or a compilation, which no exception can interrupt. So each
keeps a connection to the leader, and a thread that listens on it. A host reports there how its
command ended, and one that is killed closes it. The leader gives all of them one verdict.
"""

import contextlib
import itertools
import json
import os
import queue
import secrets
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any, NamedTuple, NoReturn

from jax._src.distributed import global_state

from jaxrl.runs import hosts

GRACE_SECONDS = 5.0
"""How long the others have to fail too, as they do when the fault is common to all."""

_DAY_MS = 86_400_000
_commands = itertools.count()


class Failure(NamedTuple):
    status: int
    line: str
    text: str
    """All that this host prints, such as a traceback."""


class _Report(NamedTuple):
    process: int
    failure: str | None = None
    """A line for the other hosts to print."""
    lost: bool = False


class Watch:
    """All hosts make one as a command begins, and `end` it."""

    def __init__(self) -> None:
        self.process, self.failure = global_state.process_id, None
        self.verdict: Future[_Report | None] = Future()
        store: Any = global_state.client  # It works before any back end does, and those can fail.
        key = f"jaxrl/watch/{next(_commands)}"
        if self.process == 0:
            self.hub = _Hub(global_state.num_processes)
            store.key_value_set(key, f"{self.hub.port} {self.hub.token}")
            self.link, far_end = socket.socketpair()
            _start(self.hub.serve, far_end)
            token = self.hub.token
        else:
            port, token = store.blocking_key_value_get(key, _DAY_MS).split()
            host = str(global_state.coordinator_address).rpartition(":")[0].strip("[]")
            try:
                self.link = socket.create_connection((host, int(port)), timeout=60)
            except OSError as error:
                raise hosts.Lost(f"cannot reach process 0 at {host}:{port}: {error}") from None
            self.link.settimeout(None)
        _send(self.link, [token, self.process])
        _start(self._listen)

    def end(self, failure: Failure | None) -> None:
        """Waits for the other hosts. If one does not answer, this process exits."""
        self.failure = failure
        line = failure and f"process {self.process} failed: {failure.line[:2000]}"
        _send(self.link, line)
        if (cause := self.verdict.result()) and not failure:
            raise hosts.Lost(cause.failure)

    def _listen(self) -> None:
        verdict: Any = next(_receive(self.link), (_lost(0), False))
        cause, all_answered = verdict[0] and _Report(*verdict[0]), verdict[1]
        if cause and not all_answered:
            self._exit(cause)
        self.link.close()
        self.verdict.set_result(cause)

    def _exit(self, cause: _Report) -> NoReturn:
        own = self.failure if cause.process == self.process else None
        try:
            print(own.text if own else f"jaxrl: error: {cause.failure}", file=sys.stderr)
            sys.stderr.flush()
            if self.process == 0:  # JAX aborts a host that outlives its coordinator.
                self.hub.wait_for_exits()
        finally:
            os._exit(own.status if own else 1)


class _Hub:
    """The leader's ends of the connections. Its port closes once all hosts have connected."""

    def __init__(self, count: int) -> None:
        self.count, self.token = count, secrets.token_hex(16)
        self.links: dict[int, socket.socket] = {}
        self.open: set[int] = set()
        self.reports: queue.SimpleQueue[_Report] = queue.SimpleQueue()
        self.server = _listen()
        self.port = self.server.getsockname()[1]
        _start(self._accept)
        _start(self._judge)

    def serve(self, link: socket.socket) -> None:
        with link:
            messages = _receive(link)
            match next(messages, None):
                case [self.token, int(process)]:
                    self.links[process] = link
                    self.open.add(process)
                    for failure in messages:
                        self.reports.put(_Report(process, failure))
                    self.open.remove(process)
                    self.reports.put(_lost(process))

    def wait_for_exits(self) -> None:
        deadline = time.monotonic() + GRACE_SECONDS
        while self.open - {0} and time.monotonic() < deadline:
            time.sleep(0.05)

    def _accept(self) -> None:
        with self.server:
            self.server.settimeout(0.1)
            while len(self.links) < self.count:
                with contextlib.suppress(OSError):
                    _start(self.serve, self.server.accept()[0])

    def _judge(self) -> None:
        waiting, cause, deadline = set(range(self.count)), None, None
        with contextlib.suppress(queue.Empty):
            while waiting:
                report = self.reports.get(timeout=deadline and max(0, deadline - time.monotonic()))
                if report.lost:  # The others' errors follow from that.
                    cause = report
                    break
                waiting.remove(report.process)
                if report.failure and not cause:
                    cause, deadline = report, time.monotonic() + GRACE_SECONDS
        for link in list(self.links.values()):
            _send(link, [cause, not waiting])


def _lost(process: int) -> _Report:
    advice = "resume the run to go on from its last checkpoint"
    return _Report(process, f"lost touch with process {process}; {advice}", lost=True)


def _listen() -> socket.socket:
    """On a free port of the interfaces that JAX's coordinator listens on."""
    host = os.environ.get("JAX_COORDINATOR_BIND_ADDRESS", "").rpartition(":")[0].strip("[]")
    both = host in ("", "::") and socket.has_dualstack_ipv6()
    family = socket.AF_INET6 if both or ":" in host else socket.AF_INET
    return socket.create_server((host, 0), family=family, backlog=4096, dualstack_ipv6=both)


def _send(link: socket.socket, message: Any) -> None:
    with contextlib.suppress(OSError):  # The thread that reads from it sees that it has closed.
        link.sendall(f"{json.dumps(message)}\n".encode())


def _receive(link: socket.socket) -> Iterator[Any]:
    with contextlib.suppress(OSError, ValueError), link.makefile("rb") as file:
        while line := file.readline(2**16):
            yield json.loads(line)


def _start(function: Callable[..., None], *arguments: Any) -> None:
    threading.Thread(target=function, args=arguments, daemon=True).start()
