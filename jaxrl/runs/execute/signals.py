"""Ctrl-C and SIGTERM as a request to stop at the next good moment."""

import os
import signal
import socket
import sys
import threading
from types import TracebackType

_SIGNALS = (signal.SIGINT, signal.SIGTERM)

GRACE_SECONDS = 20.0


class StopRequest:
    """While entered on the main thread, signals set `signal` instead of ending the process.

    Python's handlers wait for the compiled call in progress, which may be a long compilation or
    a simulator that hangs. So if it `owns_process`, a thread listens too, and if the request is not
    `acknowledged` in time, prints `advice` and ends the process. Checkpoints survive that as they
    do `kill -9`. In someone else's process, a second Ctrl-C raises `KeyboardInterrupt` instead.
    """

    def __init__(self, owns_process: bool = True) -> None:
        self.signal: int | None = None
        self.advice = "nothing was written"
        self.acknowledged = threading.Event()
        self._listens = threading.current_thread() is threading.main_thread()
        self._watches = owns_process and self._listens

    def __enter__(self) -> "StopRequest":
        numbers = _SIGNALS if self._listens else ()
        self._handlers = {number: signal.signal(number, self._handle) for number in numbers}
        if self._watches:
            self._reader, self._writer = socket.socketpair()
            self._writer.setblocking(False)
            self._wakeup = signal.set_wakeup_fd(self._writer.fileno())
            threading.Thread(target=self._watch, daemon=True).start()
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self.acknowledged.set()
        for number, handler in self._handlers.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
        if self._watches:
            signal.set_wakeup_fd(self._wakeup)
            self._writer.close()

    def _handle(self, number: int, frame: object) -> None:
        if number == self.signal == signal.SIGINT and not self._watches:
            raise KeyboardInterrupt
        self.signal = number

    def _watch(self) -> None:
        with self._reader:
            while received := self._reader.recv(1):
                if received[0] in _SIGNALS and not self.acknowledged.wait(GRACE_SECONDS):
                    try:
                        print(f"\njaxrl: stopped mid-iteration; {self.advice}", file=sys.stderr)
                    finally:
                        os._exit(128 + received[0])
