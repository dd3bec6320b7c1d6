"""A user's own environment and network, with arguments, each command in a new process."""

import json
import os
import shutil

import pytest
from gymnasium.spaces import Box

import jaxrl
import worlds
from support import TINY, in_new_process, rows

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("env", "lowest", "highest"),
    [
        ("mine:Drift --env-args length=5 scale=0.1", -1.6, 0),  # Standing still gives -3.
        pytest.param(
            "mine:GymTarget --env-args prize=7 --seeds 2", 7, 7, marks=pytest.mark.extended
        ),
    ],
)
def test_train_resume_and_eval(tmp_path, env, lowest, highest):
    shutil.copy(worlds.__file__, tmp_path / "mine.py")
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": "", "PYTHONSAFEPATH": "1"}}
    settings = f"{TINY} --num-envs 16 --num-epochs 4 --learning-rate 0.02 --total-steps 256"
    network = "--network mine:Torso --network-args width=24"
    in_new_process(f"train ppo --env {env} {network} {settings} --out run", **options)
    in_new_process("resume run --total-steps 5120", **options)
    result = json.loads(in_new_process("eval run --json --episodes 20", **options).out)
    assert result["steps"] == rows(tmp_path / "run")[-1]["step"] == 5120
    assert lowest <= result["return_mean"] <= highest


def test_the_users_network_is_the_one_trained(cli):
    network = "--network worlds:Torso --network-args width=5"
    cli(f"train ppo --env worlds:Drift {network} {TINY} --total-steps 32 --out run")
    params = jaxrl.load("run").policy.weights.params
    actor, critic = (params[f"{name}_torso"]["mine"]["kernel"] for name in ("actor", "critic"))
    assert actor.shape == critic.shape == (2, 5)
    assert (actor != critic).all()


@pytest.mark.parametrize("flags", ["worlds:Faulty", "worlds:Counter --network worlds:FaultyTorso"])
def test_their_exceptions_pass_through(cli, flags):
    with pytest.raises(ValueError, match="the user's own mistake") as error:
        cli(f"train ppo --env {flags}")
    assert error.traceback[-1].path.name == "worlds.py"
    assert not os.listdir()


@pytest.mark.parametrize("method", ["Step", "Reset"])
def test_the_old_gym_interface_gets_one_line(cli, method):
    [line] = cli(f"train ppo --env worlds:OldGym{method} {TINY}", 2).err.splitlines()
    assert f"{method.lower()} must return (observation, " in line


def test_an_environment_whose_spaces_changed_is_refused(cli, monkeypatch):
    cli(f"train ppo --env worlds:Drift {TINY} --total-steps 32 --out run")
    monkeypatch.setattr(worlds.Drift, "action_space", Box(-5, 5, (2,)))
    for line in ("eval run", "resume run --total-steps 64"):
        assert "high=5" in cli(line, 2).err


def test_evaluation_gives_up_on_an_endless_episode(cli):
    line = f"train ppo --env worlds:Counter --env-args limit=1e9 {TINY} --total-steps 64 --out run"
    assert cli(f"{line} --eval-max-steps 50").err.count("cut an episode at 50 steps") == 1
    assert rows("run")[-1]["eval_length"] == 50
