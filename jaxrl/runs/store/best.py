"""The best policy of each seed so far, by periodic evaluation."""

import logging

import numpy as np

from jaxrl.runs.store.arrays import Arrays
from jaxrl.runs.store.checkpoints import Checkpoint, Checkpoints, Damaged
from jaxrl.runs.store.folder import RunFolder

_log = logging.getLogger(__name__)


def best_checkpoints(folder: RunFolder) -> Checkpoints:
    return Checkpoints(folder.checkpoints / "best")


class Best:
    """Keeps the best policies in memory, and writes them when the run next saves."""

    def __init__(self, folder: RunFolder) -> None:
        self.store, self.unsaved = best_checkpoints(folder), False
        try:
            self.best = self.store.newest("policy")
        except Damaged as error:
            _log.warning("%s; the search for the best policy starts again", error)
            self.best = None
        self.store.tidy(after=self.best.step if self.best else -1)

    def offer(self, step: int, returns: np.ndarray, policy: Arrays) -> None:
        """Takes the policy of each seed whose mean return is its best yet. Ties go to the later."""
        steps = np.full(len(returns), step)
        if self.best is not None:
            better = returns >= self.best.notes["returns"]
            # After a crash, the run passes again through steps that are already counted.
            if step <= self.best.step or not better.any():
                return
            returns = np.where(better, returns, self.best.notes["returns"])
            steps = np.where(better, steps, self.best.notes["steps"])
            if not better.all():
                for name, old in self.best.parts["policy"].items():
                    policy[name][~better] = old[~better]
        notes = {"returns": returns.tolist(), "steps": steps.tolist()}
        self.best, self.unsaved = Checkpoint(step, {"policy": policy}, notes), True

    def save(self) -> None:
        if self.best is not None and self.unsaved:
            self.store.save(self.best)
            self.unsaved = False
            self.store.prune(latest=1)
