import json
import os
import re
import subprocess
import sys
from pathlib import Path

import gymnax  # noqa: F401  (Importing it compiles a few constants of its own.)
import jax
import matplotlib.image
import numpy as np
import pytest

import jaxrl
from jaxrl.runs.execute.program import Program
from jaxrl.runs.store import config as configs
from support import TINY, rows, words

RUN = f"train ppo --env worlds:Drift {TINY} --total-steps 320 --log-every 64"


@pytest.fixture
def no_compiling(monkeypatch):
    def refuse(*args, **kwargs):
        raise AssertionError("something was compiled")

    return lambda: monkeypatch.setattr("jax._src.compiler.compile_or_get_cached", refuse)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("trian ppo", "did you mean 'train'"),
        ("train", "name a preset"),
        ("train ppo-lsmt", "did you mean 'ppo-lstm'"),
        ("train ppo --env CartPol-v1", "did you mean 'CartPole-v1'"),
        ("train ppo --lerning-rate 1", "did you mean '--learning-rate'"),
        ("train ppo --num_envs 0", "num_envs must be at least 1"),
        ("train ppo --num-minibatches 7", "must divide the batch"),
        ("train ppo --gamma 1.5", "gamma must be at most 1"),
        ("train ppo --learning-rate -1e-3", "learning_rate must be at least 0"),
        ("train ppo --total-steps 1.5", "total_steps must be a whole number"),
        ("train ppo --env worlds:Drift --total-steps 1e17", "total_steps must be at most"),
        ("train ppo --gamma", "expected one argument"),
        ("train ppo --env-args gravity", "KEY=VALUE"),
        ("train ppo --config absent.yaml", "cannot read absent.yaml"),
        ("train ppo --resume", "needs --out"),
        ("train ppo --env worlds:Drift --devices 64", "JAX finds"),
        ("train ppo --devices 2 --env gymnasium/CartPole-v1", "runs on the host"),
        ("train ppo --env worlds:Drift --network worlds:Torso", "argument: 'width'"),
        ("train ppo --env worlds:Drift --init-from absent", "absent is not a run"),
        ("train dqn --env worlds:Drift", "continuous: Box"),
        (
            "train iqn --env worlds:Counter --replay-size 1e12 --no-prioritized",
            "the replay needs 13,000.0 GB",
        ),
        ("train iqn --risk cvar", "risk must be cvar:X"),
        ("resume absent", "does not exist"),
        ("eval .", "lacks config.yaml"),
        ("eval absent --episodes 0", "episodes must be at least 1"),
        ("plot absent", "does not exist"),
    ],
)
def test_bad_input_gets_one_line_before_anything_compiles(cli, no_compiling, line, message):
    no_compiling()
    result = cli(line, 2)
    assert message in result.err
    assert (result.out, result.err.count("\n")) == ("", 1)
    assert not os.listdir()


@pytest.mark.parametrize("name", configs.preset_names())
def test_every_preset_fits_its_environment(name):
    config = configs.read(configs.preset_path(name))
    assert Program(config).last_step >= config.total_steps


def test_sizes_must_divide_among_devices(cli, no_compiling, four_devices):
    no_compiling()
    assert "num_envs (6) must be a multiple" in cli(f"{RUN} --devices 4 --num-envs 6", 2).err
    assert "minibatch size (2)" in cli(f"{RUN} --devices 4 --num-minibatches 16", 2).err


def test_flags_override_the_file_which_overrides_the_preset(cli):
    Path("mine.yaml").write_text("gamma: 0.5\nlearning_rate: 1e-4\nlstm_size: 0\n")
    flags = "--config mine.yaml --gamma=9e-1 --no-normalize-values --shared-network"
    cli(f"train ppo-lstm --env worlds:Drift {TINY} --total-steps 32 {flags} --sequence-length none")
    [run] = Path("runs").iterdir()
    config = jaxrl.load(run).config
    assert (config.gamma, config.learning_rate, config.lstm_size) == (0.9, 1e-4, 0)
    assert (config.normalize_values, config.shared_network) == (False, True)
    listing = cli("list").out
    assert f"{run}  ppo on worlds:Drift, 32 of 32 steps" in listing
    assert all(name in listing for name in ("ppo-lstm", "Breakout-MinAtar", "LunarLander-v3"))
    assert "  car-racing-continuous  PPO" in listing


def test_out_never_overwrites(cli):
    cli(f"{RUN} --out a")
    before = Path("a/metrics.jsonl").read_bytes()
    assert "already holds a run" in cli(f"{RUN} --out a", 2).err
    assert Path("a/metrics.jsonl").read_bytes() == before

    Path("theirs").mkdir()
    Path("theirs/config.yaml").write_text("gamma: 0.5")
    for flags in ("--out theirs", "--out theirs --resume"):
        assert "is not empty" in cli(f"{RUN} {flags}", 2).err
    assert "Not a directory" in cli(f"{RUN} --out theirs/config.yaml", 2).err
    assert os.listdir("theirs") == ["config.yaml"]


def test_eval_reports_what_evaluate_does(cli, no_compiling):
    cli(f"{RUN} --seeds 2 --keep-observations 1 --out a")
    result = json.loads(cli("eval a --episodes 5 --seed 9 --env-args length=3 --json").out)
    env, key = jaxrl.make_env("worlds:Drift", length=3), jax.random.key(9)
    expected = jax.vmap(lambda policy: jaxrl.evaluate(policy, env, key, 5))(jaxrl.load("a").policy)
    np.testing.assert_allclose(result["returns"], expected.ravel(), rtol=1e-5)
    np.testing.assert_allclose(result["seed_means"], expected.mean(1), rtol=1e-5)
    np.testing.assert_allclose(result["return_mean"], expected.mean(), rtol=1e-5)
    assert (result["lengths"], result["steps"]) == ([3] * 10, 320)

    assert "cut at --max-steps 2" in cli("eval a --checkpoint best --max-steps 2").err
    assert "choose from latest, best, 0, 320" in cli("eval a --checkpoint 7", 2).err
    jax.clear_caches()
    no_compiling()
    assert "does not fit" in cli("eval a --env gymnasium/CartPole-v1", 2).err


def test_plot_draws_a_line_for_each_run(cli):
    cli(f"{RUN} --out a")
    cli(f"{RUN} --seed 1 --out '$\\odd$'")
    cli("plot a '$\\odd$' --metric entropy")
    pixels = (255 * matplotlib.image.imread("curves.png")[60:, :, :3]).round()
    for colour in [(31, 119, 180), (255, 127, 14)]:
        assert (pixels == colour).all(-1).sum() > 100
    assert "did you mean 'entropy'" in cli("plot a --metric entorpy", 2).err
    assert "must end in" in cli("plot a --out a/config.yaml", 2).err


def test_progress_is_plain_lines_or_a_bar_on_a_terminal(cli):
    out = cli(f"{RUN} --out a").out
    assert re.search(
        r"100%  320/320  [\d,]+ steps/s  return -[\d.]+  eval -[\d.]+  00:00 left", out
    )
    assert "\r" not in out

    screen, terminal = pytest.importorskip("pty").openpty()
    command = [sys.executable, "-m", "jaxrl", *words(f"{RUN} --out b")]
    subprocess.run(command, stdout=terminal, check=True)
    assert re.search(r"\r100%\|.*\| 320/320.*steps/s.*left", os.read(screen, 2**16).decode())
    assert rows("a") == rows("b")


def test_help_lists_every_setting_with_the_presets_value(cli, capfd):
    with pytest.raises(SystemExit):
        cli("train ppo-lstm --help")
    text = " ".join(capfd.readouterr().out.split())
    assert all(f"--{name.replace('_', '-')} " in text for name in vars(jaxrl.PPOConfig()))
    assert "0 is feed-forward (64)" in text
