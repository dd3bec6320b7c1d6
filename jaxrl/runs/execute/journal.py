"""What a run records between checkpoints: its metrics, its evaluations and its best policies."""

import logging

import numpy as np

from jaxrl.core.agent import State
from jaxrl.core.metrics import COUNTS, OUTSIDE_SPACE, Tally
from jaxrl.runs.execute.program import Program
from jaxrl.runs.report.logs import Logs
from jaxrl.runs.store import arrays
from jaxrl.runs.store.best import Best
from jaxrl.runs.store.checkpoints import Checkpoint, Checkpoints
from jaxrl.runs.store.folder import RunFolder
from jaxrl.runs.store.metrics import Row
from jaxrl_envs.checking import name_fault

_log = logging.getLogger(__name__)

Columns = dict[str, np.ndarray]
"""Each metric, for each seed."""


class Journal:
    """Opening one clears away what a crash left in the folder after `checkpoint`."""

    def __init__(self, folder: RunFolder, program: Program, checkpoint: Checkpoint | None) -> None:
        step, rows = (checkpoint.step, checkpoint.notes.get("rows", 0)) if checkpoint else (0, 0)
        folder.mend()
        Checkpoints(folder.checkpoints).tidy(after=step)
        self.program, self.config = program, program.config
        self.best, self.logs = Best(folder), Logs(folder, step)
        self.warned: set[str] = set()
        if self.logs.count < rows:
            _log.warning(
                "%s has only %d of the %d rows up to step %d; its curves will have a gap",
                *(folder.metrics, self.logs.count, rows, step),
            )

    def measure(self, tally: Tally) -> Columns:
        with np.errstate(invalid="ignore"):
            columns = {name: np.ravel(values) for name, values in tally.summary().items()}
        if np.any(columns.pop(OUTSIDE_SPACE, 0) > 0) and OUTSIDE_SPACE not in self.warned:
            self.warned.add(OUTSIDE_SPACE)
            name_fault(self.program.env, self.config.env)
        if columns["diverged"].any():
            self._warn_once(
                "an environment returned NaN or a huge value and was reset; "
                "the metric `diverged` counts these"
            )
        return columns

    def evaluate(self, step: int, state: State) -> Columns:
        episodes = self.program.evaluate(state)
        if self.program.errors:
            return {}
        if not episodes.ended.all():
            self._warn_once(
                f"evaluation cut an episode at {self.config.eval_max_steps} steps (eval_max_steps)"
            )
        returns, lengths, diverged = (
            np.ravel(x.mean(-1)) for x in (episodes.returns, episodes.lengths, episodes.diverged)
        )
        # Where rewards are costs, blowing up early would otherwise look best.
        merit = np.where(diverged > 0, -np.inf, returns)
        self.best.offer(step, merit, arrays.flatten(self.program.policy(state)))
        return {"eval_return": returns, "eval_length": lengths}

    def write(self, step: int, columns: Columns, timings: dict[str, float]) -> list[Row]:
        """Adds a row for each seed, and returns them."""
        timings = {name: round(value, 3) for name, value in timings.items()}
        return self.logs.write(
            [
                {"step": step, "seed": self.config.seed + member}
                | {k: (int if k in COUNTS else _shortest)(v[member]) for k, v in columns.items()}
                | timings
                for member in range(self.config.seeds)
            ]
        )

    def sync(self) -> None:
        """Returns once all of it is on the disk."""
        self.logs.sync()
        self.best.save()

    def close(self) -> None:
        self.logs.close()

    def _warn_once(self, message: str) -> None:
        if message not in self.warned:
            self.warned.add(message)
            _log.warning("%s", message)


def _shortest(value: np.floating) -> float:
    """By way of text, a float32 keeps only the digits that it has."""
    return float(str(value))
