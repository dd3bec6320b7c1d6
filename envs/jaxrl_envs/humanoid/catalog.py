"""The ids of the humanoid environments: every task on every robot."""

from typing import Any

from jaxrl_envs.device import JaxEnv, TimeLimit
from jaxrl_envs.humanoid.robots import ROBOTS, Robot
from jaxrl_envs.support.errors import UsageError, choose
from jaxrl_envs.support.imports import import_factory
from jaxrl_envs.support.settings import check_names

_TASKS = {"": "stand", "_walk": "walk", "_step": "step"}


def names() -> list[str]:
    return [robot + suffix for robot in ROBOTS for suffix in _TASKS]


def make(name: str, arguments: dict[str, Any], native: bool = False) -> JaxEnv:
    """`arguments` are the fields of the task's settings, and `robot`."""
    from jaxrl_envs.humanoid import env  # It imports MuJoCo.

    name, arguments = choose(name, names(), "humanoid"), dict(arguments)
    robot, underscore, suffix = name.partition("_")
    robot = _robot(arguments.pop("robot", robot))
    task = env.TASKS[_TASKS[underscore + suffix]]
    check_names(task, arguments, f"{name} argument", "robot")
    task = task(**arguments)
    return TimeLimit(env.Humanoid(robot, task, native), task.max_episode_steps)


def _robot(given: Any) -> Robot:
    if isinstance(given, str):
        given = import_factory(given)() if ":" in given else ROBOTS[choose(given, ROBOTS, "robot")]
    if not isinstance(given, Robot):
        raise UsageError(
            f"robot must be {', '.join(ROBOTS)}, a Robot, or my_module:function that returns one; "
            f"got a {type(given).__name__}"
        )
    return given
