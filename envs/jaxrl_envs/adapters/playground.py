"""MuJoCo Playground: control and robots on the device, through MJX."""

import functools
import subprocess
from typing import Any

import numpy as np
from jaxtyping import PyTree

from jaxrl_envs.adapters.brax import EPISODE_STEPS, BraxEnv
from jaxrl_envs.device import JaxEnv, TimeLimit
from jaxrl_envs.local_mjx import use_local_device
from jaxrl_envs.support.errors import UsageError, choose, unknown
from jaxrl_envs.support.imports import import_extra

playground = import_extra("mujoco_playground", extra="playground")

_PRIVILEGED = "privileged_state"


class PlaygroundEnv(BraxEnv):
    """Its environments have brax's interface. What is meant for a critic alone is left out."""

    def observe(self, state: PyTree) -> PyTree:
        if not hasattr(state.obs, "keys"):
            return state.obs
        return {name: x for name, x in super().observe(state).items() if name != _PRIVILEGED}

    def render(self, state: PyTree, data: PyTree) -> np.ndarray:
        return self._camera.shoot(state.data.qpos)

    @functools.cached_property
    def _camera(self) -> Any:
        from jaxrl_envs.drawing.mujoco import Camera

        return Camera(self.env.mj_model)


def names() -> list[str]:
    return list(playground.registry.ALL_ENVS)


def make(name: str, arguments: dict[str, Any]) -> JaxEnv:
    """`arguments` are the keys of its config, with a mapping for a nested one."""
    name, arguments = choose(name, names(), "Playground environment"), {"impl": "jax"} | arguments
    if "max_episode_steps" in arguments:
        arguments["episode_length"] = arguments.pop("max_episode_steps")
    if "action_repeat" in arguments:
        raise UsageError("Playground leaves action_repeat to its trainer; use --action-repeat")
    config = playground.registry.get_default_config(name)
    _update(config, arguments, f"{name} argument")
    use_local_device()
    try:
        return _limited(playground.registry.load(name, config))
    except subprocess.CalledProcessError:
        raise UsageError(
            f"playground/{name} needs MuJoCo Menagerie, which git could not download; "
            "load it once on a machine with a network"
        ) from None


def adapt(made: Any) -> JaxEnv | None:
    if not isinstance(made, playground.MjxEnv):
        return None
    if type(made).__module__ == playground.wrapper.__name__:
        raise UsageError(f"Playground's {type(made).__name__} cannot be used here; leave it out")
    return _limited(made)


def _limited(env: Any) -> JaxEnv:
    if env.mjx_model.impl.value != "jax":
        raise UsageError(
            f"this Playground environment uses MJX's {env.mjx_model.impl.value} back end, which "
            "cannot be batched here; load it with config_overrides={'impl': 'jax'}"
        )
    limit = getattr(env.unwrapped, "_config", {}).get("episode_length", EPISODE_STEPS)
    return TimeLimit(PlaygroundEnv(env), limit)


def _update(config: Any, arguments: dict[str, Any], what: str) -> None:
    for key, value in arguments.items():
        if key not in config:
            raise unknown(key, config, what)
        if isinstance(value, dict) and hasattr(config[key], "keys"):
            _update(config[key], value, what)
            continue
        try:
            config[key] = value
        except TypeError:
            kind = type(config[key]).__name__
            raise UsageError(f"{what} {key} must be of type {kind}, not {value!r}") from None
