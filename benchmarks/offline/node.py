"""Running Python on the node, with a log and a deadline."""

import contextlib
import dataclasses
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from offline.installing import ROOT

GRACE_SECONDS = 25
"""For an interrupted process to save its run, or to write its report."""


class Finished(NamedTuple):
    status: int
    seconds: float
    late: bool
    lines: list[str]
    """What it printed, on either stream."""

    @property
    def last_line(self):
        return self.lines[-1] if self.lines else f"exit status {self.status}"


@dataclasses.dataclass
class Node:
    log: Path
    scratch: Path
    large: bool = False
    workers: int = 1
    """How many processes may use the device at once."""
    peers: dict[str, str] = dataclasses.field(default_factory=dict)
    """Where each peer that needs packages of its own is unpacked."""
    deadline: float = float("inf")
    """Of the part in progress, on the monotonic clock."""

    @property
    def seconds_left(self):
        return self.deadline - time.monotonic()

    def python(self, *arguments, seconds=None, **variables):
        """Interrupts the process after `seconds`, or just before the deadline."""
        command, began = [sys.executable, *map(str, arguments)], time.monotonic()
        with self.log.open("a+b", buffering=0) as log:
            log.write(f"\n$ {shlex.join(command)}\n".encode())
            start = log.tell()
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            process = subprocess.Popen(
                command, cwd=ROOT, env=os.environ | variables, process_group=0, **streams
            )
            try:
                if late := not _ends(process, seconds or self.seconds_left - GRACE_SECONDS):
                    process.send_signal(signal.SIGINT)
                    _ends(process, GRACE_SECONDS)
            finally:
                with contextlib.suppress(ProcessLookupError):  # Its children would hold the device.
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
            log.seek(start)
            lines = log.read().decode(errors="replace").strip().splitlines()
        return Finished(process.returncode, time.monotonic() - began, late, lines)


def _ends(process, seconds):
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(max(seconds, 0))
    return process.returncode is not None
