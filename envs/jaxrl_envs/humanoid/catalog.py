"""The ids of the humanoid environments, and the robots that they take."""

import dataclasses
import functools
import os
import sys
from typing import TYPE_CHECKING, Any, cast

from jaxrl_envs.device import JaxEnv, TimeLimit
from jaxrl_envs.humanoid import robots
from jaxrl_envs.humanoid.overrides import Overrides
from jaxrl_envs.humanoid.robots import ROBOTS, Robot
from jaxrl_envs.protocol import Env
from jaxrl_envs.support.errors import UsageError, choose
from jaxrl_envs.support.imports import import_factory
from jaxrl_envs.support.settings import check_names

if TYPE_CHECKING:
    from jaxrl_envs.humanoid.joystick.env import Joystick

_TASKS = {"": "stand", "_walk": "walk", "_step": "step"}
_IDS = {robot + suffix: (robot, task) for robot in ROBOTS for suffix, task in _TASKS.items()}
_IDS |= {"joystick": ("g1", "joystick")}
_IDS |= {f"{robot}_joystick": (robot, "joystick") for robot in robots.FILES}
_OVERRIDES = [field.name for field in dataclasses.fields(Overrides)]


def names() -> list[str]:
    return list(_IDS)


def make(name: str, arguments: dict[str, Any], native: bool = False) -> JaxEnv:
    """`arguments` are the fields of the task's settings, `robot`, and those of `Overrides`."""
    from jaxrl_envs.humanoid.body import Body  # They import MuJoCo.
    from jaxrl_envs.humanoid.env import TASKS, Humanoid
    from jaxrl_envs.humanoid.joystick.env import Joystick
    from jaxrl_envs.humanoid.joystick.settings import JoystickSettings
    from jaxrl_envs.humanoid.summary import describe

    name, arguments = choose(name, names(), "humanoid"), dict(arguments)
    robot, task = _IDS[name]
    kind: Any = JoystickSettings if task == "joystick" else TASKS[task]
    check_names(kind, arguments, f"{name} argument", "robot", *_OVERRIDES)
    overrides = Overrides(**{x: arguments.pop(x) for x in _OVERRIDES if x in arguments})
    given, settings = arguments.pop("robot", robot), kind(**arguments)
    body = Body(_robot(given, overrides, task))
    if _is_file(given):
        _say_once(describe(body))
    env = (Joystick if task == "joystick" else Humanoid)(body, settings, native)
    return TimeLimit(env, settings.max_episode_steps)


def joystick_of(env: Env) -> "Joystick":
    """The task inside what `make` returned."""
    if not hasattr(task := getattr(env, "env", None), "controller"):
        raise UsageError("only a run on a joystick task has a controller")
    return cast("Joystick", task)


def _is_file(robot: Any) -> bool:
    return isinstance(robot, os.PathLike) or str(robot).lower().endswith(".xml")


def _robot(given: Any, overrides: Overrides, task: str) -> Robot:
    from jaxrl_envs.humanoid import discovery

    if _is_file(given):
        return discovery.discover(given, overrides)
    if isinstance(given, str) and ":" in given:
        given = import_factory(given)()
    elif isinstance(given, str):
        name = choose(given, [*robots.FILES, "FILE.xml"], "robot")
        if task == "joystick" or name not in ROBOTS:
            file, arms, maker_names = robots.FILES[name]
            overrides = dataclasses.replace(overrides, pose=arms | overrides.pose)
            return dataclasses.replace(discovery.discover(file, overrides), maker_names=maker_names)
        given = ROBOTS[name]
    if not isinstance(given, Robot):
        raise UsageError(
            f"robot must be {', '.join(robots.FILES)}, an .xml file, a Robot, or "
            f"my_module:function that returns one; got a {type(given).__name__}"
        )
    for name in _OVERRIDES:
        if getattr(overrides, name):
            raise UsageError(f"{name} overrides what is found in a file; give robot=FILE.xml")
    return given


@functools.cache
def _say_once(text: str) -> None:
    print(text, file=sys.stderr)
