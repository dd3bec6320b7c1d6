import runpy
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("tensorboard")

from tensorboard.backend.event_processing.event_multiplexer import EventMultiplexer

import jaxrl
from jaxrl.cli import entry
from support import words

pytestmark = pytest.mark.slow

PATH = Path(__file__).parents[2] / "experiments" / "iqn.py"
SCRIPT = runpy.run_path(str(PATH))
SHORT = "-env CartPole-v1 -info run1 -frames 160 -eval_every 80 -layer_size 8 -warmup 16 -w 8"


def config(line):
    return SCRIPT["translate"](SCRIPT["parse"](words(line)))


def has(config, **expected):
    assert {name: getattr(config, name) for name in expected} == expected


def test_the_defaults_are_the_references():
    found = config("")
    has(found, env="BreakoutNoFrameskip-v4", total_steps=10**7, eval_every=250_000, seed=1)
    has(found, eval_episodes=2, eval_epsilon=0.001, num_quantiles=8, batch_size=32, num_envs=1)
    has(found, replay_size=100_000, learning_rate=2.5e-4, gamma=0.99, target_rate=1e-3, n_step=1)
    has(found, epsilon_steps=10**6, epsilon_end=0.01, munchausen=False, max_grad_norm=1)
    has(
        found,
        hidden_sizes=(),
        head_size=512,
        frame_stack=4,
        clip_rewards=True,
        num_action_quantiles=8,
    )


@pytest.mark.parametrize(
    "spelled",
    [
        "-bs 16 -m 1e3 -g .9 -t 5e-3 -w 8",
        "--batch_size 16 --memory_size 1000 --gamma .9 --tau .005 --worker 8",
    ],
)
def test_every_flag_reaches_its_setting(spelled):
    found = config(
        f"{spelled} -env CartPole-v1 -frames 5e4 -eval_every 5000 -eval_runs 3 -seed 0 -N 4 "
        "-lr 1e-4 -munchausen 1 -layer_size 32 -n_step 3 -eps_frames 75000 -min_eps 0.025"
    )
    has(found, batch_size=128, num_envs=8, num_updates=1, replay_size=1000, gamma=0.9, seed=0)
    has(found, target_rate=5e-3, total_steps=50_000, eval_every=5000, eval_episodes=3, n_step=3)
    has(found, num_quantiles=4, num_target_quantiles=4, learning_rate=1e-4, munchausen=True)
    has(found, hidden_sizes=(32,), head_size=32, epsilon_steps=75_000, epsilon_end=0.025)
    has(found, frame_stack=1, clip_rewards=False)


@pytest.mark.parametrize(
    ("name", "noisy", "dueling"),
    [("iqn", 0, 0), ("noisy_iqn", 1, 0), ("dueling", 0, 1), ("Noisy_Dueling", 1, 1)],
)
@pytest.mark.parametrize("suffix", ["", "+per"])
def test_agent_names(name, noisy, dueling, suffix):
    found = config(f"-env CartPole-v1 -agent {name}{suffix}")
    has(found, noisy=noisy, dueling=dueling, prioritized=bool(suffix))


def test_it_writes_an_ordinary_run_and_never_over_another(cli, tmp_path):
    subprocess.run([sys.executable, PATH, *words(SHORT)], cwd=tmp_path, check=True, timeout=300)
    assert jaxrl.load("runs/run1").steps == 160
    events = EventMultiplexer().AddRunsFromDirectory("runs").Reload()
    assert [x.step for x in events.Scalars("run1/tensorboard/seed_1", "eval_return")] == [80, 160]

    again = f"{SHORT} -checkpoint runs/run1/checkpoints/best -save_model 0"
    assert entry.run(SCRIPT["main"], words(again)) == 0
    assert Path("runs/run1-2/metrics.jsonl").exists()
    assert not Path("runs/run1-2/checkpoints").exists()
    cli("eval runs/run1 --episodes 1")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("-agent rainbow", "invalid choice"),
        ("-w 0", "positive whole number"),
        ("-env CartPole-v1 -lr fast", "learning_rate must be a number"),
        ("-env Pendulum-v1", "continuous"),
        ("-env PongNoFrameskip-v4 -m 1e9", "needs 7,065.0 GB"),
    ],
)
def test_bad_flags_get_one_line(cli, capfd, line, cause):
    assert entry.run(SCRIPT["main"], words(line)) == 2
    [message] = capfd.readouterr().err.splitlines()
    assert cause in message and not Path("runs").exists()
