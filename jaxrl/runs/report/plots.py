"""Learning curves, with intervals over seeds."""

import collections
import io
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxrl.runs.report.ranking import estimate
from jaxrl.runs.store.files import write_atomically
from jaxrl.runs.store.metrics import Row
from jaxrl_envs import UsageError
from jaxrl_envs.support.errors import choose

_DEFAULT_METRICS = ("episode_return", "eval_return", "episode_length", "loss")
_FORMATS = ("png", "svg", "pdf")
_drawing = threading.Lock()  # Matplotlib's settings and fonts are shared by all threads.


class Curve(NamedTuple):
    steps: np.ndarray
    iqm: np.ndarray
    low: np.ndarray
    high: np.ndarray


def curve(rows: list[Row], metric: str) -> Curve:
    """The interquartile mean over seeds at each step, with its interval."""
    by_step = collections.defaultdict(list)
    for row in rows:
        if metric in row:
            by_step[row["step"]].append(row[metric])
    points = [(step, *estimate(values)) for step, values in sorted(by_step.items())]
    return Curve(*np.array(points, float).reshape(-1, 4).T)


def plot(runs: dict[str, list[Row]], path: Path, metrics: Sequence[str] = ()) -> Sequence[str]:
    """Draws a panel for each metric, with a line for each run. Returns the metrics' names."""
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter

    image_format = path.suffix.lower().lstrip(".")
    if image_format not in _FORMATS:
        raise UsageError(f"{path} must end in one of .{', .'.join(_FORMATS)}")
    logged = sorted({name for rows in runs.values() for row in rows for name in row})
    metrics = [choose(name, logged, "metric") for name in metrics]
    metrics = metrics or [name for name in _DEFAULT_METRICS if name in logged]
    columns, lines = min(len(metrics), 2), (len(metrics) + 1) // 2
    legend = 0.2 + 0.22 * len(runs)

    with _drawing, matplotlib.rc_context({"text.parse_math": False}):
        figure = Figure(figsize=(5.5 * columns, 3.2 * lines + legend), layout="constrained")
        handles = []
        for index, metric in enumerate(metrics, 1):
            axes = figure.add_subplot(lines, columns, index, title=metric, xlabel="steps")
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
            axes.grid(alpha=0.3)
            handles = []
            for rows in runs.values():
                steps, iqm, low, high = curve(rows, metric)
                handles += axes.plot(steps, iqm, marker="." if len(steps) < 30 else None)
                axes.fill_between(steps, low, high, color=handles[-1].get_color(), alpha=0.2, lw=0)
        labels = [_label(name, rows) for name, rows in runs.items()]
        figure.legend(handles, labels, loc="outside upper center", frameon=False)
        figure.savefig(image := io.BytesIO(), format=image_format, dpi=110)
    write_atomically(path, image.getvalue())
    return metrics


def _label(name: str, rows: list[Row]) -> str:
    seeds = len({row["seed"] for row in rows})
    return f"{name} (IQM of {seeds} seeds, 95% interval)" if seeds > 1 else name
