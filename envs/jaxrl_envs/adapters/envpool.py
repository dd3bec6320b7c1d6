"""envpool: C++ simulators on the host."""

import warnings
from typing import Any

import numpy as np
from jaxtyping import PyTree

from jaxrl_envs import spaces
from jaxrl_envs.errors import UsageError, choose, positive_integer, unknown
from jaxrl_envs.host import HostEnv
from jaxrl_envs.imports import import_extra

envpool = import_extra("envpool", extra="envpool")

_RESERVED = ("num_envs", "batch_size", "seed", "env_seed")


class EnvpoolEnv(HostEnv):
    """The envpool task `task`, configured by `arguments`."""

    def __init__(self, task: str, arguments: dict[str, Any]) -> None:
        self.name, self.task, self.arguments = f"envpool/{task}", task, arguments
        spec = envpool.make_spec(task, **arguments)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*precision lowered")
            self.observation_space = spec.gymnasium_observation_space
            self.action_space = spec.gymnasium_action_space
        if type(spec).__name__ == "AtariEnvSpec" and spec.config.gray_scale:
            self.stacked_frames = spec.config.stack_num

    def open(self, seeds: list[int]) -> "_Simulators":
        pool = envpool.make_gymnasium(self.task, num_envs=len(seeds), seed=seeds, **self.arguments)
        return _Simulators(self, pool)


class _Simulators:
    """Resetting a finished simulator at once takes the place of envpool's reset a step later."""

    def __init__(self, env: EnvpoolEnv, pool: Any) -> None:
        self.env, self.pool = env, pool

    def reset(self, indices: np.ndarray) -> PyTree[np.ndarray]:
        observation, _ = self.pool.reset(indices.astype(np.int32))
        return self._cast(observation)

    def step(self, actions: np.ndarray) -> tuple[PyTree[np.ndarray], Any, Any, Any]:
        observation, reward, terminated, truncated, _ = self.pool.step(actions)
        return self._cast(observation), reward, terminated, truncated

    def close(self) -> None:
        self.pool.close()

    def _cast(self, observation: Any) -> PyTree[np.ndarray]:
        return spaces.map_space(
            lambda space, x: np.asarray(x, spaces.dtype_of(space)),
            self.env.observation_space,
            observation,
        )


def names() -> list[str]:
    return envpool.list_all_envs()


def make(name: str, arguments: dict[str, Any]) -> EnvpoolEnv:
    name = choose(name, names(), "envpool environment")
    defaults, arguments = envpool.make_spec(name).config._asdict(), dict(arguments)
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
    return EnvpoolEnv(name, arguments)
