"""The host's side of training: run a compiled chunk, then log, evaluate and save."""

import contextlib
import logging
import time
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxrl.agent import State
from jaxrl.metrics import Tally
from jaxrl.runs import arrays, hosts
from jaxrl.runs.checkpoints import Checkpoint, Checkpoints
from jaxrl.runs.folder import RunFolder
from jaxrl.runs.journal import Journal
from jaxrl.runs.program import MAX_BAD_SPELL, Program
from jaxrl.runs.progress import Progress
from jaxrl.runs.signals import StopRequest
from jaxrl.runs.timetable import Timetable
from jaxrl_envs import UsageError

_log = logging.getLogger(__name__)

_CHUNK_SECONDS = 1.0
"""How long a compiled call should take, and so how soon the host sees a signal."""

_SAVE_SECONDS, _SAVE_SHARE = 10.0, 0.05
_KEPT = 3


class Diverged(UsageError):
    """Training itself failed, as it may with a bad choice of settings."""


class _Plan(NamedTuple):
    """What depends on a host's clock or signals, and so has to be agreed among hosts."""

    chunk: int
    save: bool
    signal: int | None

    def agreed(self) -> "_Plan":
        chunks, saves, signals = zip(*hosts.gather(self), strict=True)
        return _Plan(min(chunks), any(saves), next(filter(None, signals), None))


class Loop:
    """Trains from `state`: that of `checkpoint`, or a new one. The caller holds the lock."""

    def __init__(
        self, folder: RunFolder, program: Program, state: State, checkpoint: Checkpoint | None
    ) -> None:
        self.folder, self.program, self.config = folder, program, program.config
        self.batch = program.agent.steps_per_iteration
        self.timetable = Timetable.of(self.config, self.batch, program.horizon)
        self.state, self.report = state, program.blank_report()
        self.iteration, self.seconds_before, self.saved = 0, 0.0, None
        if checkpoint is not None:
            self.iteration, self.saved = checkpoint.step // self.batch, checkpoint.step
            self.seconds_before = checkpoint.notes["wall_time"]
            self.report = self.report._replace(tally=self._read_tally(checkpoint.notes["tally"]))

        self.checkpoints = Checkpoints(folder.checkpoints)
        self.journal = Journal(folder, program, self.step) if hosts.is_leader() else None
        self.began = self.last_save = time.monotonic()
        self.last_row, self.save_seconds = (self.step, self.began), 0.0

    @property
    def step(self) -> int:
        return self.iteration * self.batch

    def run(self, stop: StopRequest) -> int | None:
        """Runs to the horizon or until `stop`, and saves. Returns the signal that stopped it."""
        with contextlib.closing(self.journal) if self.journal else contextlib.nullcontext():
            self._save()
            if stop.signal is None:
                self.program.compile(self.state)
            self.began = self.last_save = time.monotonic()
            self.last_row = self.step, self.began
            with contextlib.closing(Progress(self.step, self.program.last_step)) as progress:
                signal = self._train(stop, progress)
            stop.acknowledged.set()
            self._save()
        return signal

    def _train(self, stop: StopRequest, progress: Progress) -> int | None:
        plan = _Plan(1, False, stop.signal).agreed()
        while self.iteration < self.program.horizon and plan.signal is None:
            chunk = self._advance(plan.chunk)
            if self.timetable.logs(self.iteration):
                self._log(progress)
            plan = _Plan(chunk, self._save_is_due(), stop.signal).agreed()
            if plan.save:
                self._try_to_save()
            progress.update(self.step)
        return plan.signal

    def _advance(self, chunk: int) -> int:
        """Runs up to `chunk` iterations, and returns how many the next call should take."""
        count = min(chunk, self.timetable.next_stop(self.iteration) - self.iteration)
        began = time.monotonic()
        self.state, self.report = self.program.advance(self.state, self.report, count)
        seconds = time.monotonic() - began
        self._check_health()
        self.iteration += count
        return max(1, int(count * min(_CHUNK_SECONDS, self._save_interval()) / seconds))

    def _log(self, progress: Progress) -> None:
        tally = self.report.tally
        self.report = self.report._replace(tally=self.program.blank_report().tally)
        if self.journal is None:
            return
        columns = self.journal.measure(tally)
        if self.timetable.evaluates(self.iteration):
            columns |= self.journal.evaluate(self.step, self.state)
        (step, then), self.last_row = self.last_row, (self.step, time.monotonic())
        rate = (self.step - step) / (self.last_row[1] - then)
        timings = {"steps_per_second": rate, "wall_time": self._seconds()}
        self.journal.write(self.step, columns, timings)
        for label, name in (("return", "episode_return"), ("eval", "eval_return")):
            if name in columns and not np.isnan(columns[name]).all():
                progress.returns[label] = float(np.nanmean(columns[name]))

    def _check_health(self) -> None:
        report = self.report
        for failed, cause in (
            (~report.finite, "the loss or its gradient is not finite"),
            (
                report.bad_spell >= MAX_BAD_SPELL,
                "the environment keeps returning NaN or huge values",
            ),
        ):
            if np.any(failed):
                member = int(np.argmax(failed))
                step = int(np.ravel(self.state.clock.iteration)[member]) * self.batch
                raise Diverged(
                    f"{cause} at step {step} (seed {self.config.seed + member}); "
                    f"the last good checkpoint, of step {self.saved}, is in {self.folder.path}"
                )

    def _save_interval(self) -> float:
        if self.config.checkpoint_seconds is not None:
            return self.config.checkpoint_seconds
        return max(_SAVE_SECONDS, self.save_seconds / _SAVE_SHARE)

    def _save_is_due(self) -> bool:
        failing = np.any(self.report.bad_spell > 0)
        overdue = time.monotonic() - self.last_save >= self._save_interval()
        # A spell of blow-ups may yet end the run, and must not push out the saves before it.
        return (overdue and not failing) or self.timetable.keep.falls_on(self.iteration)

    def _try_to_save(self) -> None:
        try:
            self._save()
        except UsageError as error:
            if hosts.several():  # The others may be anywhere in the save, and would wait there.
                raise
            _log.warning("%s; training goes on, and will try again", error)

    def _save(self) -> None:
        if self.saved == self.step:
            return
        began, first = time.monotonic(), self.saved is None
        policy = arrays.flatten(self.program.agent.policy(self.state))
        if not all(np.isfinite(x).all() for x in policy.values()):
            raise Diverged(f"the weights are not finite at step {self.step}, so are not saved")
        tally = jax.tree.map(np.ndarray.tolist, self.report.tally._asdict())
        notes = {"wall_time": self._seconds(), "tally": tally}
        state = self.state if self.config.save_replay else self.state._replace(replay=None)
        parts = {"policy": policy, "state": arrays.flatten(state, copy=False)}
        try:
            # What a checkpoint vouches for reaches the disk before it does.
            hosts.lead(lambda: self.journal and self.journal.sync())
            keep = self.timetable.keep.falls_on(self.iteration)
            self.checkpoints.save(Checkpoint(self.step, parts, notes), keep, all_hosts=True)
            self.saved = self.step
            hosts.lead(lambda: self.checkpoints.prune(_KEPT))
        finally:
            self.last_save = time.monotonic()
            self.save_seconds = 0.0 if first else self.last_save - began  # The first imports Orbax.

    def _read_tally(self, saved: dict[str, Any]) -> Tally:
        iterations: Any = np.array(saved["iterations"], np.float32)
        sums: Any = {  # A metric that an older version did not log is missing from the next row.
            name: np.full_like(iterations, saved["sums"].get(name, np.nan))
            for name in self.program.metric_names
        }
        return Tally(sums, iterations)

    def _seconds(self) -> float:
        return self.seconds_before + time.monotonic() - self.began
