"""From an id or a factory to an environment. A suite is imported when it is first named."""

import importlib
import sys
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

import gymnasium
import jax

from jaxrl_envs import spaces, trap
from jaxrl_envs.car_racing import catalog as racing
from jaxrl_envs.codegen import catalog as codegen
from jaxrl_envs.humanoid import catalog as humanoids
from jaxrl_envs.lander import catalog as landers
from jaxrl_envs.lander import env as lander
from jaxrl_envs.local_mjx import use_local_device
from jaxrl_envs.protocol import Env
from jaxrl_envs.support.errors import UsageError, check_arguments, choose, positive_integer
from jaxrl_envs.support.imports import import_factory

SUITES = ("gymnax", "gymnasium", "brax", "envpool", "atari", "mujoco")
SUITES += ("craftax", "playground", "xminigrid", "jumanji")
"""Each has a module in `adapters` with `names()` and `make(name, arguments)`."""

_ADAPTED = {"mujoco_playground": "playground"}
_ADAPTED |= {name: name for name in ("gymnax", "brax", "craftax", "xminigrid", "jumanji")}
"""The packages whose environments a factory may return, each with its suite."""

_BARE_NAME_SUITES = ("gymnax", "gymnasium")
MAX_WORKERS = 256
_CATALOGS = (landers, racing, humanoids, codegen, trap)


def make_env(env: str | Callable[..., Any], /, **arguments: Any) -> Env:
    """Builds an environment.

    Args:
        env: one of these:

            - one of our own, such as `"lander"`, `"car-racing"` or `"h1"` (`"mujoco/h1"` in native
              MuJoCo);
            - `"gymnax/CartPole-v1"` or `"brax/ant"`, which run on the device, as do the suites
              `craftax/`, `playground/`, `xminigrid/` and `jumanji/`;
            - `"gymnasium/LunarLander-v3"` or `"envpool/Pong-v5"`, which run on the host;
            - `"atari/Pong"`, or a name like `"PongNoFrameskip-v4"`: preprocessed Atari, on the
              host;
            - a bare name such as `"CartPole-v1"`: gymnax's, else Gymnasium's;
            - a function, or `"my_module:function"`, that returns a `JaxEnv` or an environment of
              Gymnasium or of a suite on the device.
        **arguments: for the environment or the function, such as `max_episode_steps`.

    Returns:
        An `Env`: what agents and `evaluate` take. They choose how many instances to run.

    Example:
        >>> env = jaxrl.make_env("CartPole-v1", max_episode_steps=200)
        >>> env.observation_space.shape, int(env.action_space.n), env.on_host
        ((4,), 2, False)
    """
    made = _from_id(env, arguments) if isinstance(env, str) else _from_factory(env, arguments)
    spaces.declared_by(made)
    return made


def with_workers(env: Env, count: int, timeout: float = 60.0) -> Env:
    """A Gymnasium environment whose instances are stepped in other processes.

    The results are the same. It pays when a step takes longer than about 0.5 ms.

    Args:
        env: from `make_env`. Its factory must be one that cloudpickle can send.
        count: the processes that share a batch. An environment that allows one open instance gets
            a process for each.
        timeout: the seconds after which a worker counts as hung. Its start gets five times that.

    Example:
        >>> from jaxrl_envs import with_workers
        >>> env = with_workers(jaxrl.make_env("gymnasium/CartPole-v1"), 2)
        >>> jaxrl.ppo(env).steps_per_iteration
        2048
    """
    if not isinstance(env, adapter("gymnasium").GymnasiumEnv):
        where = "has threads of its own" if env.on_host else "runs on the device"
        raise UsageError(f"workers are for Gymnasium environments, and this one {where}")
    return env.with_workers(positive_integer(count, "workers", MAX_WORKERS), timeout)  # pyright: ignore


def shared_arguments(old: str, new: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """Those `arguments` of the id `old` that hold for `new`: all but the simulator's, for twins."""
    if old == new:
        return arguments
    task, other = (name.lower().removeprefix("mujoco/") for name in (old, new))
    if task == other and task in humanoids.names():
        return {name: x for name, x in arguments.items() if name != "physics_step"}
    return ported_arguments(old, new, arguments)


def ported_arguments(old: str, new: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """`shared_arguments`, but only between our rewrite of a Gymnasium game and its originals."""
    ids = {old.lower(), new.lower()}
    for family in (landers, racing):
        if all(map(family.is_one, ids)) and ids & set(family.names()):
            return arguments if len(ids) == 1 else family.carry_over(old, arguments)
    return {}


def locator(env: Env, env_id: str) -> Callable[..., Any] | None:
    """From observations to where they are in the picture, as shares of its width and height.

    A world may have such a method `locate`. Our lander's also serves its originals.
    """
    return getattr(env, "locate", lander.locate if landers.is_one(env_id) else None)


def own_names() -> list[str]:
    return [name for catalog in _CATALOGS for name in catalog.names()]


def adapter(suite: str) -> ModuleType:
    """The adapter module of `suite`."""
    return importlib.import_module(f"jaxrl_envs.adapters.{suite}")


def _from_id(env_id: str, arguments: dict[str, Any]) -> Env:
    prefix, slash, name = env_id.partition("/")
    if slash and prefix.lower() in SUITES:
        return adapter(prefix.lower()).make(name, arguments)
    if ":" in env_id:
        return _from_factory(import_factory(env_id), arguments)
    for catalog in _CATALOGS:
        if env_id.lower() in catalog.names():
            with jax.enable_x64(False):
                return catalog.make(env_id, arguments)
    suites = _bare_names(env_id)
    if slash and not any(known.lower().startswith(f"{prefix.lower()}/") for known in suites):
        choose(prefix, SUITES, "environment suite")  # It is no namespace like `ALE/` either.
    name = choose(env_id, [*suites, *own_names()], "environment")
    return adapter(suites[name]).make(name, arguments)


def _bare_names(wanted: str) -> dict[str, str]:
    """The suite of each bare name. Atari's are left out if they cannot matter to `wanted`."""
    suites = {n: suite for suite in reversed(_BARE_NAME_SUITES) for n in adapter(suite).names()}
    # Importing ale_py gives Gymnasium raw games under the same names.
    raw = {
        n for n, spec in gymnasium.registry.items() if str(spec.entry_point).startswith("ale_py")
    }
    suites = {name: suite for name, suite in suites.items() if name not in raw}
    if wanted.casefold() not in map(str.casefold, suites):
        suites = dict.fromkeys(adapter("atari").versioned_ids(), "atari") | suites
    return suites


def _from_factory(factory: Callable[..., Any], arguments: dict[str, Any]) -> Env:
    if not callable(factory):
        raise UsageError(
            f"make_env takes an id or a function that builds the environment, "
            f"not a {type(factory).__name__}"
        )
    name = getattr(factory, "__name__", type(factory).__name__)
    check_arguments(factory, arguments, name)
    use_local_device()
    made = factory(**arguments)
    if isinstance(made, Env):
        return made
    if isinstance(made, gymnasium.Env):
        return adapter("gymnasium").GymnasiumEnv(name, partial(factory, **arguments), made)
    for package, suite in _ADAPTED.items():
        if package in sys.modules and (adapted := adapter(suite).adapt(made)):
            return adapted
    raise UsageError(
        f"{name} returned a {type(made).__name__}, not a jaxrl_envs.JaxEnv or an environment of "
        "Gymnasium, gymnax, brax, Craftax, Playground, XLand-MiniGrid or Jumanji"
    )
