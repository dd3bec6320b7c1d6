"""The iterations on which a run logs, evaluates and keeps a checkpoint."""

from typing import NamedTuple

from jaxrl.runs.store.config import RunConfig


class Every(NamedTuple):
    """Falls on the first iteration that reaches each multiple of `steps`; never, if None."""

    steps: int | None
    steps_per_iteration: int

    def after(self, iteration: int) -> int | None:
        if self.steps is None:
            return None
        target = (iteration * self.steps_per_iteration // self.steps + 1) * self.steps
        return -(-target // self.steps_per_iteration)

    def falls_on(self, iteration: int) -> bool:
        return self.after(iteration - 1) == iteration


class Timetable(NamedTuple):
    """Depends on the config alone, never on the clock, so that a resumed run repeats it."""

    log: Every
    evaluation: Every
    keep: Every
    horizon: int

    @classmethod
    def of(cls, config: RunConfig, steps_per_iteration: int, horizon: int) -> "Timetable":
        percent, tenth = (-(-config.total_steps // parts) for parts in (100, 10))
        evaluation = (config.eval_every or tenth) if config.eval_episodes else None
        periods = (config.log_every or percent, evaluation, config.keep_every)
        log, evaluation, keep = (Every(steps, steps_per_iteration) for steps in periods)
        return cls(log, evaluation, keep, horizon)

    def next_stop(self, iteration: int) -> int:
        stops = (every.after(iteration) for every in (self.log, self.evaluation, self.keep))
        return min([self.horizon, *filter(None, stops)])

    def evaluates(self, iteration: int) -> bool:
        last = iteration == self.horizon and self.evaluation.steps is not None
        return last or self.evaluation.falls_on(iteration)

    def logs(self, iteration: int) -> bool:
        last = iteration == self.horizon
        return last or self.log.falls_on(iteration) or self.evaluates(iteration)
