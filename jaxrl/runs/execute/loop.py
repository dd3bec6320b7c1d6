"""The host's side of training: run a compiled chunk, then let each run log, evaluate and save."""

import contextlib
import logging
import time
from statistics import fmean
from typing import NamedTuple

import numpy as np

from jaxrl.runs import hosts
from jaxrl.runs.execute.batching import Batch
from jaxrl.runs.execute.program import side_by_side
from jaxrl.runs.execute.signals import StopRequest
from jaxrl.runs.execute.training_run import Diverged, TrainingRun
from jaxrl.runs.report import plots
from jaxrl.runs.report.progress import Progress
from jaxrl_envs import UsageError

_log = logging.getLogger(__name__)

_CHUNK_SECONDS, _LONGEST_CHUNK = 1.0, 4.0
"""How long a compiled call should take, and so how soon the host sees a signal.

On a CPU several seeds get that long each, up to a limit, since a call copies their replays.
"""

_SAVE_SECONDS, _SAVE_SHARE = 10.0, 0.05


class _Plan(NamedTuple):
    """What depends on a host's clock, signals or callback, and so has to be agreed among hosts."""

    chunk: int
    save: bool
    signal: int | None
    enough: bool
    """Whether a callback has asked to stop."""

    @property
    def stops(self) -> bool:
        return self.signal is not None or self.enough

    def agreed(self) -> "_Plan":
        chunks, saves, signals, enough = zip(*hosts.gather(self), strict=True)
        return _Plan(min(chunks), any(saves), next(filter(None, signals), None), any(enough))


class Loop:
    """Trains one run, or in step several that differ only in the traced floats of one program."""

    def __init__(self, runs: list[TrainingRun]) -> None:
        self.runs, self.program, self.timetable = runs, runs[0].program, runs[0].timetable
        self.batch = Batch(self.program, len(runs))
        self.iteration = min(run.iteration for run in runs)
        self.last_save, self.save_seconds = time.monotonic(), 0.0

    @property
    def step(self) -> int:
        return self.iteration * self.program.agent.steps_per_iteration

    def run(self, stop: StopRequest) -> int | None:
        """Runs to the horizon or until it is stopped, and saves. Returns any signal.

        A run that diverges is left behind, with its `failure`.
        """
        self._save()
        if stop.signal is None:
            self.batch.compile(self.runs[0].state)
        if not self.program.env.on_host:  # A simulator may be importing Matplotlib too.
            plots.import_ahead()
        self.last_save = time.monotonic()
        for run in self.runs:
            run.start_clock()
            if stop.signal is None:
                run.log_what_is_owed()
        plan = _Plan(1, False, stop.signal, False).agreed()
        with contextlib.closing(Progress(self.step, self.program.last_step)) as progress:
            while self._unfinished() and not plan.stops:
                plan = self._plan(self._advance(plan.chunk), stop)
                if plan.save:
                    self._try_to_save()
                if self._sound():
                    progress.update(self.step, self._returns())
        stop.acknowledged.set()
        self._save()
        return plan.signal

    def _plan(self, chunk: int, stop: StopRequest) -> _Plan:
        enough = any(run.observer.wants_stop for run in self.runs)
        return _Plan(chunk, self._save_is_due(), stop.signal, enough).agreed()

    def _advance(self, chunk: int) -> int:
        """Runs up to `chunk` iterations, and returns how many the next call should take.

        Runs that resumed from later checkpoints wait for the others to reach them.
        """
        first = min(run.iteration for run in self._unfinished())
        runs = [run for run in self._unfinished() if run.iteration == first]
        ahead = [run.iteration for run in self._unfinished() if run.iteration > first]
        count = min(first + chunk, self.timetable.next_stop(first), *ahead) - first
        began = time.monotonic()
        parts = [(run.program, run.state, run.report) for run in runs]
        results = self.batch.advance(parts, count)
        seconds = time.monotonic() - began
        for run, result in zip(runs, results, strict=True):
            run.move_to(*result)
        self.iteration = max(run.iteration for run in runs)
        return max(1, int(count * self._chunk_seconds() / seconds))

    def _chunk_seconds(self) -> float:
        turns = 1 if side_by_side(self.program.env) else self.program.config.seeds
        return min(turns * _CHUNK_SECONDS, _LONGEST_CHUNK, self._save_interval())

    def _sound(self) -> list[TrainingRun]:
        return [run for run in self.runs if run.failure is None]

    def _unfinished(self) -> list[TrainingRun]:
        return [run for run in self.runs if run.goes_on]

    def _returns(self) -> dict[str, float]:
        """Means over the runs."""
        each = [run.returns for run in self._sound()]
        return {
            name: fmean(own[name] for own in each if name in own) for name in set().union(*each)
        }

    def _save_interval(self) -> float:
        if (seconds := self.program.config.checkpoint_seconds) is not None:
            return seconds
        return max(_SAVE_SECONDS, self.save_seconds / _SAVE_SHARE)

    def _save_is_due(self) -> bool:
        failing = any(np.any(run.report.bad_spell > 0) for run in self._sound())
        overdue = time.monotonic() - self.last_save >= self._save_interval()
        # A spell of blow-ups may yet end a run, and must not push out the saves before it.
        return (overdue and not failing) or self.timetable.keep.falls_on(self.iteration)

    def _try_to_save(self) -> None:
        began = time.monotonic()
        for run in self._sound():
            try:
                run.save()
            except UsageError as error:
                if hosts.several():  # The others may be anywhere in the save, and would wait there.
                    raise
                _log.warning("%s; training goes on, and will try again", error)
        self.last_save = time.monotonic()
        self.save_seconds = self.last_save - began

    def _save(self) -> None:
        for run in self._sound():
            try:
                run.save()
            except Diverged as error:
                run.failure = error
