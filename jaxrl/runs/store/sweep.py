"""Opening a sweep's folder."""

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Generic, TypeVar

from jaxrl import statistics
from jaxrl.runs.store import trust
from jaxrl.runs.store.folder import RunFolder
from jaxrl.runs.store.metrics import read_rows
from jaxrl_envs import UsageError

R = TypeVar("R")


class Sweep(Mapping[str, R], Generic[R]):
    """What `load` gives for a folder of runs: a mapping from each one's name to its `Run`.

    A run is opened when it is first asked for.

    Args:
        folder: the sweep's. Its `path` is also this one's.
        open_run: from the path of a run to a `Run`.

    Example:
        >>> config = jaxrl.preset("ppo", num_envs=4, num_steps=8)
        >>> jaxrl.save("grid/a", config, jaxrl.build(config).init(jax.random.key(0), 32))
        >>> sweep = jaxrl.load("grid")
        >>> list(sweep), sweep["a"].steps
        (['a'], 0)
    """

    def __init__(self, folder: RunFolder, open_run: Callable[[Any], R]) -> None:
        self.path, self._open = folder.path, functools.cache(open_run)
        self._folders = {run.path.name: run for run in folder.runs_inside()}

    def __getitem__(self, name: str) -> R:
        with trust.within_sweep(self.path):
            return self._open(self._folders[name].path)

    def __contains__(self, name: object) -> bool:
        return name in self._folders

    def __iter__(self) -> Iterator[str]:
        return iter(self._folders)

    def __len__(self) -> int:
        return len(self._folders)

    def __repr__(self) -> str:
        return f"Sweep({self.path}, {len(self)} runs)"

    @functools.cached_property
    def results(self) -> list[dict[str, Any]]:
        """For each seed of each finished run: its `run`, its settings and its last metrics."""
        results = []
        for name, folder in self._folders.items():
            settings = folder.read_settings()
            last = {row["seed"]: row for row in read_rows(folder.metrics)}
            done = (row for row in last.values() if row["step"] >= settings["total_steps"])
            results += [{"run": name} | row | settings | {"seed": row["seed"]} for row in done]
        return results

    def best(self, env: str | None = None, **env_args: Any) -> R:
        """The run with the highest IQM of `eval_return`. Of several tasks, name one."""
        rows = [
            row
            for row in self.results
            if "eval_return" in row
            and (env or row["env"]).lower() == row["env"].lower()
            and env_args.items() <= row["env_args"].items()
        ]
        if len(tasks := {f"{row['env']} with {row['env_args']}" for row in rows}) != 1:
            cause = f"name one of {', '.join(sorted(tasks))}" if tasks else "none such is finished"
            raise UsageError(f"{self.path} has no best run: {cause}")
        scores: dict[str, list[list[float]]] = {}
        for row in rows:
            scores.setdefault(row["run"], []).append([row["eval_return"]])
        return self[max(scores, key=lambda x: statistics.aggregate(scores[x], resamples=1).value)]
