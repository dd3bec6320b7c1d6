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
from collections.abc import Iterable, Iterator
from pathlib import Path

from jaxrl.runs import hosts
from jaxrl.runs.execute import batching, lifecycle
from jaxrl.runs.execute.grid import Point
from jaxrl.runs.execute.program import Program
from jaxrl.runs.execute.signals import StopRequest
from jaxrl.runs.execute.training_run import TrainingRun
from jaxrl.runs.report import comparison, plots, ranking
from jaxrl.runs.report.progress import say
from jaxrl.runs.store.config import RunConfig, settings_of, traceable
from jaxrl.runs.store.files import write_atomically
from jaxrl.runs.store.folder import RunFolder
from jaxrl.runs.store.metrics import Row, read_rows
from jaxrl_envs import UsageError
from jaxrl_envs.support.files import accessing

_log = logging.getLogger(__name__)

METRIC = "eval_return"
_RESULTS, _CURVES = "results.csv", "curves.png"
_PLOTTED = 10
_AXIS = re.compile(r"(?:^|,)([\w.]+)=")
"""In the name of a point."""


class _Programs:
    """A program for each config. Those that differ only in floats on the `axes` compile once."""

    def __init__(self, axes: list[str]) -> None:
        self.axes = axes
        self.known: dict[str, Program] = {}
        self.first: dict[str, Program] = {}

    def __call__(self, config: RunConfig) -> Program:
        if (key := _shape(config, ())) not in self.known:
            floats = traceable(config, self.axes)
            if (first := self.first.get(shape := _shape(config, floats))) is None:
                self.known[key] = self.first[shape] = _traced_if_possible(config, floats)
            else:
                self.known[key] = first.with_floats_of(config) if first.floats else Program(config)
        return self.known[key]

    def forget(self, shape: str) -> None:
        """Frees what was compiled for the programs of one `_shape_of`."""
        for table in (self.known, self.first):
            for key in [key for key, program in table.items() if _shape_of(program) == shape]:
                del table[key]


def _shape(config: RunConfig, traced: Iterable[str]) -> str:
    return repr(settings_of(config) | dict.fromkeys(traced, ...))


def _shape_of(program: Program) -> str:
    """Programs of one shape share their compiled functions."""
    return _shape(program.config, program.floats)


def _traced_if_possible(config: RunConfig, floats: tuple[str, ...]) -> Program:
    """A user's agent or config may branch on a float, or hand it to what takes no tracer."""
    if floats:
        with contextlib.suppress(TypeError):  # JAX's errors for a misused tracer are among these.
            return Program(config, floats)
    return Program(config)


def sweep(
    points: list[Point],
    out: str | None,
    label: str,
    resume: bool,
    baselines: comparison.Baselines | None = None,
) -> None:
    """Trains each point into `out`, or a new folder. Writes nothing unless all points can run."""
    points = [point._replace(config=lifecycle.on_all_hosts(point.config)) for point in points]
    if not all(point.config.eval_episodes for point in points):
        raise UsageError("a sweep ranks by evaluation, so eval_episodes cannot be 0")
    comparison.check_baselines(comparison.by_task(_entries(points, {})), baselines)
    hosts.check_same({"the grid": [point.name for point in points], "--out": out})
    if out is not None:
        hosts.lead(lambda: _check_folder(RunFolder(out), points, resume))
    programs, groups = _Programs(list(points[0].values)), {}
    for point in points:
        with _naming(point):
            groups.setdefault(_shape_of(programs(point.config)), []).append(point)
        lifecycle.warn_of_unused(programs(point.config), point.preset)

    name = out or hosts.lead(lambda: str(RunFolder.new(label, Path("runs")).path))
    home, failed = RunFolder(name).path, []
    say(f"sweeping {len(points)} points in {home}; programs to compile: {len(groups)}")
    for shape, group in groups.items():
        for batch in _batches(group, batching.most_together(programs(group[0].config))):
            failed += _train(batch, home, programs)
        programs.forget(shape)
    hosts.lead(lambda: _report(home, points, failed, baselines))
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
        opened = {}
        for point in points:
            hosts.check_same(settings_of(point.config))
            opening = lifecycle.opening(
                point.config, RunFolder(home / point.name), True, stop, programs
            )
            opened[point.name] = stack.enter_context(opening)
        stop.advice = again
        groups: dict[str, list[TrainingRun]] = {}
        for run in filter(None, opened.values()):  # One that was extended alone is longer now.
            groups.setdefault(_shape_of(run.program), []).append(run)
        for runs in groups.values():
            stop.acknowledged.clear()
            lifecycle.train(runs, stop)
    failures = {name: run.failure for name, run in opened.items() if run and run.failure}
    for error in failures.values():
        hosts.lead(functools.partial(_log.warning, "%s; the sweep goes on", error))
    for signal in filter(None, hosts.gather(stop.signal)):
        raise lifecycle.Stopped(f"stopped and saved at {points[0].name}; {again}", signal)
    return list(failures)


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
            lifecycle.continued(run, wanted[name])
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


def _entries(points: list[Point], rows: dict[str, list[Row]]) -> dict[str, comparison.Entry]:
    return {
        x.name: comparison.Entry(settings_of(x.config), rows.get(x.name, []), x.method)
        for x in points
    }


def _report(
    home: Path, points: list[Point], failed: list[str], baselines: comparison.Baselines | None
) -> None:
    rows = {point.name: read_rows(RunFolder(home / point.name).metrics) for point in points}
    rows |= {name: [] for name in failed}
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow([*points[0].values, "seed", METRIC, "run"])
    for point in points:
        scores = ranking.final_scores(rows[point.name], METRIC)
        for seed in range(point.config.seed, point.config.seed + point.config.seeds):
            writer.writerow([*point.values.values(), seed, scores.get(seed), point.name])
    write_atomically(home / _RESULTS, text.getvalue().encode())

    entries = _entries(points, rows)
    if any(rows.values()):
        plots.compare(entries, home / _CURVES, (), baselines, most=_PLOTTED)
    table = comparison.report(entries, METRIC, baselines)
    say(f"\n{table}\n\neach seed's score is in {home / _RESULTS}")
