"""Runs whose state holds a replay."""

import shutil

import jax
import numpy as np
import pytest

import jaxrl
from jaxrl.primitives import memory
from jaxrl.runs.execute import program
from support import assert_same, assert_same_run, in_new_process, rows

pytestmark = pytest.mark.slow

RUN = (
    "train iqn --env worlds:Recall --num-envs 4 --num-steps 2 --num-updates 2 --batch-size 8 "
    "--hidden-sizes 8 --head-size 8 --replay-size 64 --warmup-steps 32 --prioritized --noisy "
    "--frame-stack 2 --n-step 2 --target-period 7 --total-steps 320 --log-every 8 --keep-every 160"
)


def rewind(run, copy):
    """A copy of the run as if it had crashed after saving step 160."""
    shutil.copytree(run, copy)
    shutil.rmtree(f"{copy}/checkpoints/320")
    shutil.rmtree(f"{copy}/checkpoints/best")


def test_resuming_in_a_new_process_is_exact(cli, tmp_path):
    cli(f"{RUN} --out whole")
    rewind("whole", "broken")
    in_new_process("resume broken", tmp_path)
    assert_same_run("whole", "broken")
    run = jaxrl.load("whole")
    assert_same(jaxrl.train(run.agent, jax.random.key(0), 320)[0], run.state, 1e-4)


def test_a_run_without_its_replay_warms_up_again(cli):
    cli(f"{RUN} --out a --no-save-replay")
    assert not any(x.any() for x in jax.tree.leaves(jaxrl.load("a").state.replay))
    rewind("a", "b")
    cli("resume b")
    idle = [row["step"] for row in rows("b") if row["loss"] == 0]
    assert idle == [8, 16, 24, 168, 176, 184]


def test_seeds_side_by_side_equal_single_runs(cli, monkeypatch):
    cli(f"{RUN} --out one")
    monkeypatch.setattr(program, "side_by_side", lambda env: True)
    cli(f"{RUN} --out two --seeds 2")
    assert_same(
        jax.tree.map(lambda x: x[0], jaxrl.load("two").state), jaxrl.load("one").state, 1e-3
    )


def test_a_replay_moves_to_another_device_count(cli, four_devices):
    cli(f"{RUN} --out a --devices 4")
    rewind("a", "b")
    cli("resume b --devices 2")
    assert all(row["loss"] > 0 for row in rows("b")[3:])
    trees = jaxrl.load("b").state.replay.priorities.trees
    np.testing.assert_allclose(trees.totals, trees.levels[0].sum((1, 2)), rtol=1e-5)


def test_a_host_run_resumes_without_joining_two_episodes(cli):
    cli(f"{RUN} --env gymnasium/worlds:Counter-v0 --replay-size 1000 --total-steps 160 --out a")
    cli("resume a --total-steps 320")
    replay = jax.device_get(jaxrl.load("a").state.replay)
    counts, steps = replay.frames[..., 0], replay.kind[:, :-1] > 0
    assert steps.sum() == 320
    assert (np.diff(counts)[steps] == 1).all()


def test_memory_is_checked_for_training_but_not_for_playing(cli, monkeypatch, tmp_path):
    cli(f"{RUN} --out a --replay-size 1e5 --no-save-replay")
    monkeypatch.setattr(memory, "on_host", lambda: 2e6)
    monkeypatch.setattr(memory, "on_devices", lambda count: 2e6)
    large = f"{RUN} --out b --replay-size 1e5"  # 17 bytes a row, and three copies.
    assert "saving the replay needs 5.1 MB, but there are only 2.0 MB" in cli(large, status=2).err
    assert "the replay of 2 seeds needs" in cli(f"{large} --no-save-replay --seeds 2", status=2).err
    assert not (tmp_path / "b").exists()
    monkeypatch.setattr(memory, "on_devices", lambda count: 1e5)
    cli("eval a --episodes 2")
    assert jaxrl.load("a").steps == 320


def test_a_run_that_ends_in_its_warm_up_says_so(cli):
    assert "will learn nothing" in cli(f"{RUN} --total-steps 24 --out a").err
    assert not cli("resume a --total-steps 32").err
    assert rows("a")[-1]["loss"] > 0


def test_a_path_may_name_one_checkpoint_of_a_run(cli):
    cli(f"{RUN} --out a")
    assert jaxrl.load("a/checkpoints/160/").steps == 160
    assert jaxrl.load("a/checkpoints/best").state is None
    assert "after 160 steps" in cli("eval a/checkpoints/160 --episodes 1").out
    cli(f"{RUN} --out b --init-from a/checkpoints/160")
    learner = jaxrl.load("b", 0).state.learner
    assert_same(learner.weights, jaxrl.load("a", 160).policy.weights)
    assert_same(learner.target, learner.weights.params)
    assert "its agent is iqn" in cli("train ppo --env worlds:Recall --init-from a", status=2).err
    with pytest.raises(jaxrl.UsageError, match="is checkpoint 160, not best"):
        jaxrl.load("a/checkpoints/160", "best")
