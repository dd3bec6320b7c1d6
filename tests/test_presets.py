"""`--size large`, and what its programs do on an accelerator."""

import jax
import pytest
import yaml

import jaxrl
from h100 import counting
from jaxrl.runs.store import config as configs
from jaxrl_envs.support import backend
from support import TINY
from traces import waits

NEEDS = {
    "iqn-atari": "ale_py",
    "locomotion": "brax",
    **dict.fromkeys(("h1", "jvrc_walk", "jvrc_step", "g1_joystick", "jvrc_joystick"), "mujoco"),
}
WAITS = {"iqn-atari": ["io_callback"], "world-model": ["cond"], "codegen": ["while"]}
"""The emulator's step, the end of a generation, and the search for new problems."""
VARIATIONS = ("car-racing-continuous", "car-racing-finetune", "h1", "jvrc_walk", "jvrc_joystick")
"""Of `car-racing`, `jvrc_step` and `g1_joystick`."""


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(x, marks=[pytest.mark.extended] * (x in VARIATIONS))
        for x in configs.preset_names()
    ],
)
def test_an_iteration_of_a_large_preset_makes_the_host_wait_once_at_most(name):
    pytest.importorskip(NEEDS.get(name, "jax"))
    default, large = (configs.merge(configs.preset_settings(name, size)) for size in configs.SIZES)
    width = "num_dreams" if name == "dream" else "num_envs"
    assert getattr(large, width) >= (64 if name == "iqn-atari" else 1024) > getattr(default, width)
    with backend.assume("accelerator"):
        agent = configs.make_agent(large, jaxrl.make_env(large.env, **large.env_args))
        state = jax.eval_shape(lambda: agent.init(jax.random.key(0), large.total_steps))
        assert waits(jax.make_jaxpr(agent.step)(state).jaxpr) == WAITS.get(name, [])


def test_a_file_and_flags_override_the_size(cli, tmp_path):
    (tmp_path / "own.yaml").write_text("learning_rate: 5e-4")
    line = f"train ppo --config own.yaml {TINY} --total-steps 32 --eval-episodes 0"
    with backend.assume("accelerator"):
        assert "--size" not in cli(f"{line} --size Large --out a".replace("--num-envs 4", "")).out
    saved = yaml.safe_load((tmp_path / "a/config.yaml").read_text())
    assert (saved["num_envs"], saved["num_steps"], saved["learning_rate"]) == (2048, 8, 5e-4)
    assert "started with" in cli(f"{line} --out a --resume".replace("--num-envs 4", ""), 2).err
    (tmp_path / "own.yaml").write_text("Size: large")
    assert "as --size" in cli(line, 2).err
    assert "invalid choice: 'huge'" in cli(f"{line} --size huge", 2).err


@pytest.mark.parametrize(("target", "hints"), [("cpu", 0), ("accelerator", 1)])
def test_an_accelerator_is_told_of_the_large_size(cli, target, hints):
    with backend.assume(target):
        out = cli(f"train ppo {TINY} --total-steps 32 --eval-episodes 0").out
    assert out.count("--size large") == hints


def test_thousands_of_host_simulators_get_a_warning(cli):
    line = "train ppo --size large --env worlds:GymCounter --num-steps 1 --hidden-sizes 4"
    assert "2048 simulators on the host" in cli(f"{line} --total-steps 1 --eval-episodes 0").err


def test_help_shows_the_sizes_defaults(cli, capfd):
    with pytest.raises(SystemExit):
        cli("train ppo --help --size=large")
    assert "parallel environments (2048)" in capfd.readouterr().out


def test_launches_and_waits_are_counted_through_loops_and_branches():
    text = """
%fused (p: f32[]) -> f32[] {
  ROOT %c = f32[] copy(%p)
}
%body (p: (s32[], f32[2])) -> (s32[], f32[2]) {
  %a = (f32[2]{0}, /*index=1*/s32[]) fusion(%p), kind=kLoop, calls=%fused
  %b = f32[2]{0} bitcast(%a)
  ROOT %c = f32[2]{0} custom-call(%b), custom_target="__cublas$gemm"
}
%test (p: f32[]) -> pred[] {
  ROOT %a = pred[] fusion(%p), kind=kLoop, calls=%fused
}
%branching (p: f32[]) -> f32[] {
  ROOT %a = f32[] conditional(%p), branch_computations={%test, %body}
}
ENTRY %main (p: f32[]) -> f32[] {
  %a = f32[] while(%p), condition=%test, body=%branching, config={"known_trip_count":{"n":"10"}}
  %b = f32[] while(%a), condition=%test, body=%body
  ROOT %c = f32[] custom-call(%b), custom_call_target="xla_ffi_python_gpu_callback"
}
"""
    assert counting.count(text) == (10 * 2 + 2 + 1, 10 + 1 + 1, 1)
