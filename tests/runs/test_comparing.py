"""Sweeps over tasks and presets, and random search."""

from pathlib import Path

import numpy as np
import pytest

import jaxrl
from jaxrl.runs.execute import grid
from jaxrl.runs.execute.sampling import Range
from jaxrl.runs.report import comparison
from jaxrl.runs.report.comparison import Entry


def entry(env, rate, *scores, **more):
    rows = [{"step": 1, "seed": seed, "eval_return": x} for seed, x in enumerate(scores)]
    return Entry({"agent": "ppo", "env": env, "learning_rate": rate} | more, rows)


ENTRIES = {
    "a": entry("CartPole-v1", 1, 500, 400),
    "b": entry("CartPole-v1", 2, 300, 100),
    "c": entry("Acrobot-v1", 1, -80, -100),
    "d": entry("acrobot-v1", 2, -90, seed=0),
    "e": entry("Acrobot-v1", 2, -120, seed=1),
    "f": entry("Acrobot-v1", 3, -100),
}


def test_scores_are_normalised_on_each_task_and_pooled_by_method():
    scores = comparison.normalized(ENTRIES, "eval_return", None)
    assert {k: {task: x.tolist() for task, x in v.items()} for k, v in scores.items()} == {
        "ppo learning_rate=1": {"CartPole-v1": [1, 0.75], "Acrobot-v1": [1, 0.5]},
        "ppo learning_rate=2": {"CartPole-v1": [0.5, 0], "Acrobot-v1": [0.75, 0]},
    }
    baselines = {"cartpole-v1": (0, 500), "acrobot-v1": (-200, -100)}
    scores = comparison.normalized(ENTRIES, "eval_return", baselines)
    np.testing.assert_allclose(scores["ppo learning_rate=1"]["Acrobot-v1"], [1.2, 1])


def test_each_task_has_its_own_ranking():
    cartpole, acrobot, overall = comparison.report(ENTRIES, "eval_return").split("\n\n")
    assert [line.split()[-1] for line in cartpole.splitlines()] == ["CartPole-v1", "run", "a", "b"]
    assert acrobot.splitlines()[2].split()[:2] == ["1", "-90"]
    assert overall.splitlines()[2].split()[:2] == ["1", "0.88"]


@pytest.mark.slow
def test_a_sweep_over_presets_and_tasks_is_compared_and_opens(cli):
    Path("base.yaml").write_text("worlds:Arms: [0, 2]\nWorlds:Chain: [0, 3]\n")
    tiny = "--total-steps 1 --num-envs 4 --num-steps 8 --hidden-sizes 4 --eval-episodes 2"
    line = f"sweep ppo {tiny} --grid preset=ppo,dqn env=worlds:Arms,worlds:Chain --out s"
    out = cli(f"{line} --baselines base.yaml").out
    assert "over all 2 tasks, with scores normalised by --baselines" in out
    assert "over all 2 tasks" in cli("plot s").err
    sweep = jaxrl.load("s")
    assert len(sweep) == 4 and [row["agent"] for row in sweep.results] == ["dqn"] * 2 + ["ppo"] * 2
    best = max((x for x in sweep.results if "Arms" in x["env"]), key=lambda x: x["eval_return"])
    assert sweep.best("worlds:Arms") is sweep[best["run"]]
    with pytest.raises(jaxrl.UsageError, match="name one of"):
        sweep.best()


def sample(count, seed=0, **axes):
    axes = [(k, Range.parse(k, x) if isinstance(x, str) else x) for k, x in axes.items()]
    return [point.config for point in grid.points([{"agent": "ppo"}, {"seed": seed}], axes, count)]


def test_ranges_are_drawn_evenly_and_a_larger_sample_extends_a_smaller():
    axes = {"learning_rate": "log:1e-5..1e-1", "value_coef": "0..2", "num_epochs": "1..4"}
    drawn = sample(600, **axes)
    for values, edges in (
        ([np.log10(x.learning_rate) for x in drawn], [-5, -4, -3, -2, -1]),
        ([x.value_coef for x in drawn], [0, 0.5, 1, 1.5, 2]),
        ([x.num_epochs for x in drawn], [1, 2, 3, 4, 5]),
    ):
        counts, _ = np.histogram(values, edges)
        assert counts.sum() == 600 and counts.min() > 115
    assert sample(5, **axes) == drawn[:5]
    assert sample(1, seed=1, **axes)[0].learning_rate != drawn[0].learning_rate


def test_each_draw_is_tried_on_every_task():
    drawn = sample(3, env=["a", "b"], gamma="0.9..0.99", activation=["relu", "tanh"])
    assert [x.env for x in drawn] == ["a", "b"] * 3
    assert [x.gamma for x in drawn[::2]] == [x.gamma for x in drawn[1::2]]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("gamma=0.9..0.99", "with --sample N"),
        ("gamma=0.9..1.5 --sample 2", "at most 1"),
        ("gamma=0.9..0.5 --sample 2", "below its HIGH"),
        ("gamma=log:0..1 --sample 2", "above 0"),
        ("gamma=log:0.5 --sample 2", "must be LOW..HIGH"),
        ("num_epochs=1..2 --sample 3", "more than the 2 points"),
        ("gamma=0.5..0.9 --sample 1e6", "limit is 1,000"),
        ("preset=ppo,dqn num_epochs=1,2", "dqn does not have it"),
        ("agent=ppo,dqn --num-epochs 1", "at agent=dqn: unknown config key 'num_epochs'"),
        ("preset=ppo,dqm", "did you mean 'dqn'"),
        ("gamma=0.9 --baselines base.yaml", "no line for CartPole-v1"),
    ],
)
def test_a_bad_search_writes_nothing(cli, flags, cause):
    Path("base.yaml").write_text("Acrobot-v1: [-500, -80]")
    assert cause in cli(f"sweep ppo --grid {flags}", 2).err
    assert not Path("runs").exists()
