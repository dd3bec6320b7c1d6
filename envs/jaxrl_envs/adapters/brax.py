"""brax: locomotion on the device, through MJX."""

import contextlib
import functools
import inspect
import warnings
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, PyTree

from jaxrl_envs import spaces
from jaxrl_envs.device import JaxEnv, Step, TimeLimit
from jaxrl_envs.local_mjx import use_local_device
from jaxrl_envs.support.errors import UsageError, choose, unknown
from jaxrl_envs.support.imports import import_extra

envs = import_extra("brax.envs", extra="brax")
line_search = import_extra("jaxrl_envs.adapters.line_search", extra="brax")

EPISODE_STEPS = 1000
"""brax's own default limit."""


class BraxEnv(JaxEnv):
    """A bare brax environment. brax's auto-reset wrapper would replay one start for ever."""

    def __init__(self, env: Any) -> None:
        self.env = env
        _, observation = jax.eval_shape(lambda: self.reset(jax.random.key(0), None))
        self.observation_space = spaces.boxes_like(observation)
        self.action_space = spaces.Box(-1.0, 1.0, (env.action_size,))
        with contextlib.suppress(AttributeError, jax.errors.ConcretizationTypeError):
            self.frames_per_second = 1 / float(env.dt)

    def reset(self, key: Array, data: PyTree) -> tuple[PyTree, PyTree]:
        with line_search.ending_early():
            state = self.env.reset(key)
        return state, self.observe(state)

    def step(self, key: Array, state: PyTree, action: Array, data: PyTree) -> Step:
        with line_search.ending_early():
            state = self.env.step(state, action)
        return state, self.observe(state), state.reward, state.done, False

    def observe(self, state: PyTree) -> PyTree:
        return state.obs

    def render(self, state: PyTree, data: PyTree) -> np.ndarray:
        return self._camera.shoot(state.pipeline_state.q)

    @functools.cached_property
    def _camera(self) -> Any:
        from jaxrl_envs.drawing.mujoco import Camera

        if (model := getattr(getattr(self.env, "sys", None), "mj_model", None)) is None:
            raise UsageError(f"{type(self.env).__name__} cannot be drawn: it has no MuJoCo model")
        return Camera(model)


def names() -> list[str]:
    return [name for name in envs._envs if name != "fast"]  # "fast" is brax's test stub.


def make(name: str, arguments: dict[str, Any]) -> JaxEnv:
    name = choose(name, names(), "brax environment")
    arguments = {"backend": "mjx", **arguments}
    limit = arguments.pop("max_episode_steps", EPISODE_STEPS)
    known = {*inspect.signature(envs._envs[name]).parameters, "n_frames", "debug"} - {"kwargs"}
    for key in arguments.keys() - known:
        raise unknown(key, known, f"{name} argument")
    use_local_device()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Brax System, piplines and environments")
        return TimeLimit(BraxEnv(envs.get_environment(name, **arguments)), limit)


def adapt(made: Any) -> JaxEnv | None:
    """Takes off the wrappers that `brax.envs.create` adds, and keeps their time limit."""
    if not isinstance(made, envs.Env):
        return None
    limit, wrappers = EPISODE_STEPS, envs.training
    if type(made) is wrappers.AutoResetWrapper:
        made = made.env
    if type(made) is wrappers.EpisodeWrapper and made.action_repeat == 1:
        made, limit = made.env, made.episode_length
    inner = made
    while isinstance(inner, envs.Wrapper):
        if type(inner).__module__ == wrappers.__name__:
            raise UsageError(f"brax's {type(inner).__name__} cannot be used here; leave it out")
        inner = inner.env
    return TimeLimit(BraxEnv(made), limit)
