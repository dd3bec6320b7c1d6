"""Craftax: open-ended survival on the device."""

import dataclasses
import functools
import importlib
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from gymnasium import spaces
from jaxtyping import Array, PyTree

from jaxrl_envs.device import JaxEnv, Step
from jaxrl_envs.support.errors import choose, positive_integer
from jaxrl_envs.support.imports import import_extra, quietly
from jaxrl_envs.support.settings import replace_fields

bases = import_extra("craftax.environment_base.environment_bases", extra="craftax")
catalog = import_extra("craftax.craftax_env", extra="craftax")

_BASES = bases.EnvironmentAutoReset, bases.EnvironmentNoAutoReset
_TILE_PIXELS = 16


class CraftaxEnv(JaxEnv):
    """Craftax has one flag for the end of an episode. Here its time limit only truncates."""

    frames_per_second = 8

    def __init__(self, env: Any, params: Any) -> None:
        self.env, self.params = env, params
        self.action_space = spaces.Discrete(int(env.action_space(params).n))
        _, observation = jax.eval_shape(lambda: self.reset(jax.random.key(0), None))
        self.observation_space = spaces.Box(-np.inf, np.inf, observation.shape)

    def reset(self, key: Array, data: PyTree) -> tuple[PyTree, PyTree]:
        observation, state = self.env.reset_env(key, self.params)
        return state, observation

    def step(self, key: Array, state: PyTree, action: Array, data: PyTree) -> Step:
        observation, state, reward, _, _ = self.env.step_env(key, state, action, self.params)
        unlimited = dataclasses.replace(self.params, max_timesteps=2**31 - 1)
        late = state.timestep >= self.params.max_timesteps
        return state, observation, reward, self.env.is_terminal(state, unlimited), late

    def render(self, state: PyTree, data: PyTree) -> np.ndarray:
        return np.asarray(self._painter(state)).clip(0, 255).astype(np.uint8)

    @functools.cached_property
    def _painter(self) -> Callable[[PyTree], Array]:
        game = type(self.params).__module__.split(".")[1]
        renderer = importlib.import_module(f"craftax.{game}.renderer")
        with quietly():
            return jax.jit(renderer.make_craftax_pixel_renderer(_TILE_PIXELS))


def names() -> list[str]:
    return [
        f"Craftax{game}-{view}-v1" for game in ("", "-Classic") for view in ("Symbolic", "Pixels")
    ]


def make(name: str, arguments: dict[str, Any]) -> CraftaxEnv:
    """`arguments` are the fields of its `EnvParams`."""
    name, arguments = choose(name, names(), "Craftax environment"), dict(arguments)
    if (limit := arguments.pop("max_episode_steps", None)) is not None:
        arguments["max_timesteps"] = positive_integer(limit, "max_episode_steps")
    with quietly():
        env = catalog.make_craftax_env_from_name(name, auto_reset=False)
    return CraftaxEnv(env, replace_fields(env.default_params, arguments, f"{name} argument"))


def adapt(made: Any) -> CraftaxEnv | None:
    """Adapts an environment, or a pair of one and its parameters."""
    env, params = made if isinstance(made, tuple) and len(made) == 2 else (made, None)
    if not isinstance(env, _BASES):
        return None
    return CraftaxEnv(env, params or env.default_params)  # pyright: ignore
