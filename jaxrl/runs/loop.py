"""The host's side of training: run a compiled chunk, then log, evaluate and save."""

import contextlib
import logging
import time
from typing import Any

import jax
import numpy as np

from jaxrl.agent import State
from jaxrl.metrics import COUNTS, Tally
from jaxrl.runs import arrays
from jaxrl.runs.best import Best
from jaxrl.runs.checkpoints import Checkpoint, Checkpoints
from jaxrl.runs.folder import RunFolder
from jaxrl.runs.logs import Logs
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


def reopen(folder: RunFolder, step: int) -> tuple[Best, Logs]:
    """Clears away what a crash left in the folder after the checkpoint of `step`."""
    Checkpoints(folder.checkpoints).tidy(after=step)
    return Best(folder), Logs(folder, step)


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
        self.best, self.logs = reopen(folder, self.step)
        self.began = self.last_save = time.monotonic()
        self.save_seconds = 0.0
        self.warned: set[str] = set()

    @property
    def step(self) -> int:
        return self.iteration * self.batch

    def run(self, stop: StopRequest) -> None:
        """Runs to the horizon or until `stop`, and saves."""
        with contextlib.closing(self.logs):
            self._save()
            if stop.signal is None:
                self.program.compile(self.state)
            self.began = self.last_save = time.monotonic()
            with contextlib.closing(Progress(self.step, self.program.last_step)) as progress:
                self._train(stop, progress)
            stop.acknowledged.set()
            self._save()

    def _train(self, stop: StopRequest, progress: Progress) -> None:
        chunk, last_row = 1, (self.step, self.began)
        while self.iteration < self.program.horizon and stop.signal is None:
            chunk = self._advance(chunk)
            if self.timetable.logs(self.iteration):
                last_row = self._log(last_row, progress)
            if self._save_is_due():
                try:
                    self._save()
                except UsageError as error:
                    _log.warning("%s; training goes on, and will try again", error)
            progress.update(self.step)

    def _advance(self, chunk: int) -> int:
        """Runs up to `chunk` iterations, and returns how many the next call should take."""
        count = min(chunk, self.timetable.next_stop(self.iteration) - self.iteration)
        began = time.monotonic()
        self.state, self.report = self.program.advance(self.state, self.report, count)
        seconds = time.monotonic() - began
        self._check_health()
        self.iteration += count
        return max(1, int(count * min(_CHUNK_SECONDS, self._save_interval()) / seconds))

    def _log(self, last_row: tuple[int, float], progress: Progress) -> tuple[int, float]:
        """Writes a row for each seed. Takes and returns the step and time of the latest."""
        columns, now = self._measure(), time.monotonic()
        rate = (self.step - last_row[0]) / (now - last_row[1])
        self._write_rows(columns, {"steps_per_second": rate, "wall_time": self._seconds()})
        for label, name in (("return", "episode_return"), ("eval", "eval_return")):
            if name in columns and not np.isnan(columns[name]).all():
                progress.returns[label] = float(np.nanmean(columns[name]))
        return self.step, now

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
                raise UsageError(
                    f"{cause} at step {step} (seed {self.config.seed + member}); "
                    f"the last good checkpoint, of step {self.saved}, is in {self.folder.path}"
                )

    def _measure(self) -> dict[str, np.ndarray]:
        """Each metric since the last row, for each seed."""
        with np.errstate(invalid="ignore"):
            summary = self.report.tally.summary()
        columns = {name: np.ravel(values) for name, values in summary.items()}
        self.report = self.report._replace(tally=self.program.blank_report().tally)
        if columns["diverged"].any():
            self._warn_once(
                "an environment returned NaN or a huge value and was reset; "
                "the metric `diverged` counts these"
            )
        return columns | (self._evaluate() if self.timetable.evaluates(self.iteration) else {})

    def _evaluate(self) -> dict[str, np.ndarray]:
        episodes = self.program.evaluate(self.state)
        if not episodes.ended.all():
            self._warn_once(
                f"evaluation cut an episode at {self.config.eval_max_steps} steps (eval_max_steps)"
            )
        returns, lengths, diverged = (
            np.ravel(x.mean(-1)) for x in (episodes.returns, episodes.lengths, episodes.diverged)
        )
        # Where rewards are costs, blowing up early would otherwise look best.
        merit = np.where(diverged > 0, -np.inf, returns)
        self.best.offer(self.step, merit, arrays.flatten(self.program.agent.policy(self.state)))
        return {"eval_return": returns, "eval_length": lengths}

    def _warn_once(self, message: str) -> None:
        if message not in self.warned:
            self.warned.add(message)
            _log.warning("%s", message)

    def _write_rows(self, columns: dict[str, np.ndarray], timings: dict[str, float]) -> None:
        timings = {name: round(value, 3) for name, value in timings.items()}
        self.logs.write(
            [
                {"step": self.step, "seed": self.config.seed + member}
                # By way of text, a float32 keeps only the digits that it has.
                | {k: (int if k in COUNTS else _shortest)(v[member]) for k, v in columns.items()}
                | timings
                for member in range(self.config.seeds)
            ]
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

    def _save(self) -> None:
        if self.saved == self.step:
            return
        began, first = time.monotonic(), self.saved is None
        policy = arrays.flatten(self.program.agent.policy(self.state))
        if not all(np.isfinite(x).all() for x in policy.values()):
            raise UsageError(f"the weights are not finite at step {self.step}, so are not saved")
        tally = jax.tree.map(np.ndarray.tolist, self.report.tally._asdict())
        notes = {"wall_time": self._seconds(), "tally": tally}
        state = self.state if self.config.save_replay else self.state._replace(replay=None)
        parts = {"policy": policy, "state": arrays.flatten(state, copy=False)}
        try:
            # What a checkpoint vouches for reaches the disk before it does.
            self.logs.sync()
            self.best.save()
            keep = self.timetable.keep.falls_on(self.iteration)
            self.checkpoints.save(Checkpoint(self.step, parts, notes), keep)
            self.saved = self.step
            self.checkpoints.prune(_KEPT)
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


def _shortest(value: np.floating) -> float:
    return float(str(value))
