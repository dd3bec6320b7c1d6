"""XLand-MiniGrid: grid worlds on the device."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium.spaces import Box, Discrete
from jaxtyping import Array, PyTree

from jaxrl_envs import spaces
from jaxrl_envs.device import JaxEnv, Step
from jaxrl_envs.findings import Finding
from jaxrl_envs.support.errors import UsageError, choose, positive_integer
from jaxrl_envs.support.imports import import_extra
from jaxrl_envs.support.settings import replace_fields

xminigrid = import_extra("xminigrid", extra="xminigrid")
constants = import_extra("xminigrid.core.constants", extra="xminigrid")
wrappers = import_extra("xminigrid.wrappers", extra="xminigrid")

_RULESETS = 4096


class XMiniGridEnv(JaxEnv):
    """A cell's tile and colour are labels, so they are shown as one-hot planes.

    With `rulesets`, each episode draws one of them.
    """

    frames_per_second = 8

    def __init__(self, env: Any, params: Any, rulesets: PyTree = None) -> None:
        self.env, self.params, self.rulesets = env, params, rulesets
        self.action_space = Discrete(env.num_actions(params))
        _, observation = jax.eval_shape(lambda: self.reset(jax.random.key(0), None))
        self.observation_space = spaces.boxes_like(observation)
        if isinstance(self.observation_space, Box) and observation.dtype == bool:
            self.observation_space = Box(0, 1, observation.shape, np.uint8)

    def reset(self, key: Array, data: PyTree) -> tuple[PyTree, PyTree]:
        params = self.params
        if self.rulesets is not None:
            key, choice = jax.random.split(key)
            index = jax.random.randint(choice, (), 0, len(self.rulesets.goal))
            params = params.replace(ruleset=jax.tree.map(lambda x: x[index], self.rulesets))
        timestep = self.env.reset(params, key)
        return timestep, _observe(timestep.observation)

    def step(self, key: Array, state: PyTree, action: Array, data: PyTree) -> Step:
        after = self.env.step(self.params, state, action)
        terminated = after.last() & (after.discount == 0)
        return (
            after,
            _observe(after.observation),
            after.reward,
            terminated,
            after.last() & ~terminated,
        )

    def render(self, state: PyTree, data: PyTree) -> np.ndarray:
        return np.asarray(self.env.render(self.params, state), np.uint8)


def _observe(observation: PyTree) -> PyTree:
    if isinstance(observation, dict):
        return observation | {"img": _observe(observation["img"])}
    if observation.shape[-1] != constants.NUM_LAYERS:  # A wrapper has made a picture of it.
        return observation
    tiles = observation[..., :1] == jnp.arange(constants.NUM_TILES)
    return jnp.concatenate([tiles, observation[..., 1:] == jnp.arange(constants.NUM_COLORS)], -1)


def names() -> list[str]:
    return list(xminigrid.registered_environments())


def make(name: str, arguments: dict[str, Any]) -> XMiniGridEnv:
    """`arguments` are the fields of its `EnvParams`, and for XLand a `benchmark` of rulesets."""
    name, arguments = choose(name, names(), "XLand-MiniGrid environment"), dict(arguments)
    if (limit := arguments.pop("max_episode_steps", None)) is not None:
        arguments["max_steps"] = positive_integer(limit, "max_episode_steps")
    env, params = xminigrid.make(name)
    benchmark = arguments.pop("benchmark", None) if hasattr(params, "ruleset") else None
    if hasattr(params, "ruleset") and benchmark is None:
        text = f"{name} has no goal without rulesets; give it some, as benchmark=trivial-21k"
        Finding("rulesets", text, serious=True).report()
    params = replace_fields(params, arguments, f"{name} argument")
    return XMiniGridEnv(env, params, None if benchmark is None else _rulesets(str(benchmark)))


def adapt(made: Any) -> XMiniGridEnv | None:
    """Adapts an environment, or the pair from `xminigrid.make`. It takes off an auto-reset."""
    env, params = made if isinstance(made, tuple) and len(made) == 2 else (made, None)
    if not isinstance(env, wrappers.Environment):
        return None
    resetting = wrappers.GymAutoResetWrapper, wrappers.DmEnvAutoResetWrapper
    bare: Any = env._env if isinstance(env, resetting) else env  # pyright: ignore
    inner = bare
    while isinstance(inner, wrappers.Wrapper):
        if isinstance(inner, resetting):
            raise UsageError(f"{type(inner).__name__} cannot be used here; leave it out")
        inner = inner._env
    return XMiniGridEnv(bare, params or bare.default_params())


def _rulesets(name: str) -> PyTree:
    """A fixed sample. Only a registered name will do, since the suite unpickles the file."""
    name = choose(name, xminigrid.registered_benchmarks(), "XLand benchmark")
    try:
        benchmark = xminigrid.load_benchmark(name)
    except OSError as error:
        raise UsageError(f"cannot download or read the benchmark {name}: {error}") from None
    chosen = np.random.default_rng(0).permutation(benchmark.num_rulesets())[:_RULESETS]
    return jax.vmap(benchmark.get_ruleset)(chosen)
