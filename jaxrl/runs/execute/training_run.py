"""One run while it trains: its state, and what it logs, evaluates and saves."""

import time
from typing import Any

import jax
import numpy as np

from jaxrl.core.agent import State
from jaxrl.core.metrics import Tally
from jaxrl.runs import hosts
from jaxrl.runs.execute.journal import Journal
from jaxrl.runs.execute.observer import Observer
from jaxrl.runs.execute.program import MAX_BAD_SPELL, Program, Report
from jaxrl.runs.execute.timetable import Timetable
from jaxrl.runs.store import arrays
from jaxrl.runs.store.checkpoints import Checkpoint, Checkpoints
from jaxrl.runs.store.folder import RunFolder
from jaxrl.runs.store.metrics import read_rows
from jaxrl_envs import UsageError

_KEPT = 3


class Diverged(UsageError):
    """Training itself failed, as it may with a bad choice of settings."""


class TrainingRun:
    """It goes on from `state`: that of `checkpoint`, or a new one. The caller holds the lock."""

    def __init__(
        self, folder: RunFolder, program: Program, state: State, checkpoint: Checkpoint | None
    ) -> None:
        self.folder, self.program, self.config = folder, program, program.config
        self.batch = program.agent.steps_per_iteration
        self.timetable = Timetable.of(self.config, self.batch, program.horizon)
        self.state, self.report = state, program.blank_report()
        self.iteration, self.seconds_before, self.saved = _iteration(state), 0.0, None
        if checkpoint is not None:
            self.saved, self.seconds_before = checkpoint.step, checkpoint.notes["wall_time"]
            self.report = self.report._replace(tally=self._read_tally(checkpoint.notes["tally"]))

        self.owes_row = owes_row(folder, checkpoint)
        self.failure: Diverged | None = None
        self.observer = Observer()
        self.returns: dict[str, float] = {}
        """The latest of training and of evaluation, to show."""
        self.checkpoints = Checkpoints(folder.checkpoints)
        self.journal = Journal(folder, program, checkpoint) if hosts.is_leader() else None
        self.start_clock()

    @property
    def step(self) -> int:
        return self.iteration * self.batch

    @property
    def goes_on(self) -> bool:
        sound = self.failure is None and not self.program.errors
        return sound and self.iteration < self.program.horizon

    def start_clock(self) -> None:
        self.began = time.monotonic()
        self.last_row = self.step, self.began

    def log_what_is_owed(self) -> None:
        if self.owes_row and self.journal:
            self._log()
            self.journal.sync()

    def move_to(self, state: State, report: Report) -> None:
        """Takes what a chunk of iterations led to, and logs it if that is due."""
        self.state, self.report = state, report
        self.failure = self._diagnose()
        if self.failure is None:
            before, self.iteration = self.iteration, _iteration(state)
            if self.iteration > before and self.timetable.logs(self.iteration):
                self._log()

    def save(self) -> None:
        if self.saved == self.step:
            return
        policy = finite_policy(self.program, self.state)
        tally = jax.tree.map(np.ndarray.tolist, self.report.tally._asdict())
        notes = {"wall_time": self._seconds(), "tally": tally, "owes_row": self.owes_row}
        notes |= {"rows": self.journal.logs.count} if self.journal else {}
        state = self.state if self.config.save_replay else self.state._replace(replay=None)
        parts = {"policy": policy, "state": arrays.flatten(state, copy=False)}
        # What a checkpoint vouches for reaches the disk before it does.
        hosts.lead(lambda: self.journal and self.journal.sync())
        keep = self.timetable.keep.falls_on(self.iteration)
        self.checkpoints.save(Checkpoint(self.step, parts, notes), keep, all_hosts=True)
        self.saved = self.step
        hosts.lead(lambda: self.checkpoints.prune(_KEPT))

    def close(self) -> None:
        if self.journal is not None:
            self.journal.close()
        self.program.close()

    def _log(self) -> None:
        columns = self.journal.measure(self.report.tally) if self.journal else {}
        if self.journal and self.timetable.evaluates(self.iteration):
            columns |= self.journal.evaluate(self.step, self.state)
        self.owes_row = bool(self.program.errors)
        if self.owes_row:
            return
        self.report = self.report._replace(tally=self.program.blank_report().tally)
        if self.journal is None:
            return
        (step, then), self.last_row = self.last_row, (self.step, time.monotonic())
        rate = (self.step - step) / (self.last_row[1] - then)
        timings = {"steps_per_second": rate, "wall_time": self._seconds()}
        for row in self.journal.write(self.step, columns, timings):
            self.observer.show(row)
        for label, name in (("return", "episode_return"), ("eval", "eval_return")):
            if name in columns and not np.isnan(columns[name]).all():
                self.returns[label] = float(np.nanmean(columns[name]))

    def _diagnose(self) -> Diverged | None:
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
                return Diverged(
                    f"{cause} at step {step} (seed {self.config.seed + member}); "
                    f"the last good checkpoint, of step {self.saved}, is in {self.folder.path}"
                )
        return None

    def _read_tally(self, saved: dict[str, Any]) -> Tally:
        iterations: Any = np.array(saved["iterations"], np.float32)
        sums: Any = {  # A metric that an older version did not log is missing from the next row.
            name: np.full_like(iterations, saved["sums"].get(name, np.nan))
            for name in self.program.metric_names
        }
        return Tally(sums, iterations)

    def _seconds(self) -> float:
        return self.seconds_before + time.monotonic() - self.began


def owes_row(folder: RunFolder, checkpoint: Checkpoint | None) -> bool:
    """Whether the environment raised in this step's evaluation, which is still to be logged."""
    if checkpoint is None or not checkpoint.notes.get("owes_row"):
        return False
    return all(row["step"] != checkpoint.step for row in read_rows(folder.metrics))


def finite_policy(program: Program, state: State) -> arrays.Arrays:
    """The policy as it is saved."""
    policy = arrays.flatten(program.policy(state))
    if not all(np.isfinite(x).all() for x in policy.values()):
        step = _iteration(state) * program.agent.steps_per_iteration
        raise Diverged(f"the weights are not finite at step {step}, so are not saved")
    return policy


def _iteration(state: State) -> int:
    return int(np.max(jax.device_get(state.clock.iteration)))
