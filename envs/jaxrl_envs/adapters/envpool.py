"""envpool: C++ simulators on the host."""

import ctypes
import sys
import warnings
from typing import Any

import numpy as np
from jaxtyping import PyTree

from jaxrl_envs import spaces
from jaxrl_envs.car_racing.env import CONTROLS
from jaxrl_envs.drawing import grids
from jaxrl_envs.findings import Finding
from jaxrl_envs.host import HostEnv, HostStep
from jaxrl_envs.support.errors import UsageError, choose, positive_integer, unknown
from jaxrl_envs.support.imports import import_extra


def _load_opengl() -> bool:
    """Unless the system's EGL is loaded before envpool's own, drawing MuJoCo ends the process."""
    if sys.platform != "linux":
        return True
    try:
        ctypes.CDLL("libEGL.so.1", ctypes.RTLD_GLOBAL)
    except OSError:
        return False
    return "envpool" not in sys.modules


_HAS_OPENGL = _load_opengl()
envpool = import_extra("envpool", extra="envpool")

_RESERVED = ("num_envs", "batch_size", "seed", "env_seed")


class EnvpoolEnv(HostEnv):
    """The envpool task `task`, configured by `arguments`.

    With `controls`, the actions are discrete, and each stands for a row of them.
    """

    pausable = True

    def __init__(
        self, task: str, arguments: dict[str, Any], controls: np.ndarray | None = None
    ) -> None:
        self.name, self.task, self.arguments = f"envpool/{task}", task, arguments
        spec = envpool.make_spec(task, **arguments)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*precision lowered")
            self.observation_space = spec.gymnasium_observation_space
            self.action_space = spec.gymnasium_action_space
        self.controls = controls
        if controls is not None:
            self.action_space = spaces.Discrete(len(controls))
        family = type(spec).__bases__[0].__module__.split(".")[1]
        self._uses_opengl = family == "mujoco"
        if family == "atari":
            self.frames_per_second = 60 / max(spec.config.frame_skip, 1)
            self.stacked_frames = spec.config.stack_num if spec.config.gray_scale else 0

    def open(self, seeds: list[int]) -> "_Simulators":
        return _Simulators(self, self._pool(seeds))

    def open_drawn(self, seed: int) -> "_Drawn":
        if self._uses_opengl and not _HAS_OPENGL:
            raise UsageError(f"{self.name} cannot be drawn: it needs libEGL, loaded before envpool")
        return _Drawn(self, self._pool([seed], render_mode="rgb_array"))

    def _pool(self, seeds: list[int], **options: Any) -> Any:
        options = self.arguments | options
        return envpool.make_gymnasium(self.task, num_envs=len(seeds), seed=seeds, **options)


class _Simulators:
    """Resetting a finished simulator at once takes the place of envpool's reset a step later."""

    def __init__(self, env: EnvpoolEnv, pool: Any) -> None:
        self.env, self.pool = env, pool

    def reset(self, indices: np.ndarray) -> PyTree[np.ndarray]:
        observation, _ = self.pool.reset(indices.astype(np.int32))
        return self._cast(observation)

    def step(self, actions: np.ndarray) -> HostStep:
        return self.step_some(np.arange(len(actions)), actions)

    def step_some(self, indices: np.ndarray, actions: np.ndarray) -> HostStep:
        actions = actions if self.env.controls is None else self.env.controls[actions]
        observation, reward, terminated, truncated, _ = self.pool.step(actions, np.int32(indices))
        return self._cast(observation), reward, terminated, truncated

    def close(self) -> None:
        self.pool.close()

    def _cast(self, observation: Any) -> PyTree[np.ndarray]:
        return spaces.map_space(
            lambda space, x: np.asarray(x, spaces.dtype_of(space)),
            self.env.observation_space,
            observation,
        )


class _Drawn(_Simulators):
    """Drawn by envpool where it can, and otherwise from an observation that is a picture."""

    def render(self) -> np.ndarray:
        try:
            return self.pool.render()[0]
        except RuntimeError as error:
            match self.latest:
                case np.ndarray(shape=(1, _, _)):  # A board.
                    return grids.paint(self.latest[0, ..., None])
                case np.ndarray(shape=(1, _, _, _), dtype=np.uint8):  # Channels come first.
                    planes = self.latest[0]
                    return np.dstack(planes[[-1, -1, -1]] if len(planes) % 3 else planes[-3:])
            raise UsageError(f"{self.env.name} cannot be drawn: {error}") from None

    def _cast(self, observation: Any) -> PyTree[np.ndarray]:
        self.latest = super()._cast(observation)
        return self.latest


def names() -> list[str]:
    return envpool.list_all_envs()


def make(name: str, arguments: dict[str, Any]) -> EnvpoolEnv:
    name = choose(name, names(), "envpool environment")
    defaults, arguments = envpool.make_spec(name).config._asdict(), dict(arguments)
    if name.startswith("CarRacing"):  # envpool lacks Gymnasium's five actions.
        defaults["continuous"] = True
    for key, value in arguments.items():
        if key in _RESERVED:
            raise UsageError(f"{key} is set by the agent and cannot be an envpool argument")
        if key not in defaults:
            raise unknown(key, defaults, f"{name} argument")
        kind = type(defaults[key])
        if key == "max_episode_steps":
            arguments[key] = positive_integer(value, key)
        elif not isinstance(value, (int, float) if kind is float else kind):
            raise UsageError(
                f"{name} argument {key} must be of type {kind.__name__}, not {value!r}"
            )
    for key in ("episodic_life", "reward_clip"):
        if arguments.get(key):
            text = f"with {key}, the returns that are logged and evaluated are not the game's score"
            Finding(key, f"envpool/{name}: {text}").report()
    controls = None if arguments.pop("continuous", True) else CONTROLS
    return EnvpoolEnv(name, arguments, controls)
