import json
from pathlib import Path

import numpy as np
import pytest

import jaxrl
from jaxrl.runs.store import config as configs
from jaxrl.runs.store import migrations, pretrained
from jaxrl.runs.store.folder import RunFolder
from support import TINY, assert_same

pytestmark = pytest.mark.slow


def skip_without_its_simulator(name):
    if "h1" in name or "jvrc" in name or "g1" in name:
        pytest.importorskip("mujoco.mjx")


@pytest.mark.parametrize("name", pretrained.names())
def test_shipped_policies_come_from_their_presets(name):
    skip_without_its_simulator(name)
    run, preset = jaxrl.load(name), configs.read(configs.preset_path(Path(name).name))
    aside = {"keep_every": None, "checkpoint_seconds": None} | migrations.SETTINGS
    if name.endswith("world-model"):
        aside["model_coef"] = None  # It has the default, as the manual says.
    assert vars(run.config) | aside == vars(preset) | aside
    assert run.steps >= preset.total_steps and run.state is None


@pytest.mark.parametrize(
    ("line", "least"),
    [
        ("h1", {}),
        ("jvrc_walk --env mujoco/jvrc_walk --env-args command=[0.4,0,0]", {"distance": 3}),
        ("jvrc_step --env mujoco/jvrc_step --env-args plan=up", {"stairs": 4}),
        (
            "g1_joystick --env mujoco/g1_joystick "
            "--env-args command=[0.5,0,0] shoves=0.5 max_episode_steps=400",
            {"distance": 3},
        ),
    ],
)
def test_shipped_policies_do_their_tasks(cli, line, least):
    skip_without_its_simulator(line)
    result = json.loads(cli(f"eval pretrained/{line} --episodes 4 --json").out)
    assert np.median(result["lengths"]) == 400
    assert all(np.median(result["outcomes"][name]) >= x for name, x in least.items())


@pytest.mark.parametrize(
    "name", ["car-racing-finetune", pytest.param("car-racing", marks=pytest.mark.extended)]
)
def test_the_shipped_drivers_drive(cli, name):
    result = json.loads(cli(f"eval pretrained/{name} --episodes 2 --max-steps 400 --json").out)
    assert result["return_mean"] > 250  # Standing still scores -33.


def test_a_shipped_run_keeps_its_weights_and_names_no_other_run(cli, tmp_path, monkeypatch):
    line = f"train ppo {TINY} --total-steps 32 --eval-episodes 0"
    cli(f"{line} --out first")
    cli(f"{line} --init-from first --out second")
    monkeypatch.setattr(pretrained, "_HOME", tmp_path / "package/pretrained")
    pretrained.ship(RunFolder("second"), "mine")
    shipped, run = jaxrl.load("pretrained/mine"), jaxrl.load("second")
    assert_same(shipped.policy.weights, run.policy.weights)
    assert vars(shipped.config) == vars(run.config) | {"init_from": None} != vars(run.config)


def test_they_are_listed_and_a_wrong_name_is_answered(cli):
    assert "pretrained/jvrc_step" in cli("list").out
    assert "did you mean 'pretrained/jvrc_walk'" in cli("eval pretrained/jvrc-walk", 2).err
    assert "--init-from" in cli("resume pretrained/h1", 2).err
    assert "only its latest" in cli("eval pretrained/h1 --checkpoint best", 2).err
