"""Jumanji: puzzles and combinatorial problems on the device, with their masks."""

import dataclasses
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PyTree

from jaxrl_envs import spaces
from jaxrl_envs.device import JaxEnv, Step, TimeLimit
from jaxrl_envs.spaces import ACTION_MASK
from jaxrl_envs.support.errors import UsageError, check_arguments, choose
from jaxrl_envs.support.imports import import_extra

jumanji = import_extra("jumanji", extra="jumanji")
wrappers = import_extra("jumanji.wrappers", extra="jumanji")


class JumanjiEnv(JaxEnv):
    """Several agents act as one, for the sum of their rewards.

    A mask over whole actions, such as (row, column), cannot be split among their components. Those
    actions become one Discrete, numbered in row-major order.
    """

    frames_per_second = 4

    def __init__(self, env: Any) -> None:
        self.env, spec = env, env.action_spec
        _, first = jax.eval_shape(lambda: env.reset(jax.random.PRNGKey(0)))
        mask = getattr(getattr(first.observation, ACTION_MASK, None), "shape", None)
        low, high = (np.broadcast_to(x, spec.shape) for x in (spec.minimum, spec.maximum))
        self.joint_sizes, flags = None, 0
        if np.issubdtype(spec.dtype, np.floating):
            self.action_space = spaces.Box(low, high)
        elif spec.shape and mask != tuple(sizes := (high - low + 1).ravel().tolist()):
            self.action_space, flags = spaces.MultiDiscrete(high - low + 1, start=low), sum(sizes)
        else:
            self.joint_sizes = (high - low + 1).ravel().tolist()
            flags = math.prod(self.joint_sizes)
            self.action_space = spaces.Discrete(flags)
        self.masks = mask is not None and math.prod(mask) == flags
        self.observation_space = spaces.boxes_like(jax.eval_shape(self._observe, first))
        if self.masks:
            self.observation_space[ACTION_MASK] = spaces.MultiBinary(flags)  # pyright: ignore

    def reset(self, key: Array, data: PyTree) -> tuple[PyTree, PyTree]:
        state, timestep = self.env.reset(jax.random.key_data(key))
        return state, self._observe(timestep)

    def step(self, key: Array, state: PyTree, action: Array, data: PyTree) -> Step:
        spec = self.env.action_spec
        if self.joint_sizes:
            indices = jnp.stack(jnp.unravel_index(action, self.joint_sizes))
            action = indices.reshape(spec.shape) + spec.minimum
        state, timestep = self.env.step(state, action.astype(spec.dtype))
        # Most of its tasks count their time limit as a part of the task, with a discount of 0.
        terminated = timestep.last() & jnp.all(timestep.discount == 0)
        late = getattr(state, "step_count", 0) >= (getattr(self.env, "time_limit", None) or np.inf)
        truncated = timestep.last() & (~terminated | late)
        return state, self._observe(timestep), jnp.sum(timestep.reward), terminated, truncated

    def render(self, state: PyTree, data: PyTree) -> np.ndarray:
        viewers = (x for x in vars(self.env.unwrapped).values() if hasattr(x, "_display_rgb_array"))
        if (viewer := next(viewers, None)) is None:
            raise UsageError(f"Jumanji's {type(self.env.unwrapped).__name__} cannot be drawn")
        viewer._display = viewer._display_rgb_array  # It was built to open a window.
        return np.array(viewer.render(state))[..., :3]

    def _observe(self, timestep: Any) -> PyTree:
        observation = _plain(timestep.observation)
        if isinstance(observation, dict) and ACTION_MASK in observation:
            name = ACTION_MASK if self.masks else "mask"
            observation[name] = observation.pop(ACTION_MASK).ravel()
        return observation


def _plain(x: Any) -> PyTree:
    """Records as dicts."""
    if dataclasses.is_dataclass(x):
        x = {field.name: getattr(x, field.name) for field in dataclasses.fields(x)}
    x = x._asdict() if hasattr(x, "_asdict") else x  # pyright: ignore[reportAttributeAccessIssue]
    return {name: _plain(part) for name, part in x.items()} if isinstance(x, dict) else x


def names() -> list[str]:
    return sorted(jumanji.registered_environments())


def make(name: str, arguments: dict[str, Any]) -> JaxEnv:
    """`arguments` are the constructor's."""
    name, arguments = choose(name, names(), "Jumanji environment"), dict(arguments)
    limit, registry = arguments.pop("max_episode_steps", None), jumanji.registration
    check_arguments(registry.load(registry._REGISTRY[name].entry_point), arguments, name)
    try:
        env = JumanjiEnv(jumanji.make(name, **arguments))
    except OSError as error:
        cause = str(error).splitlines()[0]
        raise UsageError(f"jumanji/{name} cannot download or read its data: {cause}") from None
    return env if limit is None else TimeLimit(env, limit)


def adapt(made: Any) -> JumanjiEnv | None:
    """It takes off an auto-reset."""
    if not isinstance(made, jumanji.Environment):
        return None
    inner = made = made._env if type(made) is wrappers.AutoResetWrapper else made
    while isinstance(inner, wrappers.Wrapper):
        if isinstance(inner, wrappers.AutoResetWrapper | wrappers.VmapWrapper):
            raise UsageError(f"Jumanji's {type(inner).__name__} cannot be used here; leave it out")
        inner = inner._env
    return JumanjiEnv(made)
