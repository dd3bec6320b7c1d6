import json
import runpy
from pathlib import Path

import jax
import numpy as np
import pytest

import jaxrl
from jaxrl.cli import entry
from jaxrl_envs.car_racing.env import Rules
from support import rows, saved_steps, words

pytestmark = pytest.mark.slow

av = pytest.importorskip("av")

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "experiments" / "car_racing.py"))
SHORT = "train --num-envs 2 --num-steps 8 --seq-len 4 --batch-size 2 --num-epochs 1 --hidden-size 8"


@pytest.fixture
def script(cli, capfd, monkeypatch):
    monkeypatch.setitem(Rules.__init__.__kwdefaults__, "max_episode_steps", 61)

    def run(line, status=0):
        found, (out, err) = entry.run(SCRIPT["main"], words(line)), capfd.readouterr()
        assert found == status, err
        return out + err

    return run


def translated(line=""):
    return SCRIPT["translate"](SCRIPT["parse_train"](words(line)))


def shapes(config):
    agent = jaxrl.ppo(jaxrl.make_env(config.env, **config.env_args), config)
    state = jax.eval_shape(lambda: agent.init(jax.random.key(0), 1))
    flat = jax.tree.leaves_with_path(state.learner.weights.params)
    return state.actors.observation.shape, sorted(x.shape for _, x in flat if x.ndim == 2)


def test_the_defaults_are_the_references():
    expected = {"total_steps": 2_000_000, "num_envs": 16, "num_steps": 2048, "num_epochs": 4}
    expected |= {"num_minibatches": 16, "sequence_length": 32, "learning_rate": 2.5e-4}
    expected |= {"entropy_coef": 0.03, "keep_every": 250_000, "action_repeat": 1}
    assert expected.items() <= vars(config := translated()).items()
    convolutions, lstm = [(16, 32), (512, 64), (576, 64)], [(256, 2048), (512, 2048)]
    heads = [(512, 512), (512, 5), (512, 512), (512, 1)]
    assert shapes(config) == ((16, 40, 48, 1), sorted([*convolutions, (1920, 256), *lstm, *heads]))


def test_colour_and_more_layers():
    seen, kernels = shapes(translated("--rgb --num-lstm-layers 2 --hidden-size 6 --batch-size 100"))
    assert seen == (16, 80, 96, 3) and kernels.count((6, 24)) == 3


def test_train_continue_and_evaluate(script):
    script(f"{SHORT} --total-timesteps 32 --save-interval 16 --log-dir logs --checkpoint-dir saves")
    (run,), (link,) = Path("logs").iterdir(), Path("saves").iterdir()
    assert "started with gamma 0.99" in script(f"{SHORT} --checkpoint {link} --gamma 0.9", 2)
    assert "latest checkpoint, not from 16" in script(f"train --checkpoint {link}/16", 2)
    assert "is finished at 32 steps" in script(f"train --checkpoint {run}")
    script(f"{SHORT} --checkpoint {link} --total-timesteps 48")
    assert saved_steps(run)[-3:] == [16, 32, 48] and rows(run)[-1]["step"] == 48

    moments = jaxrl.load(run).policy.weights.observation_moments
    assert moments.weight == 48 and moments.mean.shape == (40, 48, 1) and moments.mean.max() > 0
    report = script(f"evaluate --checkpoint {link}/32 --episodes 1")
    assert "1 episodes of car-racing, after 32 steps" in report and "std" in report


def test_random_play_shows_the_edges_beside_the_game(script, monkeypatch):
    monkeypatch.setattr("jaxrl_envs.car_racing.env._SHOWN", (96, 96))
    assert "length 61" in script("play --random --video random.mp4")
    with av.open("random.mp4") as video:
        frame = next(x for i, x in enumerate(video.decode()) if i == 60).to_ndarray(format="rgb24")
    game, edges = np.split(frame.astype(int), [480], axis=1)
    assert np.ptp(game, axis=-1).mean() > 40 and np.ptp(edges, axis=-1).mean() < 3
    assert 0.02 < (edges > 100).mean() < 0.3


@pytest.mark.parametrize("suite", ["gymnasium", "envpool"])
def test_the_preset_trains_on_the_host(cli, suite):
    pytest.importorskip("Box2D" if suite == "gymnasium" else suite)
    sizes = "--num-envs 2 --num-steps 4 --sequence-length 4 --num-minibatches 1 --total-steps 1"
    env = f"--env {suite}/CarRacing-v3 --env-args max_episode_steps=5"
    cli(f"train car-racing {env} {sizes} --eval-episodes 1 --out run")
    (row,) = rows("run")
    assert row["episode_length"] == row["eval_length"] == 5 and row["grad_norm"] > 0
    assert json.loads(Path("run/run.json").read_text())["spaces"]["actions"] == "Discrete(5)"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "name a command first"),
        ("train --seq-len 100", "must divide num_steps"),
        ("train --env CartPole-v1", "crop_images needs an image"),
        ("train --checkpoint pretrained/car-racing", "no training state"),
        ("play --random --checkpoint x", "not allowed with"),
        ("evaluate", "--checkpoint"),
        ("evaluate --checkpoint nowhere", "does not exist"),
    ],
)
def test_mistakes_get_one_line_and_write_nothing(script, line, cause):
    (message,) = script(line, 2).splitlines()
    assert cause in message and not list(Path().iterdir())
