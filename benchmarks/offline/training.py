"""Training a preset from the command line, and holding it to its goal."""

import json
import tempfile
from pathlib import Path
from statistics import median
from typing import NamedTuple

from offline.node import GRACE_SECONDS
from offline.results import FAILED, LATE, Row

_CURVE = ("step", "wall_time", "steps_per_second", "episode_return", "eval_return", "eval_length")


class Goal(NamedTuple):
    """For the large size on one accelerator."""

    score: float | None = None
    within: float | None = None
    """Seconds until an evaluation first reaches the score, start-up and compilation included."""
    steps_per_second: float | None = None


def train(node, preset, goal, env=None, small_steps=None, evaluate_in=None):
    """Unless the node is `large`, it trains the default size for `small_steps`, with no goal."""
    name, flags = (f"{preset} --env {env}", ["--env", env]) if env else (preset, [])
    if node.large:
        name, flags = f"{name} --size large", [*flags, "--size", "large"]
    elif small_steps:
        goal, flags = Goal(), [*flags, "--total-steps", small_steps, "--eval-episodes", 1]

    run = Path(tempfile.mkdtemp(dir=node.scratch))
    seconds = node.seconds_left - GRACE_SECONDS * (2 if evaluate_in else 1)
    done = node.python("-m", "jaxrl", "train", preset, "--out", run, *flags, seconds=seconds)
    curve = _read_curve(run / "metrics.jsonl")
    if done.status and not done.late:
        yield Row(f"`train {name}`", done.last_line, verdict=FAILED, data=curve)
    elif not curve:
        yield Row(f"`train {name}`", f"no steps in {done.seconds:.0f} s", verdict=FAILED)
    else:
        yield from _judge(name, curve, done, goal)
        if evaluate_in:
            yield _evaluate(node, run, evaluate_in, goal.score)


def _read_curve(path):
    lines = path.read_text().split("\n")[:-1] if path.exists() else []  # Whole lines only.
    return [{k: row[k] for k in _CURVE if k in row} for row in map(json.loads, lines)]


def _judge(name, curve, done, goal):
    last = curve[-1]
    overhead = done.seconds - last["wall_time"]
    result = f"{last['step']:,} steps in {done.seconds:.0f} s, {overhead:.0f} s of them start-up"
    yield Row(f"`train {name}`", result, verdict=LATE if done.late else "", data=curve)

    rate = median(row["steps_per_second"] for row in curve)
    yield _at_least("steps/s", rate, goal.steps_per_second, ",.0f")

    scored = [row for row in curve if "eval_return" in row]
    if scored:
        yield _at_least("last evaluation", scored[-1]["eval_return"], goal.score)
    if goal.within:
        times = [overhead + row["wall_time"] for row in scored if row["eval_return"] >= goal.score]
        result = f"{times[0]:.0f} s" if times else "not reached"
        met = times and times[0] <= goal.within
        yield Row(f"time to {goal.score:g}", result, f"{goal.within} s", "met" if met else "missed")


def _evaluate(node, run, env, score):
    what = f"`eval --env {env}`"
    done = node.python("-m", "jaxrl", "eval", run, "--env", env, "--json")
    if done.status:
        return Row(what, done.last_line, verdict=FAILED)
    (answer,) = (json.loads(line) for line in done.lines if line.startswith('{"env"'))
    return _at_least(what, answer["return_mean"], score)


def _at_least(what, value, target, form=".1f"):
    if target is None:
        return Row(what, f"{value:{form}}")
    return Row(what, f"{value:{form}}", f"{target:,g}", "met" if value >= target else "missed")
