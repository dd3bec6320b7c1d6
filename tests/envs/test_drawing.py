import ctypes.util
import subprocess
import sys

import gymnasium
import jax
import numpy as np
import pytest

from jaxrl_envs import UsageError, make_env
from jaxrl_envs.drawing.single import open_drawn

needs_egl = pytest.mark.skipif(not ctypes.util.find_library("EGL"), reason="needs EGL")


def started(name, **arguments):
    simulator = open_drawn(make_env(name, **arguments), 3)
    return simulator, simulator.reset(np.arange(1))[0]


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("CartPole-v1", ("x", "x_dot", "theta", "theta_dot")),
        ("Acrobot-v1", ("joint_angle1", "joint_angle2")),
        ("Pendulum-v1", ("theta", "theta_dot")),
        ("MountainCar-v0", ("position", "velocity")),
        ("MountainCarContinuous-v0", ("position", "velocity")),
    ],
)
def test_classic_control_looks_as_in_gymnasium(name, fields):
    pytest.importorskip("pygame")
    env, twin = make_env(f"gymnax/{name}"), gymnasium.make(name, render_mode="rgb_array").unwrapped
    start, _ = env.reset(jax.random.key(0), None)
    twin.state, twin.last_u = np.array([0.5, -1, 0.25, 0])[: len(fields)], 0.0
    picture = env.render(start.replace(**dict(zip(fields, twin.state, strict=True))), None)
    np.testing.assert_array_equal(picture, twin.render())
    assert (picture != env.render(start, None)).any()
    assert env.frames_per_second == twin.metadata["render_fps"]


def test_minatar_has_a_colour_for_each_channel():
    simulator, _ = started("Breakout-MinAtar")
    [board], *_ = simulator.step(np.zeros(1, np.int32))
    cells = simulator.render()[20::40, 20::40]
    topmost = np.where(board.any(-1), board.argmax(-1), 4)
    colours = np.concatenate([np.unique(cells[topmost == kind], axis=0) for kind in range(5)])
    assert len(colours) == len(np.unique(colours, axis=0)) == 5
    assert simulator.env.byte_observations


def test_a_maze_shows_the_agent_where_it_is():
    simulator, (row, column, *_) = started("FourRooms-misc")
    cells = simulator.render()[15::30, 15::30]
    assert (cells == cells[int(row), int(column)]).all(-1).sum() == 1


@pytest.mark.parametrize("env", ["gymnasium/CartPole-v1", lambda: gymnasium.make("CartPole-v1")])
def test_gymnasium_draws_the_seeded_episode(env):
    pytest.importorskip("pygame")
    twin = gymnasium.make("CartPole-v1", render_mode="rgb_array")
    twin.reset(seed=3)
    np.testing.assert_array_equal(started(env)[0].render(), twin.render())


def test_a_task_without_a_picture_says_so():
    with pytest.raises(UsageError, match="SimpleBandit-bsuite cannot be drawn"):
        started("SimpleBandit-bsuite")[0].render()


def test_envpool_draws_itself_or_its_observation():
    pytest.importorskip("envpool")
    pong, _ = started("envpool/Pong-v5", stack_num=2)
    assert pong.render().shape == (210, 160, 3)
    assert (pong.env.frames_per_second, pong.env.stacked_frames) == (15, 2)
    catch, board = started("envpool/Catch-v0")
    np.testing.assert_array_equal(catch.render()[20::40, 20::40, 2] > 100, board > 0)
    with pytest.raises(UsageError, match="Taxi-v3 cannot be drawn"):
        started("envpool/Taxi-v3")[0].render()


@needs_egl
def test_envpool_draws_mujoco_without_ending_the_process(tmp_path):
    pytest.importorskip("envpool")
    code = (
        "import jaxrl_envs, numpy\n"
        "simulator = jaxrl_envs.make_env('envpool/InvertedPendulum-v4').open_drawn(0)\n"
        "simulator.reset(numpy.arange(1))\n"
        "assert simulator.render().std() > 1"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


@needs_egl
def test_brax_draws_the_cart_where_it_is():
    pytest.importorskip("brax")
    env = make_env("brax/inverted_pendulum")
    (state, time), _ = jax.eval_shape(env.reset, jax.random.key(0), None)

    def column_at(x):
        physics = state.pipeline_state.replace(q=np.array([x, 0]))
        picture = env.render((state.replace(pipeline_state=physics), time), None)
        return np.nonzero(picture[:220].any(-1))[1].mean()  # The pole is above the rail.

    assert column_at(-0.5) + 30 < 320 < column_at(0.5) - 30
    assert env.frames_per_second == pytest.approx(25)
