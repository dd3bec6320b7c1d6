"""A sweep: a folder with an ordinary run for each point of a grid, and their ranking."""

import contextlib
import csv
import functools
import io
import logging
import math
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jaxrl.runs import hosts
from jaxrl.runs.execute import grid, lifecycle
from jaxrl.runs.execute.grid import Point
from jaxrl.runs.execute.program import Program
from jaxrl.runs.execute.signals import StopRequest
from jaxrl.runs.execute.training_run import TrainingRun
from jaxrl.runs.execute.warm_start import initial_policy
from jaxrl.runs.report import plots, ranking
from jaxrl.runs.report.logs import read_rows
from jaxrl.runs.report.progress import say
from jaxrl.runs.store.config import RunConfig, traceable
from jaxrl.runs.store.files import write_atomically
from jaxrl.runs.store.folder import RunFolder
from jaxrl_envs import UsageError, make_env
from jaxrl_envs.support.files import accessing

_log = logging.getLogger(__name__)

METRIC = "eval_return"
_RESULTS, _CURVES = "results.csv", "curves.png"
_PLOTTED = 10
_AXIS = re.compile(r"(?:^|,)([\w.]+)=")
"""In the name of a point."""


class _Programs:
    """Makes one program for all the configs that differ only in the floats on the `axes`."""

    def __init__(self, axes: list[str]) -> None:
        self.axes = axes
        self.known: dict[str, Program] = {}
        self.on_host: dict[str, bool] = {}

    def traced(self, config: RunConfig) -> tuple[str, ...]:
        """Nothing on the host: its simulators belong to one agent, and each trace builds one."""
        if (env := repr((config.env, config.env_args))) not in self.on_host:
            self.on_host[env] = make_env(config.env, **config.env_args).on_host
        return () if self.on_host[env] else traceable(config, self.axes)

    def shape(self, config: RunConfig) -> str:
        return repr(vars(config) | dict.fromkeys(self.traced(config), ...))

    def __call__(self, config: RunConfig) -> Program:
        if (shape := self.shape(config)) not in self.known:
            self.known[shape] = Program(config, self.traced(config))
        return self.known[shape].with_floats_of(config)


def sweep(
    layers: list[dict[str, Any]], axes: grid.Axes, out: str | None, label: str, resume: bool
) -> None:
    """Trains each point into `out`, or a new folder. Writes nothing unless all points can run."""
    points = grid.points(layers, axes)
    points = [point._replace(config=lifecycle.on_all_hosts(point.config)) for point in points]
    if not all(point.config.eval_episodes for point in points):
        raise UsageError("a sweep ranks by evaluation, so eval_episodes cannot be 0")
    hosts.check_same({"the grid": [point.name for point in points], "--out": out})
    if out is not None:
        hosts.lead(lambda: _check_folder(RunFolder(out), points, resume))
    programs, groups = _Programs(list(points[0].values)), {}
    for point in points:
        with _naming(point):
            groups.setdefault(programs.shape(programs(point.config).config), []).append(point)

    name = out or hosts.lead(lambda: str(RunFolder.new(label, Path("runs")).path))
    home, failed = RunFolder(name).path, []
    say(f"sweeping {len(points)} points in {home}; programs to compile: {len(groups)}")
    for shape, group in groups.items():
        for batch in _batches(group, programs.known[shape].most_together()):
            failed += _train(batch, home, programs)
        del programs.known[shape]
    hosts.lead(lambda: _report(home, points, failed))
    if len(failed) == len(points):
        raise UsageError("training failed at every point of the grid")


def _batches(points: list[Point], most: int) -> list[list[Point]]:
    """As few as hold `most` each, and as even as can be, since each size is a compilation."""
    size = math.ceil(len(points) / math.ceil(len(points) / most))
    return [points[first : first + size] for first in range(0, len(points), size)]


def _train(points: list[Point], home: Path, programs: _Programs) -> list[str]:
    """Starts or continues the runs of `points`, in step. Names those that diverge."""
    again = f"to continue, repeat the line with --out {shlex.quote(str(home))} --resume"
    with StopRequest() as stop, contextlib.ExitStack() as stack:
        opened = {p.name: stack.enter_context(_opening(p, home, programs, stop)) for p in points}
        stop.advice = again
        groups: dict[str, list[TrainingRun]] = {}
        for run in filter(None, opened.values()):  # One that was extended alone is longer now.
            groups.setdefault(programs.shape(run.config), []).append(run)
        for runs in groups.values():
            stop.acknowledged.clear()
            lifecycle.train(runs, stop)
    failures = {name: run.failure for name, run in opened.items() if run and run.failure}
    for error in failures.values():
        hosts.lead(functools.partial(_log.warning, "%s; the sweep goes on", error))
    for signal in filter(None, hosts.gather(stop.signal)):
        raise lifecycle.Stopped(f"stopped and saved at {points[0].name}; {again}", signal)
    return list(failures)


def _opening(
    point: Point, home: Path, programs: _Programs, stop: StopRequest
) -> contextlib.AbstractContextManager[TrainingRun | None]:
    folder = RunFolder(home / point.name)
    hosts.check_same(vars(point.config))
    if hosts.lead(folder.holds_run):
        changes = lifecycle.changes_for(folder, point.config)
        return lifecycle.reopening(folder, changes, stop, programs)
    hosts.lead(folder.check_is_free)
    program = programs(point.config)
    return lifecycle.creating(folder, program, initial_policy(program), stop)


def _check_folder(home: RunFolder, points: list[Point], resume: bool) -> None:
    if home.holds_run():
        raise UsageError(f"{home.path} holds a single run, not a sweep; choose another --out")
    with accessing(home.path, "use"):
        names = os.listdir(home.path) if home.path.exists() else []
    if names and not any(map(_AXIS.match, names)):
        raise UsageError(f"{home.path} is not empty and is not a sweep; choose another --out")
    if names and not resume:
        raise UsageError(
            f"{home.path} already holds a sweep; add --resume to continue it, "
            "or choose another --out"
        )
    wanted = {point.name: point.config for point in points}
    for run in home.runs_inside():
        if (name := run.path.name) in wanted:
            lifecycle.changes_for(run, wanted[name])
        elif _AXIS.findall(name) in map(_AXIS.findall, wanted):
            _log.warning("%s is not on this grid, so it stays out of the results", run.path)
        else:
            raise UsageError(f"{home.path} holds {name}; give the same axes, in the same order")


@contextlib.contextmanager
def _naming(point: Point) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise UsageError(f"at {point.name}: {error}") from None


def _report(home: Path, points: list[Point], failed: list[str]) -> None:
    rows = {point.name: read_rows(RunFolder(home / point.name).metrics) for point in points}
    rows |= {name: [] for name in failed}
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow([*points[0].values, "seed", METRIC, "run"])
    for point in points:
        scores = ranking.final_scores(rows[point.name], METRIC)
        for seed in range(point.config.seed, point.config.seed + point.config.seeds):
            writer.writerow([*point.values.values(), seed, scores.get(seed), point.name])
    write_atomically(home / _RESULTS, text.getvalue().encode())

    if best := ranking.ranked(rows, METRIC)[:_PLOTTED]:
        plots.plot({name: rows[name] for name, _ in best}, home / _CURVES)
    say(f"\n{ranking.table(rows, METRIC)}\n\neach seed's score is in {home / _RESULTS}")
