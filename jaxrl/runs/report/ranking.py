"""Comparing runs by the interquartile mean over seeds (Agarwal et al. 2021, arXiv:2108.13264)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxrl.runs.store.metrics import Row

_RESAMPLES = 2000


class Estimate(NamedTuple):
    iqm: float
    low: float
    high: float


def estimate(values: Sequence[float]) -> Estimate:
    """The interquartile mean, with a 95% percentile-bootstrap interval."""
    if len(values) == 1:
        return Estimate(*[values[0]] * 3)
    resampled = np.random.default_rng(0).choice(values, (_RESAMPLES, len(values)))
    low, high = np.percentile(_iqm(resampled), [2.5, 97.5])
    return Estimate(float(_iqm(np.array(values))), float(low), float(high))


def final_scores(rows: list[Row], metric: str) -> dict[int, float]:
    """The last value of `metric` for each seed that has one."""
    return {row["seed"]: row[metric] for row in rows if metric in row}


def ranked(runs: dict[str, list[Row]], metric: str) -> list[tuple[str, Estimate]]:
    """The runs that have logged `metric`, by its last values, highest first."""
    scores = {name: list(final_scores(rows, metric).values()) for name, rows in runs.items()}
    estimates = [(name, estimate(values)) for name, values in scores.items() if values]
    return sorted(estimates, key=lambda pair: -pair[1].iqm)


def table(runs: dict[str, list[Row]], metric: str) -> str:
    """The ranking as text, with the runs that have no rank at its end."""
    lines = [("rank", f"IQM of {metric}", "95% interval", "seeds", "at step", "run")]
    order = dict(ranked(runs, metric))
    for rank, (name, (iqm, low, high)) in enumerate(order.items(), 1):
        seeds = len(final_scores(runs[name], metric))
        step = max(row["step"] for row in runs[name] if metric in row)
        interval = f"{low:.5g} to {high:.5g}" if seeds > 1 else "-"
        lines.append((str(rank), f"{iqm:.5g}", interval, str(seeds), f"{step:,}", name))
    lines += [("-", "-", "-", "-", "-", name) for name in runs if name not in order]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join([*map(str.rjust, line[:-1], widths), line[-1]]) for line in lines)


def _iqm(values: np.ndarray) -> np.ndarray:
    """Leaves out a quarter, rounded down, at each end. Importing SciPy's would take a second."""
    count = values.shape[-1]
    return np.sort(values)[..., count // 4 : count - count // 4].mean(-1)
