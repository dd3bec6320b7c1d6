"""`jaxrl eval`."""

import contextlib
import dataclasses
import json
import logging
import os
import sys
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from jaxrl.cli.flags import Parser
from jaxrl.cli.trial import TrialOptions, open_trial
from jaxrl.core.evaluation import MAX_EPISODES, play_episodes
from jaxrl.runs.execute.program import over_seeds
from jaxrl_envs.support.settings import setting

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, kw_only=True)
class _Options(TrialOptions):
    episodes: int = setting(100, "for each of the run's seeds", low=1, high=MAX_EPISODES)
    workers: int = setting(0, "processes that step Gymnasium environments; 0 is this one", low=0)


def evaluate(arguments: list[str]) -> None:
    """Score a run's policy on fresh episodes, played greedily."""
    parser = Parser("eval", evaluate.__doc__)
    parser.add_argument("run", metavar="RUN", help="a run folder")
    parser.add_settings(_Options, vars(_Options()))
    parser.add_argument("--json", action="store_true", help="print one JSON object, and no more")
    flags = parser.parse(arguments)
    path, as_json = flags.pop("run"), flags.pop("json")
    with _stdout_to_stderr():
        result = _score(path, _Options(**flags))
    print(json.dumps(result) if as_json else _as_text(result))


def _score(path: str, options: _Options) -> dict[str, Any]:
    run, policy, env, name = open_trial(path, options, options.workers)
    seeds = run.config.seeds

    @jax.jit
    def play(policy: Any, key: jax.Array) -> Any:
        limits = options.episodes, options.max_steps
        return over_seeds(lambda one: play_episodes(one, env, key, *limits), seeds, env)(policy)

    episodes = jax.device_get(play(policy, jax.random.key(options.seed)))
    if cut := np.sum(~episodes.ended):
        _log.warning("%d episodes were cut at --max-steps %d", cut, options.max_steps)
    if diverged := np.sum(episodes.diverged):
        _log.warning("%d episodes ended early on NaN or a huge value", diverged)
    returns = episodes.returns.astype(float).reshape(seeds, -1)
    result = {
        "env": name,
        "steps": run.steps,
        "return_mean": returns.mean(),
        "returns": returns.ravel().tolist(),
        "lengths": episodes.lengths.ravel().tolist(),
    }
    if episodes.outcomes:
        result["outcomes"] = {name: x.ravel().tolist() for name, x in episodes.outcomes.items()}
    return result | ({"seed_means": returns.mean(axis=1).tolist()} if seeds > 1 else {})


def _as_text(result: dict[str, Any]) -> str:
    returns = np.array(result["returns"])
    lines = [
        f"{len(returns)} episodes of {result['env']}, after {result['steps']:,} steps of training",
        f"return  mean {returns.mean():.2f}  std {returns.std():.2f}  "
        f"min {returns.min():.2f}  max {returns.max():.2f}",
        f"length  mean {np.mean(result['lengths']):.1f}",
    ]
    for name, values in result.get("outcomes", {}).items():
        lines.append(
            f"{name:7} mean {np.mean(values):.2f}  min {min(values):.2f}  max {max(values):.2f}"
        )
    if "seed_means" in result:
        lines.append("seeds   " + "  ".join(f"{mean:.2f}" for mean in result["seed_means"]))
    return "\n".join(lines)


@contextlib.contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """Keeps what simulators print, from Python or from C, out of the result."""
    sys.stdout.flush()
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(stdout, 1)
        os.close(stdout)
