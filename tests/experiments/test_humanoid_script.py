import json
import runpy
import shutil
from pathlib import Path

import pytest

import jaxrl
from jaxrl.cli import entry
from support import assert_same_run, rows, words

pytestmark = pytest.mark.slow

av = pytest.importorskip("av")
pytest.importorskip("mujoco.mjx")

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "experiments" / "humanoid.py"))
SHORT = "train --env mujoco/jvrc_step --num_procs 2 --max-traj-len 8 --minibatch-size 8 --epochs 1"


def script(line, status=0):
    assert entry.run(SCRIPT["main"], words(line)) == status


def has(line, **expected):
    config = SCRIPT["translate"](SCRIPT["parse_train"](words(line)))
    assert {name: getattr(config, name) for name in expected} == expected


def test_the_defaults_are_the_references():
    line = "--env mujoco/h1"
    has(line, num_envs=12, num_steps=400, total_steps=96_000_000, num_minibatches=75, num_epochs=3)
    has(line, learning_rate=1e-4, initial_std=0.223, learn_std=False, mirror_coef=0.4, gamma=0.99)
    has(line, hidden_sizes=(256, 256), lstm_size=0, eval_every=480_000, entropy_coef=0)


def test_flags_reach_their_settings(tmp_path):
    (file := tmp_path / "env.yaml").write_text("pushes: 2e0")
    line = f"--env mujoco/h1 --num-procs 10 --max-traj-len 7 --n-itr 1e2 --yaml {file}"
    has(line, num_minibatches=2, total_steps=7000, env_args={"max_episode_steps": 7, "pushes": 2})
    line += " --recurrent --minibatch-size 3 --no-mirror --learn-std --entropy-coeff 0.5"
    has(line, lstm_size=256, num_minibatches=5, mirror_coef=0, learn_std=True, entropy_coef=0.05)


def test_train_continue_imitate_and_record(cli, capfd):
    script(f"{SHORT} --n-itr 2 --logdir logs")
    [run] = Path("logs").iterdir()
    assert {"env/reward/footing", "episode/targets", "mirror_loss"} <= rows(run)[-1].keys()
    shutil.copytree(run, "copy")
    script(f"{SHORT} --n-itr 3 --continued {run}/checkpoints/32")
    cli("resume copy --total-steps 48")
    assert_same_run(run, "copy")
    assert json.loads(cli("eval copy --episodes 10 --json").out)["outcomes"]["fell"] == [0] * 10

    script(f"{SHORT} --n-itr 1 --logdir pupils --imitate copy --recurrent --no-mirror")
    [pupil] = Path("pupils").iterdir()
    assert rows(pupil)[-1]["imitation_loss"] > 0
    shutil.rmtree("copy")
    assert jaxrl.load(pupil).state is not None

    capfd.readouterr()
    if entry.run(SCRIPT["main"], words("eval --logdir logs --ep-len 1")):
        assert "MuJoCo cannot draw here" in capfd.readouterr().err
        pytest.skip("needs EGL or OSMesa")
    [video] = run.glob("videos/*.mp4")
    with av.open(str(video)) as file:
        assert 20 < file.streams.video[0].frames <= 41


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fly", "unknown command"),
        ("train --env h2", "unknown environment"),
        ("train --env mujoco/h1 --lr fast", "learning_rate must be a number"),
        ("train --env mujoco/h1 --imitate nowhere", "cannot imitate nowhere"),
        ("train --env h1 --continued pretrained/h1", "pretrained/h1 has no training state"),
        ("eval --logdir nowhere", "nowhere is not a run folder"),
    ],
)
def test_bad_flags_get_one_line(cli, capfd, line, cause):
    script(line, 2)
    [message] = capfd.readouterr().err.splitlines()
    assert cause in message and not list(Path().iterdir())
