"""Timing cases. Each job has a process of its own, so that memory and compilation are its own."""

import contextlib
import itertools
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from statistics import median

WORKERS = Path(__file__).parent.parent / "workers"
_INSTALLED = ("jaxrl", "commit", "host", "brax")
"""`uv` gives each of the other libraries an environment of its own."""

_COMPILING = ("jaxrl", "rejax", "memorax")

LATE = "out of time"

_VARIABLES = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "JAX_ENABLE_COMPILATION_CACHE": "false"}


class Worker:
    """It starts compiling at once, and is given up at the `deadline`, if there is one.

    `unpacked` has the folder to import a library from, where `uv` cannot install it.
    """

    def __init__(self, job, deadline=None, unpacked=None):
        self.job, self.answers, self.failure, self.timer = job, [], None, None
        python = [sys.executable] if job.library in _INSTALLED else ["uv", "run", "-q", "--script"]
        variables = os.environ | _VARIABLES
        if folder := (unpacked or {}).get(job.library):
            python = [sys.executable]
            variables["PYTHONPATH"] = f"{folder}{os.pathsep}{variables['PYTHONPATH']}"
        command = [*python, WORKERS / f"run_{job.library}.py", job.work, json.dumps(job.arguments)]
        self.log = tempfile.TemporaryFile("w+")  # noqa: SIM115
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self.log}
        try:
            self.process = subprocess.Popen(command, env=variables, bufsize=0, **pipes)
        except FileNotFoundError:
            self.process, self.failure = None, "uv is not installed"
        if self.process and deadline:
            self.timer = threading.Timer(deadline - time.monotonic(), self.give_up)
            self.timer.start()

    def listen(self):
        if self.failure is not None:
            return
        for line in self.process.stdout:
            if line.startswith(b'{"version"'):  # Else a library printed as it was imported.
                self.answers.append(json.loads(line))
                return
        status = self.process.wait()
        self.log.seek(0)
        last_words = [f"exit status {status}", *self.log.read().strip().splitlines()][-1]
        self.failure = self.failure or last_words

    def give_up(self):
        self.failure = self.failure or LATE
        self.process.kill()

    def time_slice(self, seconds):
        if self.failure is None:
            with contextlib.suppress(OSError):  # It has ended, and `listen` finds out why.
                self.process.stdin.write(f"{seconds}\n".encode())
            self.listen()

    def close(self):
        if self.timer:
            self.timer.cancel()
        if self.process:
            try:
                self.process.communicate(timeout=20)  # It ends with its input.
            except subprocess.TimeoutExpired:
                self.process.kill()
        self.log.close()

    @property
    def rates(self):
        return self.steps_per("seconds")

    def steps_per(self, clock):
        """The first answer is that of compiling, and the second of a warm-up."""
        return [answer["steps"] / answer[clock] for answer in self.answers[2:]]


def measure(cases, repeats, seconds, deadline, unpacked=None):
    """Rows for `cases`. Several compile together; all else is timed with nothing beside it."""
    teams, together = [[] for _ in cases], len(cases) > 1
    try:
        for team, case in zip(teams, cases, strict=True):
            for job in case.jobs:
                team.append(Worker(job, deadline, unpacked))
                if not together:
                    team[-1].listen()
        if together:
            for worker in itertools.chain(*teams):
                worker.listen()
        for team, case in zip(teams, cases, strict=True):
            for _ in range(1 + repeats):  # Alternating, so that a slow spell falls on all alike.
                for worker in team:
                    worker.time_slice(seconds)
            yield from (_row(case, worker, team[0]) for worker in team)
    finally:
        for team in teams:
            for worker in team:
                worker.close()


def _row(case, worker, ours):
    job = worker.job
    row = {"kind": case.kind, "name": case.name, "envs": case.envs, "seeds": case.seeds}
    row["library"] = job.work if job.library == "host" else job.library
    if worker.failure:
        return row | {"error": worker.failure[:200]}
    first, last = worker.answers[0], worker.answers[-1]
    row |= {"version": first["version"], "device": last["device"]}
    row["steps_per_second"] = median(worker.rates)
    row["compile_seconds"] = first["seconds"] if job.library in _COMPILING else None
    row |= {"peak_mb": last["peak_mb"], "device_peak_mb": last["device_peak_mb"]}
    if worker is not ours and not ours.failure:
        ratios = [a / b for a, b in zip(ours.rates, worker.rates, strict=True)]
        row |= {"ratio": median(ratios), "ratio_range": [min(ratios), max(ratios)]}
    return row


def hardware():
    """From another process: the first to touch a TPU keeps it."""
    command = [sys.executable, WORKERS / "hardware.py"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
