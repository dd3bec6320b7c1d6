"""Comparing runs by the interquartile mean over seeds (Agarwal et al. 2021, arXiv:2108.13264)."""

from collections.abc import Sequence

import numpy as np

from jaxrl.runs.store.metrics import Row
from jaxrl.statistics import Estimate, aggregate


def estimate(values: Sequence[float]) -> Estimate:
    """The interquartile mean, with a 95% percentile-bootstrap interval."""
    return aggregate(np.reshape(values, (-1, 1)))


def final_scores(rows: list[Row], metric: str) -> dict[int, float]:
    """The last value of `metric` for each seed that has one."""
    return {row["seed"]: row[metric] for row in rows if metric in row}


def ranked(runs: dict[str, list[Row]], metric: str) -> list[tuple[str, Estimate]]:
    """The runs that have logged `metric`, by its last values, highest first."""
    scores = {name: list(final_scores(rows, metric).values()) for name, rows in runs.items()}
    estimates = [(name, estimate(values)) for name, values in scores.items() if values]
    return sorted(estimates, key=lambda pair: -pair[1].value)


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
    return aligned(lines)


def aligned(lines: Sequence[Sequence[str]]) -> str:
    """A table whose last column, of names, may be long."""
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join([*map(str.rjust, line[:-1], widths), line[-1]]) for line in lines)
