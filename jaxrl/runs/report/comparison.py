"""Comparing runs on several tasks: a ranking for each, and aggregates over all."""

import collections
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxrl import statistics
from jaxrl.runs.report import ranking
from jaxrl.runs.store import yaml_io
from jaxrl.runs.store.metrics import Row
from jaxrl_envs import UsageError

Baselines = dict[str, tuple[float, float]]
"""For each task, in lower case, the scores that stand for 0 and 1."""

Scores = dict[str, dict[str, np.ndarray]]
"""For each method, and then each task, its seeds' scores."""

_AGGREGATES = ("iqm", "median", "mean", "optimality_gap")
_NEITHER = ("env", "env_args", "seed", "seeds", "devices", "workers", "worker_timeout")
_NEITHER += ("log_every", "eval_every", "checkpoint_seconds", "keep_every", "save_replay")
"""Settings that do not make a method."""


class Entry(NamedTuple):
    """A run to compare."""

    settings: dict[str, Any]
    rows: list[Row]
    """Empty, if it is not to be ranked."""
    method: str | None = None
    """By default, its settings tell."""


def by_task(entries: Mapping[str, Entry]) -> dict[str, dict[str, Entry]]:
    """A task is an environment, with those of its arguments that differ among the runs."""
    same_env, tasks = collections.defaultdict(dict), collections.defaultdict(dict)
    for name, entry in entries.items():
        same_env[str(entry.settings["env"]).lower()][name] = entry
    for group in same_env.values():
        env = next(iter(group.values())).settings["env"]
        arguments = {name: x.settings.get("env_args") or {} for name, x in group.items()}
        varied = _varied(arguments.values())
        for name, entry in group.items():
            tasks[" ".join([env, *_spelled(arguments[name], varied)])][name] = entry
    return dict(tasks)


def read_baselines(path: Path) -> Baselines:
    baselines = {}
    for task, pair in yaml_io.read_mapping(path).items():
        sound = isinstance(pair, list) and len(pair) == 2
        if not (sound and all(isinstance(x, int | float) and math.isfinite(x) for x in pair)):
            raise UsageError(f"{path}: {task} must have two scores, as in `{task}: [20, 500]`")
        if pair[0] == pair[1]:
            raise UsageError(f"{path}: the two scores of {task} must differ")
        baselines[str(task).lower()] = tuple(pair)
    return baselines


def check_baselines(tasks: Iterable[str], baselines: Baselines | None) -> None:
    for task in tasks if baselines is not None else ():
        _limits(task, baselines or {})


def normalized(entries: Mapping[str, Entry], metric: str, baselines: Baselines | None) -> Scores:
    """The last scores of the methods that have some on every task."""
    tasks, scores = by_task(entries), collections.defaultdict(dict)
    names = methods(tasks)
    for task, group in tasks.items():
        found = collections.defaultdict(list)
        for name, entry in group.items():
            found[names[name]] += ranking.final_scores(entry.rows, metric).values()
        if every := [x for values in found.values() for x in values]:
            limits = (min(every), max(every)) if baselines is None else _limits(task, baselines)
            for method in filter(found.get, found):
                scores[method][task] = statistics.normalize(found[method], *limits)
    return {method: table for method, table in scores.items() if len(table) == len(tasks)}


def report(entries: Mapping[str, Entry], metric: str, baselines: Baselines | None = None) -> str:
    """The ranking on each task. With several tasks, the aggregates follow."""
    tasks = by_task(entries)
    tables = {
        task: ranking.table({name: entry.rows for name, entry in group.items()}, metric)
        for task, group in tasks.items()
    }
    if len(tasks) == 1:
        return tables.popitem()[1]
    parts = [f"{task}\n{table}" for task, table in tables.items()]
    if not (scores := normalized(entries, metric, baselines)):
        return "\n\n".join(
            [*parts, "no method has a score on every task, so there is no aggregate"]
        )
    scale = "by --baselines" if baselines else "from each task's worst seed (0) to its best (1)"
    title = (
        f"over all {len(tasks)} tasks, with scores normalised {scale}; 95% intervals in brackets"
    )
    return "\n\n".join([*parts, f"{title}\n{_aggregates(scores)}"])


def best_first(scores: Scores) -> list[str]:
    return sorted(scores, key=lambda name: -statistics.aggregate(scores[name], resamples=1).value)


def _aggregates(scores: Scores) -> str:
    lines = [["rank", "IQM", "median", "mean", "optimality gap", "P(first is better)", "method"]]
    order = best_first(scores)
    for rank, method in enumerate(order, 1):
        estimates = [statistics.aggregate(scores[method], name) for name in _AGGREGATES]
        estimates.append(statistics.probability_of_improvement(scores[order[0]], scores[method]))
        cells = ["{:.2f} [{:.2f}, {:.2f}]".format(*estimate) for estimate in estimates]
        lines.append([str(rank), *cells[:-1], cells[-1] if rank > 1 else "-", method])
    return ranking.aligned(lines)


def _limits(task: str, baselines: Baselines) -> tuple[float, float]:
    """Those of an environment serve all of its arguments."""
    if limits := baselines.get(task.lower()) or baselines.get(task.lower().split()[0]):
        return limits
    raise UsageError(f"--baselines has no line for {task}")


def methods(tasks: dict[str, dict[str, Entry]]) -> dict[str, str]:
    """For each run: its agent, and the settings that tell that agent's runs on a task apart."""
    varied = collections.defaultdict(dict)
    for group in tasks.values():
        for agent in {entry.settings["agent"] for entry in group.values()}:
            own = [x.settings for x in group.values() if x.settings["agent"] == agent]
            varied[agent] |= dict.fromkeys(key for key in _varied(own) if key not in _NEITHER)
    found = {}
    for name, (settings, _, method) in (x for group in tasks.values() for x in group.items()):
        agent = settings["agent"]
        found[name] = method or " ".join([agent, *_spelled(settings, varied[agent])])
    return found


def _varied(mappings: Iterable[dict[str, Any]]) -> list[str]:
    mappings = list(mappings)
    keys = dict.fromkeys(key for mapping in mappings for key in mapping)
    return [key for key in keys if any(x.get(key) != mappings[0].get(key) for x in mappings)]


def _spelled(mapping: dict[str, Any], keys: Iterable[str]) -> list[str]:
    return [f"{key}={yaml_io.spell(mapping[key])}" for key in keys if key in mapping]
