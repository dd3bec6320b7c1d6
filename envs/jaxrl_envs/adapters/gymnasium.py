"""Gymnasium: any `gymnasium.Env`, on the host."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium
import jax
import numpy as np
from gymnasium.envs.registration import load_env_creator
from jaxtyping import PyTree

from jaxrl_envs import spaces
from jaxrl_envs.host import HostEnv, HostStep
from jaxrl_envs.spaces import ACTION_MASK
from jaxrl_envs.support.errors import UsageError, check_arguments, choose, positive_integer
from jaxrl_envs.support.imports import import_user_module

_RGB = "rgb_array"


class GymnasiumEnv(HostEnv):
    """The environments that `factory` builds. `probe` is one of them, and is closed here.

    If they report `info["action_mask"]`, the mask becomes part of the observation.
    """

    pausable = True

    def __init__(
        self, name: str, factory: Callable[..., gymnasium.Env], probe: gymnasium.Env
    ) -> None:
        self.name, self.factory = name, factory
        space, self.action_space = probe.observation_space, probe.action_space
        self.frames_per_second = probe.metadata.get("render_fps") or self.frames_per_second
        self._drawable = _RGB in (probe.render_mode, *probe.metadata.get("render_modes", ()))
        with probe, factory() as second:
            if second.unwrapped is probe.unwrapped:
                raise UsageError(f"{name} must build a new environment on every call")
            start = probe.reset(seed=0)
        if not isinstance(start, tuple) or len(start) != 2 or not isinstance(start[1], dict):
            raise UsageError(f"{name}: reset must return (observation, info)")
        observation, info = start
        spaces.conform(space, observation, np)
        self._is_dict = isinstance(space, spaces.Dict)
        parts = dict(space.spaces) if isinstance(space, spaces.Dict) else {"observation": space}
        self._mask_in_info = ACTION_MASK in info and ACTION_MASK not in parts
        if self._mask_in_info:
            mask = spaces.MultiBinary(np.hstack(info[ACTION_MASK]).size)
            space = spaces.Dict({**parts, ACTION_MASK: mask})
        self.observation_space = space

    def open(self, seeds: list[int]) -> "_Simulators":
        return _Simulators(self, [self.factory() for _ in seeds], seeds)

    def open_drawn(self, seed: int) -> "_Simulators":
        if not self._drawable:
            raise UsageError(f"{self.name} cannot be drawn: {_RGB} is not among its render_modes")
        parameters = inspect.signature(self.factory).parameters.values()
        takes_mode = any(p.name == "render_mode" or p.kind is p.VAR_KEYWORD for p in parameters)
        instance = self.factory(render_mode=_RGB) if takes_mode else self.factory()
        if instance.render_mode != _RGB:  # Most environments read it only when they draw.
            instance.unwrapped.render_mode = _RGB
        return _Simulators(self, [instance], [seed])

    def observe(self, observation: Any, info: dict[str, Any]) -> PyTree[np.ndarray]:
        """A copy of one observation that fits `observation_space`."""
        if self._mask_in_info:
            parts = observation if self._is_dict else {"observation": observation}
            observation = {**parts, ACTION_MASK: np.hstack(info[ACTION_MASK])}
        return spaces.conform(self.observation_space, observation, np)


class _Simulators:
    def __init__(self, env: GymnasiumEnv, instances: list[gymnasium.Env], seeds: list[int]) -> None:
        self.env, self.instances = env, instances
        self.unused_seeds = dict(enumerate(seeds))

    def reset(self, indices: np.ndarray) -> PyTree[np.ndarray]:
        starts = (self.instances[i].reset(seed=self.unused_seeds.pop(i, None)) for i in indices)
        return _stack([self.env.observe(*start) for start in starts])

    def step(self, actions: np.ndarray) -> HostStep:
        return self.step_some(np.arange(len(actions)), actions)

    def step_some(self, indices: np.ndarray, actions: np.ndarray) -> HostStep:
        space = self.env.action_space
        actions = actions.astype(space.dtype)
        if isinstance(space, spaces.Box):  # A bound rounded to float32 may lie outside the box.
            actions = actions.clip(space.low, space.high)
        steps = [self.instances[i].step(x) for i, x in zip(indices, actions, strict=True)]
        if len(steps[0]) != 5:
            raise UsageError(
                f"{self.env.name}: step must return "
                "(observation, reward, terminated, truncated, info)"
            )
        observations, *numbers, infos = zip(*steps, strict=True)
        reward, terminated, truncated = ([np.asarray(x).item() for x in xs] for xs in numbers)
        observation = _stack(list(map(self.env.observe, observations, infos)))
        return observation, reward, terminated, truncated

    def render(self) -> np.ndarray:
        try:
            return np.asarray(self.instances[0].render())
        except gymnasium.error.DependencyNotInstalled as error:
            raise UsageError(f"{self.env.name} cannot be drawn: {error}") from None

    def close(self) -> None:
        for instance in self.instances:
            instance.close()


def _stack(observations: list[PyTree]) -> PyTree[np.ndarray]:
    return jax.tree.map(lambda *arrays: np.array(arrays), *observations)


def names() -> list[str]:
    return list(gymnasium.registry)


def make(name: str, arguments: dict[str, Any]) -> GymnasiumEnv:
    """`name` may start with `my_module:`, a module that registers the environment."""
    module, _, name = name.rpartition(":")
    if module:
        import_user_module(module)
    name = choose(name, names(), "Gymnasium environment")
    spec, own = gymnasium.spec(name), dict(arguments)
    if (limit := own.pop("max_episode_steps", None)) is not None:
        limit = positive_integer(limit, "max_episode_steps")
    factory = partial(gymnasium.make, name, max_episode_steps=limit, **own)
    try:
        entry = spec.entry_point
        if creator := load_env_creator(entry) if isinstance(entry, str) else entry:
            check_arguments(creator, spec.kwargs | own, name)
        return GymnasiumEnv(f"gymnasium/{name}", factory, factory())
    except (gymnasium.error.DependencyNotInstalled, ImportError) as error:
        if getattr(error.__cause__, "name", None) == "Box2D":
            raise UsageError(
                f"gymnasium/{name} needs Box2D, which is not installed (Linux on ARM has no wheel "
                "of it); our own lander and car-racing run without it"
            ) from None
        if module:
            raise
        raise UsageError(f"gymnasium/{name}: {error}") from None
