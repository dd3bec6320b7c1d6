"""gymnax: small tasks on the device."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from jaxtyping import Array, PyTree

from jaxrl_envs.device import JaxEnv, Step
from jaxrl_envs.drawing import gymnax as drawing
from jaxrl_envs.spaces import zeros
from jaxrl_envs.support.errors import UsageError, choose, positive_integer
from jaxrl_envs.support.postponing import postponed
from jaxrl_envs.support.settings import Settings, replace_fields, setting

with postponed("matplotlib.pyplot", "seaborn"):  # For its drawings: most of its import's time.
    import gymnax
    from gymnax.environments import spaces as gymnax_spaces
    from gymnax.environments.environment import Environment


class GymnaxEnv(JaxEnv):
    """A gymnax environment with fixed parameters, without its own auto-reset."""

    def __init__(self, env: Environment, params: Any) -> None:
        self.env, self.params = env, params
        self.byte_observations = type(env).__module__.startswith("gymnax.environments.minatar.")
        if style := drawing.style_of(env):
            self.frames_per_second = style.frames_per_second
        self.action_space = _convert(env.action_space(params))
        self.observation_space = _convert(env.observation_space(params))
        if isinstance(self.observation_space, spaces.Box):
            # Some declare another shape or dtype than they return.
            _, real = jax.eval_shape(lambda: self.reset(jax.random.key(0), None))
            declared = self.observation_space
            if (real.shape, real.dtype) != (declared.shape, declared.dtype):
                self.observation_space = spaces.Box(-np.inf, np.inf, real.shape)

    def reset(self, key: Array, data: PyTree) -> tuple[PyTree, PyTree]:
        observation, state = self.env.reset_env(key, self.params)
        return state, observation

    def step(self, key: Array, state: PyTree, action: Array, data: PyTree) -> Step:
        observation, state, reward, ended, _ = self.env.step_env(key, state, action, self.params)
        return state, observation, reward, ended, self.env.is_truncated(state, self.params)

    def render(self, state: PyTree, data: PyTree) -> np.ndarray:
        return self._painter(state)

    @functools.cached_property
    def _painter(self) -> Callable[[PyTree], np.ndarray]:
        if (style := drawing.style_of(self.env)) is None:
            raise UsageError(f"gymnax's {self.env.name} cannot be drawn")
        return style.make_painter(self.env, self.params)


@dataclasses.dataclass(frozen=True, kw_only=True)
class _Stickiness(Settings):
    sticky: float = setting(0.0, "chance that a step repeats the last action", low=0, high=1)


class StickyEnv(GymnaxEnv):
    """Each step repeats the last action with some `chance`, as the original MinAtar's do."""

    def __init__(self, env: Environment, params: Any, chance: float) -> None:
        super().__init__(env, params)
        self.chance = chance

    def reset(self, key: Array, data: PyTree) -> tuple[PyTree, PyTree]:
        state, observation = super().reset(key, data)
        return (state, zeros(self.action_space)), observation

    def step(self, key: Array, state: PyTree, action: Array, data: PyTree) -> Step:
        (state, last), (coin, key) = state, jax.random.split(key)
        action = jnp.where(jax.random.bernoulli(coin, self.chance), last, action)
        state, *rest = super().step(key, state, action, data)
        return (state, action), *rest  # pyright: ignore[reportReturnType]

    def render(self, state: PyTree, data: PyTree) -> np.ndarray:
        return super().render(state[0], data)


def names() -> list[str]:
    return list(gymnax.registered_envs)


def make(name: str, arguments: dict[str, Any]) -> GymnaxEnv:
    """`arguments` but `sticky` go to the environment's constructor or to its `EnvParams`."""
    name = choose(name, names(), "gymnax environment")
    arguments = dict(arguments)
    chance = _Stickiness(sticky=arguments.pop("sticky", 0)).sticky
    if "max_episode_steps" in arguments:
        limit = arguments.pop("max_episode_steps")
        arguments["max_steps_in_episode"] = positive_integer(limit, "max_episode_steps")
    env, params = gymnax.make(name)
    constructor = inspect.signature(type(env)).parameters
    if options := {key: arguments.pop(key) for key in constructor if key in arguments}:
        env, params = gymnax.make(name, **options)
    params = replace_fields(params, arguments, f"{name} argument", "sticky", *constructor)
    return StickyEnv(env, params, chance) if chance else GymnaxEnv(env, params)


def adapt(made: Any) -> GymnaxEnv | None:
    """Adapts an environment, or the pair that `gymnax.make` returns."""
    match made:
        case Environment():
            return GymnaxEnv(made, made.default_params)
        case (Environment() as env, params):
            return GymnaxEnv(env, params)
    return None


def _convert(space: Any) -> spaces.Space:
    if isinstance(space, gymnax_spaces.Discrete):
        return spaces.Discrete(int(space.n))
    if isinstance(space, gymnax_spaces.Dict):
        return spaces.Dict({key: _convert(part) for key, part in space.spaces.items()})
    if isinstance(space, gymnax_spaces.Tuple):
        return spaces.Tuple([_convert(part) for part in space.spaces])
    low, high = (np.full(space.shape, x, np.float32) for x in (space.low, space.high))
    return spaces.Box(low, high)
