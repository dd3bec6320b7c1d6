"""`jaxrl export`, checked in ONNX Runtime."""

import json
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

import jaxrl
from jaxrl_envs import spaces
from support import TINY

onnxruntime = pytest.importorskip("onnxruntime")
pytest.importorskip("jax2onnx")
pytestmark = pytest.mark.usefixtures("full_precision")

DRIVER = Path(__file__).parent.parent / "onnx_driver.py"
SHORT = "--total-steps 320 --eval-episodes 0 --learning-rate 0.02 --out run"
REPLAY = f"--num-envs 4 --warmup-steps 16 --batch-size 8 --hidden-sizes 16 {SHORT}"


def assert_drives_alike(policy, env, steps, **arguments):
    command = [sys.executable, DRIVER, "a.onnx", env, json.dumps(arguments), str(steps), "log"]
    subprocess.run(command, check=True)
    observations, starts, actions = np.load("log.npz").values()

    def step(memory, now):
        return policy.act(now[0], memory, start=now[1])[::-1]

    _, expected = jax.lax.scan(step, policy.initial_memory(3), (observations, starts))
    np.testing.assert_allclose(actions, expected, atol=1e-4)
    assert len(np.unique(actions)) > 1


@pytest.mark.parametrize(
    ("line", "env"),
    [
        (f"ppo {TINY} {SHORT} --squash-actions", "Pendulum-v1"),
        (f"ppo {TINY} {SHORT} --lstm-size 6 --frame-stack 3 --action-repeat 2", "Pendulum-v1"),
        (
            f"iqn {REPLAY} --noisy --risk cvar:0.25 --total-steps 3000 --learning-rate 3e-3",
            "CartPole-v1",
        ),
        (f"dqn {REPLAY} --keep-observations 2 3", "CartPole-v1"),
        (
            f"dream {SHORT} --warmup-steps 0 --depth 1 --model-updates 1 --num-dreams 8",
            "Pendulum-v1",
        ),
    ],
    ids=["ppo", "ppo-lstm", "iqn", "dqn", "dream"],
)
def test_onnx_runtime_drives_gymnasium_as_the_policy_does(cli, line, env):
    cli(f"train {line} --env {env}")
    out = cli("export run --out a.onnx").out
    assert jax.numpy.cumsum(np.ones((1, 2)), 1)[0, 1] == 2  # The converter patches it.
    assert ("next_memory" in out) == ("lstm" in line or "dream" in line)
    assert_drives_alike(jaxrl.load("run").policy, env, 230)


@pytest.mark.parametrize(
    ("name", "env", "arguments"),
    [("car-racing", "CarRacing-v3", {"continuous": False}), ("world-model", "LunarLander-v3", {})],
)
def test_shipped_policies_bring_their_vision_and_memory(cli, name, env, arguments):
    pytest.importorskip("Box2D")
    cli(f"export pretrained/{name} --out a.onnx")
    assert_drives_alike(jaxrl.load(f"pretrained/{name}").policy, env, 150, **arguments)


@pytest.mark.parametrize("env", ["worlds:Doors", "worlds:Recall"])
def test_structured_observations_of_one_seed_among_several(cli, env):
    cli(f"train ppo --env {env} {TINY} {SHORT} --seed 3 --seeds 2")
    assert "seeds 3 to 4, not 0" in cli("export run --out a.onnx --seed 0", 2).err
    cli("export run --out a.onnx --seed 4")
    run, session = jaxrl.load("run"), onnxruntime.InferenceSession("a.onnx")
    policy, space = jax.tree.map(lambda x: x[1], run.policy), run.env.observation_space
    space.seed(0)
    for size in (1, 70):
        samples = [spaces.conform(space, space.sample()) for _ in range(size)]
        batch = jax.tree.map(lambda *x: np.stack(x), *samples)
        feed = {f"obs.{k}": v for k, v in batch.items()} if type(batch) is dict else {"obs": batch}
        expected, _ = policy.act(batch, policy.initial_memory(size))
        np.testing.assert_array_equal(session.run(["action"], feed)[0], expected)


def test_bad_requests_write_nothing(cli, monkeypatch):
    run = "export pretrained/world-model"
    assert "must end in .onnx" in cli(f"{run} --out a.txt", 2).err
    assert "only an iqn" in cli(f"{run} --out a.onnx --risk cvar:0.5", 2).err
    assert "--out" in cli(run, 2).err
    monkeypatch.setitem(sys.modules, "jax2onnx", None)
    assert "--extra onnx" in cli(f"{run} --out a.onnx", 2).err
    assert not list(Path().iterdir())
