"""A user's own environment and network, with arguments, each command in a new process."""

import json
import os
import shutil

import pytest

import jaxrl
import worlds
from support import TINY, in_new_process, rows


@pytest.mark.parametrize(
    ("env", "lowest", "highest"),
    [
        ("mine:Drift --env-args length=5 scale=0.1", -1.6, 0),  # Standing still gives -3.
        ("mine:GymTarget --env-args prize=7 --seeds 2", 7, 7),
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
