"""`jaxrl fit-motors`."""

import io
from pathlib import Path

import jax
import numpy as np

from jaxrl.cli.flags import Parser
from jaxrl.runs.store.files import write_atomically
from jaxrl_envs import UsageError
from jaxrl_envs.humanoid import motor_fit, motor_log, motors


def fit_motors(arguments: list[str]) -> None:
    """Fit a humanoid's actuator networks to a log of commands and torques."""
    parser = Parser("fit-motors", fit_motors.__doc__)
    columns = "time, and JOINT_command, JOINT_velocity and JOINT_torque for each joint"
    parser.add_argument("log", type=Path, metavar="LOG.csv", help=f"with the columns {columns}")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.npz", help="a new file")
    flags = parser.parse(arguments)
    if (out := flags["out"]).exists():
        raise UsageError(f"{out} already exists; choose another --out")
    joints, log = motor_log.read(flags["log"])
    fit, file = motor_fit.fit(log, jax.random.key(0)), io.BytesIO()
    np.savez(file, allow_pickle=False, **motors.to_arrays(fit.motors, joints))
    write_atomically(out, file.getvalue())
    print("RMS torque error on the last fifth of the log, without and with the network:")
    for joint, before, after in zip(joints, fit.error_before, fit.error_after, strict=True):
        print(f"  {joint:24}{before:8.3f}{after:8.3f}")
    print(f"to use it: --env-args motors={out}")
