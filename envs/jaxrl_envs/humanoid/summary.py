"""A robot's description as text."""

from jaxrl_envs.humanoid.body import Body


def describe(body: Body) -> str:
    """Its words are the names of the arguments that override them."""
    robot = body.robot
    width = max(len(joint.name) for joint in robot.joints)
    lines = [
        f"{robot.model}: {body.model.body_mass.sum():.1f} kg, "
        f"height {robot.height} m, fall_height {robot.fall_height} m",
        f"  feet: {', '.join(robot.feet)}",
        f"  {'joints':{width}}    pose      kp      kd  torque_limits  mirror",
    ]
    for joint, limit in zip(robot.joints, abs(body.torque_range).min(0), strict=True):
        numbers = f"{joint.angle:8.3f}{joint.kp:8g}{joint.kd:8g}{limit:15.4g}"
        lines.append(f"  {joint.name:{width}}{numbers}  {joint.mirror}")
    if robot.passive:
        lines.append(f"  passive, in {body.model.neq} closed loops: {', '.join(robot.passive)}")
    if robot.welded:
        angles = (f"{name} at {x:.3g}" if x else name for name, x in robot.welded.items())
        lines.append(f"  held: {', '.join(angles)}")
    return "\n".join(lines)
