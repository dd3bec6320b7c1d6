from pathlib import Path

import jax
import numpy as np
import pytest

import jaxrl
from jaxrl_envs.humanoid import motor_log

HEADER = "time,left_knee_command,left_knee_velocity,left_knee_torque"


def test_a_fitted_motor_acts_in_the_simulation(cli):
    """Its torque is the command less 30 N m for each rad/s, which is what a damper does."""
    pytest.importorskip("mujoco.mjx")
    rng, time = np.random.default_rng(0), np.arange(4000) * 0.005
    command, velocity = rng.normal(0, 40, len(time)), rng.normal(0, 1, len(time))
    table = np.c_[time, command, velocity, command - 30 * velocity]
    np.savetxt("log.csv", table, delimiter=",", header=HEADER, comments="")
    before, after = map(
        float, cli("fit-motors log.csv --out m.npz").out.splitlines()[1].split()[1:]
    )
    assert before == pytest.approx(30, rel=0.1) and after < 1
    assert "already exists" in cli("fit-motors log.csv --out m.npz", 2).err

    def knee_after_a_kick(damping=0, **arguments):
        env, key = jaxrl.make_env("mujoco/h1", randomization=0, **arguments).env, jax.random.key(0)

        def step(_, state):
            return env.step(key, state, 0.5 * np.eye(10, dtype="f")[3], 1.0)[0]

        def kick():
            state = env.reset(key, 1.0)[0]
            dynamics = state.dynamics._replace(damping=state.dynamics.damping.at[3].add(damping))
            return jax.lax.fori_loop(0, 6, step, state._replace(dynamics=dynamics)).motion.qpos[10]

        return jax.jit(kick)()

    fitted, damped = knee_after_a_kick(motors="m.npz"), knee_after_a_kick(damping=30)
    assert abs(fitted - damped) < 0.02 and knee_after_a_kick() - damped > 0.1


@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_log_is_read_as_spreadsheets_save_it(tmp_path, delimiter):
    text = "\ufeffA_Torque, Time ,note,a_command,A_VELOCITY\r\n"
    text += "1e-4,0,x,2,3\r\n\r\n4,.5,y,5,6\r\n,,,,\r\n"
    (path := tmp_path / "log.csv").write_bytes(text.replace(",", delimiter).encode())
    joints, log = motor_log.read(path)
    assert joints == ["a"]
    assert [x.ravel().tolist() for x in log] == [[0, 0.5], [2, 5], [3, 6], [1e-4, 4]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "column named time"),
        ("time,a_command,a_torque\n", "column named a_velocity"),
        (HEADER, "fewer than two rows"),
        (f"{HEADER}\n0,1,2,3\n1,2,nan,4", "log.csv:3: left_knee_velocity must be a number"),
        (f"{HEADER}\n0,1,2,3\n1,2,3", "log.csv:3 has 3 values"),
        (f"{HEADER}\n1,1,2,3\n1,2,3,4", "time must increase"),
        (f"{HEADER}\n0,1,2,3\n0.001,2,3,4", "must hold over 1 s"),
        (f"{HEADER}\n0,1,2,3\n100,2,3,4", "at most 0.05 s apart"),
        (f"{HEADER}\n0,1,2,3\n1e9,2,3,4", "the most is 3600 s"),
    ],
)
def test_a_bad_log_gets_one_line(cli, text, cause):
    Path("log.csv").write_text(text)
    [line] = cli("fit-motors log.csv --out m.npz", 2).err.splitlines()
    assert cause in line and not Path("m.npz").exists()
