"""What a robot needs to know beside the controller's function."""

from typing import Any

from jaxrl_envs.humanoid import gains, mjcf
from jaxrl_envs.humanoid.body import Body
from jaxrl_envs.humanoid.joystick.controller import CONTROL_STEP
from jaxrl_envs.humanoid.welding import torque_range


def metadata(body: Body) -> dict[str, Any]:
    """Plain values, with joints under their names in the maker's file."""
    robot, whole = body.robot, body.whole
    pose = {joint.name: joint.angle for joint in robot.joints}
    standing = mjcf.posed(whole, pose | dict(robot.welded) | dict(robot.passive))
    others = [whole.joint(i) for i in range(1, whole.njnt)]
    held = {
        robot.maker_names.get(joint.name, joint.name): {
            "angle": float(standing.joint(joint.id).qpos[0]),
            **gains.holding(whole, standing, joint.name)._asdict(),
            "torque_limit": float(min(1e9, *map(abs, torque_range(whole, joint.id)))),
        }
        for joint in others
        if joint.name not in (*pose, *robot.passive) and len(joint.qpos0) == 1
    }
    return {
        "joints": [robot.maker_names.get(name, name) for name in pose],
        "kp": [float(joint.kp) for joint in robot.joints],
        "kd": [float(joint.kd) for joint in robot.joints],
        "torque_limits": abs(body.torque_range).min(0).clip(max=1e9).tolist(),
        "default_pose": [float(angle) for angle in pose.values()],
        "control_dt": CONTROL_STEP,
        "held": held,
    }
