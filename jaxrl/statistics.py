"""Comparing methods over tasks and seeds (Agarwal et al. 2021, arXiv:2108.13264), as rliable does.

A table of scores is [runs, tasks], or a dict from each task to its runs, whose numbers may differ.
Intervals are 95% percentile bootstraps that draw each task's runs apart. They use NumPy alone.

Traps:

- Normalise first. Otherwise the task with the largest rewards decides every aggregate.
- With one run of each task an interval has no width, and with few it is too narrow.
"""

import contextlib
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from jaxrl_envs import UsageError
from jaxrl_envs.support.errors import choose

__all__ = [
    "Estimate",
    "aggregate",
    "normalize",
    "performance_profile",
    "probability_of_improvement",
]

Table = ArrayLike | Mapping[str, ArrayLike]

Columns = list[np.ndarray]
"""For each task, [..., runs]."""

_RESAMPLES = 2000


class Estimate(NamedTuple):
    """A statistic, with its 95% interval.

    Args:
        value: of the scores themselves.
        low: the interval's lower end, in the same shape.
        high: its upper end.

    Example:
        >>> jaxrl.statistics.aggregate(np.ones((5, 3)))
        Estimate(value=1.0, low=1.0, high=1.0)
    """

    value: Any
    low: Any
    high: Any


def normalize(scores: ArrayLike, low: ArrayLike, high: ArrayLike) -> np.ndarray:
    """Puts each task's `low` at 0 and its `high` at 1. A task where they are equal gets 0.5.

    Args:
        scores: [runs, tasks].
        low: [tasks], such as a random policy's scores.
        high: [tasks], such as an expert's.

    Example:
        >>> jaxrl.statistics.normalize([[500, -290]], low=[20, -500], high=[500, -80]).tolist()
        [[1.0, 0.5]]
    """
    if isinstance(scores, Mapping):
        raise UsageError("normalize takes arrays; call it for each task of a dict")
    span = np.subtract(high, low, dtype=float)
    return np.where(span == 0, 0.5, np.subtract(scores, low) / np.where(span == 0, 1, span))


def aggregate(scores: Table, statistic: str = "iqm", resamples: int = _RESAMPLES) -> Estimate:
    """One number for a method, over all tasks.

    Args:
        scores: [runs, tasks], normalised.
        statistic: `iqm`, the mean of the middle half of all scores; the `mean` or `median` of the
            tasks' means; or `optimality_gap`, the mean shortfall from 1.
        resamples: of the bootstrap.

    Example:
        >>> jaxrl.statistics.aggregate(np.array([[0.0, 0.25], [0.75, 9.0]])).value
        0.5
    """
    function = _STATISTICS[choose(statistic, _STATISTICS, "statistic")]
    return _bootstrap(function, resamples, scores)


def performance_profile(
    scores: Table, thresholds: ArrayLike, resamples: int = _RESAMPLES
) -> Estimate:
    """The share of runs that score above each threshold.

    Args:
        scores: [runs, tasks], normalised.
        thresholds: [K].
        resamples: of the bootstrap.

    Returns:
        Shares [K], with a band around them.

    Example:
        >>> jaxrl.statistics.performance_profile([[0.2, 0.6], [0.7, 0.9]], [0.5, 0.8]).value
        array([0.75, 0.25])
    """

    def shares(columns: Columns) -> np.ndarray:
        above = [[(x > level).mean(-1) for level in np.ravel(thresholds)] for x in columns]
        return np.mean(above, axis=0).T

    return _bootstrap(shares, resamples, scores)


def probability_of_improvement(
    scores: Table,
    others: Table,
    resamples: int = _RESAMPLES,
) -> Estimate:
    """The chance that a run of one method beats one of another, on a task drawn evenly.

    A tie counts as half. It needs no normalising.

    Args:
        scores: [runs, tasks].
        others: [other runs, tasks].
        resamples: of the bootstrap.

    Example:
        >>> ours, theirs = np.array([[1.0], [3.0]]), np.array([[0.0], [2.0]])
        >>> jaxrl.statistics.probability_of_improvement(ours, theirs).value
        0.75
    """

    def chance(ours: Columns, theirs: Columns) -> np.ndarray:
        if len(ours) != len(theirs):
            raise UsageError(f"the tables have {len(ours)} and {len(theirs)} tasks")
        wins = [
            np.mean([np.sign(x[..., [i]] - y).mean(-1) for i in range(x.shape[-1])], axis=0)
            for x, y in zip(ours, theirs, strict=True)
        ]
        return (1 + np.mean(wins, axis=0)) / 2

    if isinstance(scores, Mapping) and isinstance(others, Mapping) and set(scores) != set(others):
        raise UsageError(f"only one of the tables has the task {min(set(scores) ^ set(others))}")
    return _bootstrap(chance, resamples, scores, others)


def _iqm(columns: Columns) -> np.ndarray:
    """Leaves out a quarter, rounded down, at each end. Importing SciPy's would take a second."""
    values = np.sort(np.concatenate(columns, axis=-1))
    count = values.shape[-1]
    return values[..., count // 4 : count - count // 4].mean(-1)


def _means(columns: Columns) -> np.ndarray:
    return np.array([x.mean(-1) for x in columns])


_STATISTICS: dict[str, Callable[[Columns], np.ndarray]] = {
    "iqm": _iqm,
    "mean": lambda columns: _means(columns).mean(0),
    "median": lambda columns: np.median(_means(columns), axis=0),
    "optimality_gap": lambda columns: 1 - _means([np.minimum(x, 1) for x in columns]).mean(0),
}


def _bootstrap(function: Callable[..., np.ndarray], resamples: int, *tables: Any) -> Estimate:
    rng, columns = np.random.default_rng(0), [_columns(table) for table in tables]
    value = low = high = function(*columns)
    if any(len(x) > 1 for table in columns for x in table):
        drawn = ([rng.choice(x, (resamples, len(x))) for x in table] for table in columns)
        low, high = np.percentile(function(*drawn), [2.5, 97.5], axis=0)
    return Estimate(*(x if np.ndim(x) else float(x) for x in (value, low, high)))


def _columns(table: Any) -> Columns:
    columns = []
    with contextlib.suppress(TypeError, ValueError):
        if isinstance(table, Mapping):
            columns = [np.asarray(table[task], float) for task in sorted(table)]
        else:
            columns = list(np.atleast_1d(np.asarray(table, float).T))
    if not columns or any(x.ndim != 1 or not x.size or not np.isfinite(x).all() for x in columns):
        raise UsageError("scores must be finite numbers in a table of [runs, tasks]")
    return columns
