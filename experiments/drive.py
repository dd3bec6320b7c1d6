"""Drives a robot's own MuJoCo model with a file from `jaxrl export --controller`.

It needs only mujoco and onnxruntime. In the window, the arrow keys set the speed and the turn,
Home and End the sideways speed, and Enter stops the robot. On macOS, start it with mjpython.
"""

# MuJoCo ships no types.
# pyright: reportAttributeAccessIssue=false

import argparse
import json
import sys
import time
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
import onnxruntime
from numpy.typing import ArrayLike

KEYS = {265: (0, 0.1), 264: (0, -0.1), 268: (1, 0.1), 269: (1, -0.1), 263: (2, 0.2), 262: (2, -0.2)}
"""GLFW's codes, each with the part of the command that it changes, and by how much."""
ENTER, SLOWEST, FASTEST = 257, (-0.5, -0.3, -1), (1, 0.3, 1)


def open_scene(path: str | Path) -> mujoco.MjSpec:
    """The maker's file, with a floor if it has none, and without meshes if it lacks their files."""
    name = str(Path(path).with_suffix(".xml"))  # MuJoCo knows no `.XML`.
    spec = mujoco.MjSpec.from_file(name, include={name: Path(path).read_bytes()})
    try:
        spec.compile()
    except ValueError as error:
        if "Error opening file" not in str(error):
            raise
        for geom in spec.geoms:
            geom.material = ""
        meshed = [geom for geom in spec.geoms if geom.meshname]
        for element in (*meshed, *spec.meshes, *spec.materials, *spec.textures):
            spec.delete(element)
    plane = mujoco.mjtGeom.mjGEOM_PLANE
    if not spec.worldbody.geoms and all(geom.type != plane for geom in spec.geoms):
        spec.worldbody.add_geom(
            type=plane, size=[0, 0, 1], contype=2**31 - 1, conaffinity=2**31 - 1
        )
    return spec


class Controller:
    """The exported file, which remembers what it needs between steps."""

    def __init__(self, path: str | Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(path, options)
        metadata = self.session.get_modelmeta().custom_metadata_map
        if "joints" not in metadata:
            raise ValueError(f"{path} is no controller; export the run with --controller")
        self.info = {key: json.loads(value) for key, value in metadata.items()}
        self.reset()

    def reset(self) -> None:
        self.memory = np.zeros(self.session.get_inputs()[-1].shape[1])

    def __call__(self, **readings: ArrayLike) -> np.ndarray:
        inputs = {name: np.float32([x]) for name, x in (readings | {"memory": self.memory}).items()}
        [targets], [self.memory] = self.session.run(["joint_targets", "next_memory"], inputs)
        return targets


class Robot:
    """A model with its root's joint first. Its actuators give way to the controller's PD law."""

    def __init__(self, model: mujoco.MjModel, info: dict[str, Any]) -> None:
        model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_ACTUATION
        self.model, self.data, held = model, mujoco.MjData(model), info["held"]
        names = [*info["joints"], *held]
        if missing := set(names) - {model.joint(i).name for i in range(model.njnt)}:
            raise ValueError(f"the controller is for another robot: this has no {min(missing)}")
        joints, self.driven = [model.joint(x).id for x in names], slice(len(info["joints"]))
        self.angles, self.speeds = model.jnt_qposadr[joints], model.jnt_dofadr[joints]
        lists = {"default_pose": "angle", "kp": "kp", "kd": "kd", "torque_limits": "torque_limit"}
        self.pose, self.kp, self.kd, self.limits = (
            np.array(info[driven] + [joint[other] for joint in held.values()])
            for driven, other in lists.items()
        )
        self.root = model.jnt_bodyid[0]
        self.substeps = round(info["control_dt"] / model.opt.timestep)
        model.opt.timestep = info["control_dt"] / self.substeps
        self.reset()

    def reset(self, offsets: ArrayLike = 0) -> None:
        """Lowers the robot, in its standing pose, until it nearly touches the ground."""
        model, data = self.model, self.data
        mujoco.mj_resetData(model, data)
        if model.nkey:  # For the joints of closed loops.
            mujoco.mj_resetDataKeyframe(model, data, 0)
        data.qpos[self.angles], data.qpos[2] = self.pose + offsets, data.qpos[2] + 0.2
        for _ in range(1000):
            mujoco.mj_fwdPosition(model, data)
            if (model.body_weldid[model.geom_bodyid[data.contact.geom]] == 0).any():
                data.qpos[2] += 0.002
                return
            data.qpos[2] -= 0.002
        raise ValueError("nothing of the robot collides with the floor")

    def readings(self) -> dict[str, np.ndarray]:
        data, rotation = self.data, np.empty(9)
        mujoco.mju_quat2Mat(rotation, data.qpos[3:7])
        return {
            "gyro": data.qvel[3:6],
            "gravity": -rotation[6:],
            "joint_pos": data.qpos[self.angles[self.driven]],
            "joint_vel": data.qvel[self.speeds[self.driven]],
        }

    def step(self, targets: np.ndarray) -> np.ndarray:
        """One control step. Returns the driven joints' torques at each of its physics steps."""
        data, goal, torques = self.data, self.pose.copy(), []
        goal[self.driven] = targets
        for _ in range(self.substeps):
            torque = self.kp * (goal - data.qpos[self.angles]) - self.kd * data.qvel[self.speeds]
            torques.append(np.minimum(np.maximum(torque, -self.limits), self.limits))
            data.qfrc_applied[self.speeds] = torques[-1]
            mujoco.mj_step(self.model, data)
        return np.array(torques)[:, self.driven]


def press(key: int, command: np.ndarray) -> None:
    if key == ENTER:
        command[:] = 0
    elif key in KEYS:
        command[KEYS[key][0]] += KEYS[key][1]
        command[:] = np.clip(command.round(2), SLOWEST, FASTEST)


def show(robot: Robot, controller: Controller, command: np.ndarray) -> None:
    from mujoco import viewer

    window = viewer.launch_passive(
        robot.model, robot.data, key_callback=lambda x: press(x, command)
    )
    with window:
        window.cam.type, window.cam.trackbodyid = mujoco.mjtCamera.mjCAMERA_TRACKING, robot.root
        window.cam.distance = 3 * robot.data.qpos[2] + 0.5
        while window.is_running():
            due = time.monotonic() + controller.info["control_dt"]
            robot.step(controller(**robot.readings(), command=command))
            window.sync()
            time.sleep(max(due - time.monotonic(), 0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("controller", metavar="F.onnx")
    parser.add_argument("scene", metavar="SCENE.xml")
    speeds = {"nargs": 3, "metavar": ("FORWARDS", "LEFTWARDS", "TURN"), "default": (0, 0, 0)}
    parser.add_argument("--command", type=float, help="in m/s and rad/s", **speeds)
    parser.add_argument("--seconds", type=float, help="run for so long, without a window")
    options = parser.parse_args()
    try:
        controller = Controller(options.controller)
        robot = Robot(open_scene(options.scene).compile(), controller.info)
    except Exception as error:  # ONNX Runtime's errors share no other base.
        sys.exit(f"error: {' '.join(str(error).split())}")
    command = np.array(options.command, float)
    if options.seconds is None:
        return show(robot, controller, command)
    for _ in range(round(options.seconds / controller.info["control_dt"])):
        robot.step(controller(**robot.readings(), command=command))
    print("The root is at x {:.2f} m, y {:.2f} m, z {:.2f} m.".format(*robot.data.qpos[:3]))


if __name__ == "__main__":
    main()
