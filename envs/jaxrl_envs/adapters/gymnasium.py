"""Gymnasium: any `gymnasium.Env`, on the host."""

import copy
import dataclasses
import functools
import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import load_env_creator

from jaxrl_envs import spaces
from jaxrl_envs.adapters import gymnasium_probe
from jaxrl_envs.adapters.gymnasium_batch import Batch, Recipe
from jaxrl_envs.findings import Reporter, is_users
from jaxrl_envs.host import HostEnv
from jaxrl_envs.hosting.processes import Workers
from jaxrl_envs.hosting.thread import OnThread, Thread
from jaxrl_envs.spaces import ACTION_MASK
from jaxrl_envs.support.errors import UsageError, check_arguments, choose, positive_integer
from jaxrl_envs.support.imports import import_user_module, missing_extra

_RGB = "rgb_array"


class GymnasiumEnv(HostEnv):
    """The environments that `factory` builds. `instance` is one of them, and is closed here.

    `own` is whether any code in them may be the user's.
    If they report `info["action_mask"]`, the mask becomes part of the observation.
    """

    pausable = runs_users_code = True

    def __init__(
        self,
        name: str,
        factory: Callable[..., gymnasium.Env],
        instance: gymnasium.Env,
        own: bool = True,
    ) -> None:
        self.name, self.report, self.workers = name, Reporter(name), None
        space, self.action_space = spaces.declared_by(instance)
        self.frames_per_second = instance.metadata.get("render_fps") or self.frames_per_second
        self._drawable = _RGB in (instance.render_mode, *instance.metadata.get("render_modes", ()))
        self._probe = probe = gymnasium_probe.examine(name, factory, instance, own)
        has_mask = isinstance(space, spaces.Dict) and ACTION_MASK in space.spaces
        mask_size = 0 if probe.mask is None or has_mask else np.hstack(probe.mask).size
        self.recipe = Recipe(name, factory, space, self.action_space, mask_size, own)
        self.observation_space = self.recipe.masked_space
        self.recipe.observe([(probe.first, {ACTION_MASK: probe.mask})], self.report)
        for finding in probe.findings:
            self.report(finding)
        if probe.exclusive:
            self.most_open = self.batch_size = 1

    def with_workers(self, count: int, timeout: float) -> "GymnasiumEnv":
        env = copy.copy(self)
        each = None if self._probe.exclusive else count
        env.workers, env.most_open = Workers(self.recipe.open, self.report, each, timeout), None
        env.batch_size = self.batch_size if each else count
        return env

    def without_late_mask(self) -> "GymnasiumEnv":
        """Leaves a mask that `reset` does not give out of the observation."""
        env = copy.copy(self)
        if self._probe.mask_is_late:
            env.recipe = dataclasses.replace(self.recipe, mask_size=0)
            env.observation_space = env.recipe.masked_space
        return env

    def check_room(self, count: int) -> None:
        if self.most_open is not None and count > self.most_open:
            raise UsageError(
                f"{self.name} allows one open instance in a process, and a second raised "
                f"{self._probe.exclusive:.200}; add --workers, or use --num-envs 1 "
                "--eval-episodes 0 with one seed"
            )

    def open(self, seeds: list[int]) -> Any:
        self.check_room(len(seeds))
        if self.workers:
            return self.workers.open(seeds)
        return OnThread(self._thread, partial(self.recipe.open, seeds, self.report))

    def open_drawn(self, seed: int) -> Batch:
        if not self._drawable:
            raise UsageError(f"{self.name} cannot be drawn: {_RGB} is not among its render_modes")
        recipe = dataclasses.replace(self.recipe, factory=partial(_drawn, self.recipe.factory))
        return recipe.open([seed], self.report)

    def close(self) -> None:
        super().close()
        if self.workers:
            self.workers.close()

    @functools.cached_property
    def _thread(self) -> Thread:
        return Thread()


def _drawn(factory: Callable[..., gymnasium.Env]) -> gymnasium.Env:
    parameters = inspect.signature(factory).parameters.values()
    takes_mode = any(p.name == "render_mode" or p.kind is p.VAR_KEYWORD for p in parameters)
    instance = factory(render_mode=_RGB) if takes_mode else factory()
    if instance.render_mode != _RGB:  # Most environments read it only when they draw.
        instance.unwrapped.render_mode = _RGB
    return instance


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
    factory = partial(gymnasium.make, spec, max_episode_steps=limit, **own)
    try:
        entry = spec.entry_point
        if creator := load_env_creator(entry) if isinstance(entry, str) else entry:
            check_arguments(creator, spec.kwargs | own, name)
        own_code = any(map(is_users, gymnasium_probe.layers(instance := factory())))
        return GymnasiumEnv(f"gymnasium/{name}", factory, instance, own_code)
    except (gymnasium.error.DependencyNotInstalled, ImportError) as error:
        if getattr(error.__cause__, "name", None) == "Box2D":
            raise UsageError(
                f"gymnasium/{name} needs Box2D, which is not installed (Linux on ARM has no wheel "
                "of it); our own lander and car-racing run without it"
            ) from None
        if str(spec.entry_point).startswith("gymnasium.envs.mujoco.") and spec.version in (4, 5):
            raise missing_extra(f"what gymnasium/{name} needs", "mujoco") from None
        if module:
            raise
        raise UsageError(f"gymnasium/{name}: {error}") from None
