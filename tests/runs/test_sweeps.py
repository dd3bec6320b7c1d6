"""`jaxrl sweep`, and the ranking that it shares with `jaxrl plot`."""

import csv
import shutil
import signal
from pathlib import Path

import jax
import numpy as np
import pytest
import scipy.stats

import jaxrl
from jaxrl.runs.execute import batching, grid, loop
from jaxrl.runs.report import ranking
from jaxrl_envs.support import backend
from support import TINY, assert_same, assert_same_run, rows, saved_steps

pytestmark = pytest.mark.slow

RUN = f"ppo --env worlds:Drift {TINY} --total-steps 320 --eval-episodes 3 --eval-every 320"


@pytest.fixture(autouse=True)
def points_in_turn():
    with backend.assume("cpu"):
        yield


def results(home):
    return list(csv.DictReader(Path(home, "results.csv").read_text().splitlines()))


def test_floats_share_a_program_and_each_point_is_an_ordinary_run(cli, monkeypatch):
    compiled, compile = [], jax.stages.Lowered.compile
    monkeypatch.setattr(jax.stages.Lowered, "compile", lambda x: compiled.append(x) or compile(x))
    axes = "Learning-Rate=0,3e-2 normalize_values=true,false gamma=0.9,0.5"
    out = cli(f"sweep {RUN} --seed 4 --seeds 2 --out s --grid {axes}").out
    # Training and evaluation, with normalize_values and without.
    assert sum("jit_mapped" in x.as_text() for x in compiled) == 2 * 2

    table = results("s")
    assert len(table) == 16 and {row["seed"] for row in table} == {"4", "5"}
    scores = {}
    for row in table:
        logged = [r for r in rows(f"s/{row['run']}") if r["seed"] == int(row["seed"])][-1]
        assert float(row["eval_return"]) == logged["eval_return"]
        assert (logged["learning_rate"] > 0) == (row["learning_rate"] == "0.03")
        scores.setdefault(row["run"], []).append(logged["eval_return"])
    order = [line.split()[-1] for line in out[out.index("\nrank") :].splitlines()[2:10]]
    assert order == sorted(scores, key=lambda name: -np.mean(scores[name]))
    plotted = cli("plot s")
    assert plotted.out == "s/curves.png\n" and plotted.err.splitlines()[1].endswith(order[0])

    point = "s/learning_rate=0.03,normalize_values=false,gamma=0.5"
    cli(f"train ppo --config {point}/config.yaml --out alone")
    assert_same(jaxrl.load(point).state, jaxrl.load("alone").state, 1e-4)
    assert "finished 352" in cli(f"resume {point} --total-steps 352").out


@pytest.mark.parametrize("seeds", [1, 2])
def test_an_accelerator_trains_points_together_and_each_as_if_alone(cli, monkeypatch, seeds):
    run = RUN
    if seeds > 1:
        run = "dqn --env worlds:Chain --num-envs 4 --num-steps 8 --batch-size 8 --hidden-sizes 8 "
        run += "--replay-size 400 --warmup-steps 64 --total-steps 320 --eval-every 320"
    line = f"sweep {run} --seeds {seeds} --keep-every 96 --grid learning_rate=1e-3,1e38,2e-3,3e-3"
    points = [f"learning_rate={rate}" for rate in (0.001, 0.002, 0.003)]
    cli(f"{line} --out alone")
    sizes, advance = [], batching.Batch.advance

    def counted(self, runs, *arguments):
        sizes.append(len(runs))
        return advance(self, runs, *arguments)

    monkeypatch.setattr(batching.Batch, "advance", counted)
    with backend.assume("accelerator"):
        assert cli(f"{line} --out together").err.count("the sweep goes on") == 1
        assert (sizes[0], sizes[-1]) == (4, 3)
        # As after a crash between the saves of two points.
        shutil.copytree("together", "cut")
        for point, step in zip(points, (96, 192, 288), strict=True):
            for later in filter(lambda n, step=step: n > step, saved_steps(f"cut/{point}")):
                shutil.rmtree(f"cut/{point}/checkpoints/{later}")
        cli(f"{line} --out cut --resume")
    for point in points:
        assert rows(f"together/{point}") == [
            pytest.approx(row, rel=1e-3, abs=1e-3) for row in rows(f"alone/{point}")
        ]
        assert_same_run(f"together/{point}", f"cut/{point}")


def test_a_point_that_was_extended_keeps_its_own_length_among_the_others(cli):
    line = f"sweep {RUN} --out s --resume --grid learning_rate=1e-3,2e-3"
    with backend.assume("accelerator"):
        cli(f"{line} --total-steps 32")
        config = Path("s/learning_rate=0.002/config.yaml")
        config.write_text(config.read_text().replace("total_steps: 32\n", "total_steps: 128\n"))
        cli(f"{line} --total-steps 64")
    assert [saved_steps(f"s/learning_rate={x}")[-1] for x in (0.001, 0.002)] == [64, 128]


def test_a_stopped_sweep_continues_and_outlives_a_point_that_diverges(cli, monkeypatch):
    line = f"sweep {RUN} --grid learning_rate=1e-3,1e38,2e-3"
    assert "the sweep goes on" in cli(f"{line} --out unbroken").err
    assert [row["eval_return"] == "" for row in results("unbroken")] == [False, True, False]

    advance = loop.Loop._advance
    for stop_at in (64, 288):  # In the middle of a point, and in its last iteration.

        def interrupted(self, chunk, stop_at=stop_at):
            if self.step == stop_at:
                signal.raise_signal(signal.SIGTERM)
            return advance(self, chunk)

        with monkeypatch.context() as patch:
            patch.setattr(loop.Loop, "_advance", interrupted)
            assert "--out s --resume" in cli(f"{line} --out s --resume", 143).err
        assert [path.name for path in Path("s").iterdir()] == ["learning_rate=0.001"]
    assert "add --resume" in cli(f"{line} --out s", 2).err
    assert "started with gamma" in cli(f"{line} --out s --resume --gamma 0.1", 2).err
    cli(f"{line} --out s --resume")
    assert_same_run("s/learning_rate=0.001", "unbroken/learning_rate=0.001")
    assert results("s") == results("unbroken")
    assert cli("plot s").err.splitlines()[-1].split() == [*"-----", "s/learning_rate=1.0e+38"]
    assert "name one, such as s/learning_rate=0.001" in cli("eval s", 2).err
    other = f"sweep {RUN} --out s --resume --grid learning_rate=1e-3"
    assert "same axes" in cli(f"{other} gamma=0.5", 2).err
    assert cli(other).err.count("stays out of the results") == 2


def test_floats_are_swept_on_the_host_too(cli):
    cli(f"sweep {RUN} --env worlds:GymCounter --total-steps 32 --grid learning_rate=0,1e-2")
    (home,) = Path("runs").iterdir()
    rates = [rows(home / row["run"])[-1]["learning_rate"] for row in results(home)]
    assert rates[0] == 0 < rates[1]
    assert cli("list").out.count("learning_rate=") == 2


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "needs a --grid"),
        ("--grid gamma", "words like"),
        ("--grid gama=1", "did you mean 'gamma'"),
        ("--grid gamma=0.5,2", "at most 1"),
        ("--grid gamma=0.5,5e-1", "gamma=0.5 twice"),
        ("--grid gamma=0.5 --gamma 0.9", "given twice"),
        ("--grid gamma=0.5 --grid Gamma=0.6", "given twice"),
        ("--grid env_args=3 env_args.a=1", "given twice"),
        ("--grid seed=1,2", "cannot be an axis"),
        ("--grid gamma.x=1", "not a setting"),
        ("--grid gamma=[1", "--grid gamma"),
        ("--grid env_args.lenght=3,4", "at env_args.lenght=3: "),
        ("--grid gamma=0.5 --eval-episodes 0", "cannot be 0"),
        (f"--grid gamma={'1,' * 40} gae_lambda={'1,' * 40}", "limit is 1,000"),
    ],
)
def test_a_bad_grid_writes_nothing(cli, flags, message):
    assert message in cli(f"sweep {RUN} {flags}", 2).err
    assert not list(Path().iterdir())


def test_points_have_safe_and_distinct_names():
    axes = [
        ("env", ["a/b", "a:b", "../" * 100]),
        ("hidden_sizes", [[64], [64, 64]]),
        ("env_args.gravity", [-5]),
    ]
    points = grid.points([{"agent": "ppo"}, {"env_args": {"wind": True}}], axes)
    assert len({point.name for point in points}) == 6
    assert all("/" not in point.name and len(point.name) < 140 for point in points)
    assert points[1].values == {"env": "a/b", "hidden_sizes": "[64,64]", "env_args.gravity": "-5"}
    assert points[1].config.env_args == {"wind": True, "gravity": -5}


@pytest.mark.parametrize("size", [2, 9, 31, 100])
def test_estimates_match_scipy(size):
    values = np.random.default_rng(size).standard_t(3, size)

    def iqm(x, axis=-1):
        return scipy.stats.trim_mean(x, 0.25, axis)

    interval = scipy.stats.bootstrap([values], iqm, method="percentile", rng=0).confidence_interval
    found = ranking.estimate(list(values))
    assert found.value == pytest.approx(iqm(values))
    assert found[1:] == pytest.approx(tuple(interval), abs=0.1 * (interval.high - interval.low))
