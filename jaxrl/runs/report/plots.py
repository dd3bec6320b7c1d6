"""Learning curves, with intervals over seeds."""

import collections
import importlib
import io
import itertools
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxrl.runs.report import comparison
from jaxrl.runs.report.comparison import Entry
from jaxrl.runs.report.ranking import estimate, ranked
from jaxrl.runs.store.files import write_atomically
from jaxrl.runs.store.metrics import Row
from jaxrl.statistics import performance_profile
from jaxrl_envs import UsageError
from jaxrl_envs.support.errors import choose

_DEFAULT_METRICS = ("episode_return", "eval_return", "episode_length", "loss")
_RANKED = ("eval_return", *_DEFAULT_METRICS, "episodes")
_MOST_PANELS = 64
_FORMATS = ("png", "svg", "pdf")
_drawing = threading.Lock()  # Matplotlib's settings and fonts are shared by all threads.


Runs = dict[str, list[Row]]


class Curve(NamedTuple):
    steps: np.ndarray
    iqm: np.ndarray
    low: np.ndarray
    high: np.ndarray


class _Panel(NamedTuple):
    title: str
    unit: str
    curves: dict[str, Curve]


def import_ahead() -> None:
    """Imports Matplotlib on a thread of its own, which takes half the time of a first plot."""
    threading.Thread(target=importlib.import_module, args=["matplotlib.figure"]).start()


def curve(rows: list[Row], metric: str) -> Curve:
    """The interquartile mean over seeds at each step, with its interval."""
    by_step = collections.defaultdict(list)
    for row in rows:
        if metric in row:
            by_step[row["step"]].append(row[metric])
    points = [(step, *estimate(values)) for step, values in sorted(by_step.items())]
    return Curve(*np.array(points, float).reshape(-1, 4).T)


def plot(runs: Runs, path: Path, metrics: Sequence[str] = ()) -> Sequence[str]:
    """Draws a panel for each metric, with a line for each run. Returns the metrics' names."""
    metrics = _chosen(runs, metrics) or _chosen(runs, _DEFAULT_METRICS, logged_only=True)
    labels = {name: _label(name, rows) for name, rows in runs.items()}
    panels = [
        _Panel(metric, "steps", {labels[name]: curve(rows, metric) for name, rows in runs.items()})
        for metric in metrics
    ]
    _draw(panels, path)
    return metrics


def compare(
    entries: dict[str, Entry],
    path: Path,
    metrics: Sequence[str],
    baselines: comparison.Baselines | None,
    curves: Runs | None = None,
    most: int | None = None,
) -> str:
    """`plot` for one task. For several, a panel for each, and then the performance profiles.

    It draws the `most` best of each task, from their `curves` if those are given. Returns the
    metric to rank by.
    """
    curves = curves or {name: entry.rows for name, entry in entries.items()}
    metrics, tasks = _chosen(curves, metrics), comparison.by_task(entries)
    metric = (metrics or _chosen(curves, _RANKED, logged_only=True))[0]

    def best(group: dict[str, Entry]) -> Runs:
        order = ranked({name: curves[name] for name in group}, metric) if most else None
        return {name: curves[name] for name in (dict(order[:most]) if order else group)}

    if len(tasks) == 1:
        plot(best(entries), path, metrics)
        return metric
    methods, panels = comparison.methods(tasks), []
    for (task, group), name in itertools.product(tasks.items(), metrics or [metric]):
        pooled = collections.defaultdict(list)
        for run, rows in best(group).items():
            pooled[methods[run]] += rows
        lines = {method: curve(rows, name) for method, rows in pooled.items()}
        panels.append(_Panel(f"{task}: {name}", "steps", lines))
    if scores := comparison.normalized(entries, metric, baselines):
        every = np.concatenate([x for table in scores.values() for x in table.values()])
        levels = np.linspace(min(every.min(), 0), max(every.max(), 1), 51)
        lines = {
            method: Curve(levels, *performance_profile(scores[method], levels))
            for method in comparison.best_first(scores)[:most]
        }
        panels.append(_Panel("share of runs above a score", "normalised score", lines))
    _draw(panels[-_MOST_PANELS:], path)
    return metric


def _chosen(runs: Runs, metrics: Sequence[str], logged_only: bool = False) -> list[str]:
    logged = sorted({name for rows in runs.values() for row in rows for name in row})
    if logged_only:
        return [name for name in metrics if name in logged]
    return [choose(name, logged, "metric") for name in metrics]


def _draw(panels: list[_Panel], path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter

    image_format = path.suffix.lower().lstrip(".")
    if image_format not in _FORMATS:
        raise UsageError(f"{path} must end in one of .{', .'.join(_FORMATS)}")
    labels = list(dict.fromkeys(label for panel in panels for label in panel.curves))
    columns = min(len(panels), 2 if len(panels) <= 8 else 4)
    lines, legend, handles = -(-len(panels) // columns), 0.2 + 0.22 * len(labels), {}

    with _drawing, matplotlib.rc_context({"text.parse_math": False}):
        figure = Figure(figsize=(5.5 * columns, 3.2 * lines + legend), layout="constrained")
        for index, panel in enumerate(panels, 1):
            axes = figure.add_subplot(lines, columns, index, title=panel.title, xlabel=panel.unit)
            if panel.unit == "steps":
                axes.xaxis.set_major_formatter(EngFormatter(sep=""))
            axes.grid(alpha=0.3)
            for label, (x, y, low, high) in panel.curves.items():
                color = f"C{labels.index(label)}"
                (handles[label],) = axes.plot(
                    x, y, color=color, marker="." if len(x) < 30 else None
                )
                axes.fill_between(x, low, high, color=color, alpha=0.2, lw=0)
        figure.legend(handles.values(), handles, loc="outside upper center", frameon=False)
        figure.savefig(image := io.BytesIO(), format=image_format, dpi=110)
    write_atomically(path, image.getvalue())


def _label(name: str, rows: list[Row]) -> str:
    seeds = len({row["seed"] for row in rows})
    return f"{name} (IQM of {seeds} seeds, 95% interval)" if seeds > 1 else name
