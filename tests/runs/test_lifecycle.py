"""Starting, resuming, extending and opening runs."""

import json
import os
import re
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest

import jaxrl
from jaxrl.runs.execute import program
from jaxrl.runs.store.checkpoints import Checkpoints
from support import TINY, assert_same, assert_same_run, in_new_process, rows, saved_steps

pytestmark = pytest.mark.slow

RUN = f"train ppo --env worlds:Drift {TINY} --total-steps 320 --log-every 64"


def store(run):
    return Checkpoints(Path(run, "checkpoints").absolute())


@pytest.mark.usefixtures("full_precision")
def test_a_run_equals_bare_train_whatever_it_logs_and_saves(cli):
    cli(f"{RUN} --seed 3 --out a --eval-episodes 0")
    cli(f"{RUN} --seed 3 --out b --log-every 1 --checkpoint-seconds 0 --keep-every 100")
    shutil.move("b", "moved")
    a, b = jaxrl.load("a"), jaxrl.load("moved")
    assert_same(a.state, b.state)
    assert saved_steps("moved") == [0, 128, 224, 256, 288, 320]
    assert [row["step"] for row in a.metrics] == [64, 128, 192, 256, 320]

    state, metrics = jaxrl.train(jaxrl.ppo(a.env, a.config), jax.random.key(3), a.steps)
    assert_same(state, a.state, 1e-5)
    np.testing.assert_allclose([row["loss"] for row in b.metrics], metrics["loss"], rtol=1e-4)
    pairs = metrics["loss"].reshape(5, 2).mean(1)
    np.testing.assert_allclose([row["loss"] for row in a.metrics], pairs, rtol=1e-4)

    earlier = jaxrl.load("moved", 288)
    assert jax.tree.map(jax.typeof, earlier.state) == jax.tree.map(jax.typeof, state)
    assert_same(earlier.agent.step(earlier.state)[0], b.state, 1e-5)
    best = max(b.metrics, key=lambda row: row["eval_return"])
    assert jaxrl.load("moved", "best").steps == best["step"]


def test_a_runs_config_repeats_it(cli):
    cli(f"{RUN} --out a --env-args scale=2e0")
    cli("train ppo --config a/config.yaml --out b")
    assert_same_run("a", "b")


@pytest.mark.parametrize("side_by_side", [False, True])
@pytest.mark.usefixtures("full_precision")
def test_member_i_uses_seed_s_plus_i(cli, monkeypatch, side_by_side):
    monkeypatch.setattr(program, "side_by_side", lambda env: side_by_side)
    cli(f"{RUN} --seed 3 --out one")
    cli(f"{RUN} --seed 2 --seeds 2 --out two --checkpoint-seconds 0")
    second = jax.tree.map(lambda x: x[1], jaxrl.load("two").state)
    assert_same(second, jaxrl.load("one").state, 1e-4)
    assert [row["seed"] for row in rows("two")] == [2, 3] * 10

    shutil.copytree("two", "cut")
    shutil.rmtree("cut/checkpoints/320")
    cli("resume cut")
    assert_same_run("two", "cut")


def test_a_checkpoint_opens_and_trains_on_other_device_counts(cli, tmp_path, four_devices):
    line = f"{RUN} --num-minibatches 1 --seeds 2 --lstm-size 4"
    cli(f"{line} --out one")
    cli(f"{line} --out four --devices 4 --checkpoint-seconds 0")
    assert_same(jaxrl.load("one").state, jaxrl.load("four").state, 1e-4)

    alone = os.environ | {"JAX_NUM_CPU_DEVICES": "1"}
    elsewhere = in_new_process("eval four --json", tmp_path, env=alone).out
    here = json.loads(cli("eval four --json").out)
    assert json.loads(elsewhere)["returns"] == pytest.approx(here["returns"], rel=1e-6)
    for devices in (4, 2):
        shutil.copytree("four", f"on{devices}")
        shutil.rmtree(f"on{devices}/checkpoints/320")
        cli(f"resume on{devices} --devices {devices}")
    assert_same_run("four", "on4")
    assert_same(jaxrl.load("four").state, jaxrl.load("on2").state, 1e-4)


def test_extending_says_what_happens_to_the_schedule(cli):
    cli(f"{RUN} --out a --resume --learning-rate 1e-3")
    before = rows("a")
    assert "is finished at 320 steps" in cli(f"{RUN} --out a --resume --learning-rate 1e-3").out
    assert "from 100% to 50% done" in cli("resume a --total-steps 640").out
    assert rows("a")[: len(before)] == before
    # The next row covers 4 of 40 optimiser steps, from number 20.
    assert rows("a")[len(before)]["learning_rate"] == pytest.approx(1e-3 * (1 - 21.5 / 40))
    assert "is finished at 640 steps" in cli(f"{RUN} --out a --resume --learning-rate 1e-3").out
    assert "has trained 640 steps" in cli("resume a --total-steps 320", 2).err
    assert (
        "learning_rate 0.001, not 0.5" in cli(f"{RUN} --out a --resume --learning-rate .5", 2).err
    )
    assert jaxrl.load("a").config.total_steps == 640


def test_kept_checkpoints_outlive_the_setting_and_a_run_can_be_ended_early(cli):
    cli(f"{RUN} --out a --keep-every 128")
    cli(f"{RUN} --out a --resume --total-steps 640 --checkpoint-seconds 0")
    assert saved_steps("a") == [0, 128, 256, 576, 608, 640]
    shutil.rmtree("a/checkpoints/640")
    assert "is finished" in cli("resume a --total-steps 608").out
    assert "is finished at 608" in cli("resume a").out


def test_counters_pass_two_to_the_31(cli):
    cli(f"{RUN} --out a --learning-rate 1e-3")
    checkpoint, step = store("a").newest("policy", "state"), 2147483584
    checkpoint.parts["state"]["clock.iteration"] = np.int32(step // 32)
    store("a").save(checkpoint._replace(step=step))
    cli("resume a --total-steps 2147483712")
    assert [row["step"] for row in rows("a")[-2:]] == [2147483648, 2147483712]
    assert rows("a")[-1]["learning_rate"] == pytest.approx(1e-3 * 40 / 2147483712, 1e-4, 0)
    assert json.loads(cli("eval a --json").out)["steps"] == 2147483712


def test_a_damaged_newest_checkpoint_falls_back(cli):
    cli(f"{RUN} --out a --checkpoint-seconds 0")
    shutil.copytree("a", "b")
    shutil.rmtree("b/checkpoints/320/arrays")
    result = cli("eval b --json")
    assert json.loads(result.out)["steps"] == 288
    assert re.search("warning: .*320 is damaged.*falling back to step 288", result.err)
    assert "damaged" in cli("eval b --checkpoint 320", 2).err
    assert "falling back" in cli("resume b").err
    assert_same_run("a", "b")


def test_training_outlives_failed_saves_but_not_silently(cli, monkeypatch):
    save = Checkpoints.save

    def fail_late(self, checkpoint, *arguments, **options):
        if checkpoint.step > 100:
            raise jaxrl.UsageError("cannot save: the disk is full")
        save(self, checkpoint, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Checkpoints, "save", fail_late)
        err = cli(f"{RUN} --out a --checkpoint-seconds 0", 2).err
    assert "warning: cannot save" in err
    assert "error: cannot save" in err
    assert saved_steps("a") == [32, 64, 96]
    cli("resume a")
    cli(f"{RUN} --out b")
    assert_same_run("a", "b")


@pytest.mark.parametrize(
    ("flags", "message", "good"),
    [
        ("--env-args network=true --network worlds:Brittle", "not finite at step 192 ", 160),
        ("--seeds 2", "keeps returning NaN or huge values at step 320 ", 160),
    ],
)
def test_a_numerical_failure_stops_and_keeps_the_last_good_checkpoint(cli, flags, message, good):
    line = f"{RUN} --env worlds:Decays {flags} --eval-episodes 0 --checkpoint-seconds 0 --out a"
    assert message in cli(line, 2).err
    run = jaxrl.load("a")
    assert run.steps == good
    assert all(np.isfinite(x).all() for x in jax.tree.leaves(run.state.learner))


def test_rare_blow_ups_are_counted_and_survived(cli):
    err = cli(f"{RUN} --env-args chance=0.005 length=500 --total-steps 12800 --out a").err
    assert err.count("warning: an environment returned NaN") == 1
    assert 40 < sum(row["diverged"] for row in rows("a")) < 90


def test_init_from_takes_weights_and_normalisers_only(cli):
    cli(f"{RUN} --out a")
    cli(f"{RUN} --out b --init-from a --seed 5 --seeds 2")
    start = jaxrl.load("b", 0)
    assert_same(jax.tree.map(lambda x: x[1], start.policy), jaxrl.load("a").policy)
    assert not any(x.any() for x in jax.tree.leaves(start.state.learner.optimizer))
    for flags, message in [
        ("--init-from a --activation relu", "its activation is tanh"),
        ("--init-from a --env worlds:Counter", "does not fit"),
        ("--init-from b", "it has 2 seeds"),
    ]:
        assert message in cli(f"{RUN} --out c {flags}", 2).err
    assert not os.path.exists("c")


def test_an_edited_or_newer_run_is_refused_untouched(cli):
    cli(f"{RUN} --out a")
    config = Path("a/config.yaml")
    text = config.read_text()
    for old, new, message in [("[8]", "[9]", "no longer fit"), ("steps: 8", "steps: 4", "undo")]:
        config.write_text(text.replace(old, new))
        assert message in cli("resume a --total-steps 999", 2).err
    assert saved_steps("a") == [0, 320]
    Path("a/run.json").write_text('{"format_version": 99}')
    assert "newer jaxrl" in cli("eval a", 2).err
