"""The exported controller, and the script that drives a robot with it."""

import jax
import numpy as np
import pytest

import jaxrl

for module in ("mujoco", "onnxruntime", "jax2onnx"):
    pytest.importorskip(module)

import drive  # noqa: E402
import robustness  # noqa: E402
from jaxrl_envs.humanoid.robots import FILES  # noqa: E402

QUIET = "randomization=0 observation_noise=0 shoves=0 payload=0 slope=0 delay=0 command=[0.5,0,0.2]"
TINY = "--num-envs 4 --num-steps 4 --total-steps 32 --hidden-sizes 8 --eval-episodes 0"


@pytest.mark.slow
def test_the_controller_gives_the_targets_of_training(cli):
    line = f"train jvrc_joystick --env mujoco/jvrc_joystick --env-args {QUIET} {TINY}"
    cli(f"{line} --lstm-size 4 --learning-rate 0.03 --out run")
    printed = cli("export run --controller --out a.onnx").out
    assert "joint_pos: float32[batch, 12]" in printed and "joint_targets" in printed
    run, controller, key = jaxrl.load("run"), drive.Controller("a.onnx"), jax.random.key(0)
    assert controller.info["joints"][3] == "R_KNEE" and controller.info["control_dt"] == 0.02
    assert controller.info["held"]["L_ELBOW_P"]["angle"] == pytest.approx(-0.524)

    env, memory = run.env.env, run.policy.initial_memory(1)
    starts = (jax.jit(env.reset)(jax.random.key(i), 1.0) for i in range(20))
    state, seen = next(x for x in starts if x[0].memory.phase == 0)
    step, act, all_targets = jax.jit(env.step), jax.jit(run.policy.act), []
    for _ in range(env.controller.gait.period + 3):
        qpos, qvel = state.motion[:2]
        w, x, y, z = qpos[3:7]
        down = 2 * (w * y - x * z), -2 * (y * z + w * x), 2 * (x * x + y * y) - 1
        sensors = {"gyro": qvel[3:6], "gravity": down, "joint_pos": qpos[7:], "joint_vel": qvel[6:]}
        all_targets.append(controller(**sensors, command=(0.5, 0, 0.2)))
        action, memory = act(jax.tree.map(lambda x: x[None], seen), memory)
        state, seen, *_ = step(key, state, action[0], 1.0)
        np.testing.assert_allclose(all_targets[-1], state.targets[0], atol=1e-4)
    assert np.ptp(all_targets, axis=0).max() > 0.01

    with pytest.raises(ValueError, match="for another robot"):
        drive.Robot(drive.open_scene(FILES["g1"][0]).compile(), controller.info)


def test_the_benchmarks_ground_has_its_slope_and_bumps():
    course = robustness.Course(jaxrl.make_env("mujoco/g1_joystick").env, None)
    model = course.model(robustness.Trial(slope=5))
    data = drive.mujoco.MjData(model)
    drive.mujoco.mj_kinematics(model, data)
    forwards = data.geom_xmat[0].reshape(3, 3)[:, 0]
    assert forwards[2] / forwards[0] == pytest.approx(np.tan(np.radians(5)))
    model = course.model(robustness.Trial(bumps=0.02))
    assert model.geom_dataid[0] == 0 and model.hfield_size[0, 2] == pytest.approx(0.04)


def test_another_task_has_no_controller(cli):
    error = cli("export pretrained/world-model --controller --out a.onnx", 2).err
    assert "only a run on a joystick task" in error


def test_keys_change_the_command_within_what_was_trained():
    up, left, command = 265, 263, np.zeros(3)
    for key in [up] * 15 + [left, left, ord("Q")]:
        drive.press(key, command)
    assert command.tolist() == [1, 0, 0.4]
    drive.press(drive.ENTER, command)
    assert not command.any()
