"""The optional members of an environment, told apart from a subclass's own of the same name.

A chess world may have a `mirror(board)`, and a quantum one a `measure(qubit, basis)`. A member
counts as ours only if it has our form.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, PyTree

from jaxrl_envs.findings import Finding, is_users
from jaxrl_envs.protocol import Env, Mirror, with_precision_of

_ARGUMENTS = {"make_data": 1, "refresh": 3, "for_training": 0, "measure": 1}


def method(env: Env, name: str) -> Callable[..., Any]:
    """`make_data`, `refresh` or `for_training`: the environment's, or else the default."""
    if not _fits(env, name):
        return functools.partial(getattr(Env, name), env)
    return with_precision_of(env, getattr(env, name))


def mirror(env: Env) -> Mirror | None:
    return env.mirror if isinstance(env.mirror, Mirror) else None


def stacked_frames(env: Env) -> int:
    """It must be the length of the first of three axes."""
    count, shape = env.stacked_frames, env.observation_space.shape or ()
    return count if isinstance(count, int) and len(shape) == 3 and shape[0] == count else 0


def measures(env: Any, state: PyTree) -> dict[str, Array]:
    """Nothing, unless `measure(state)` gives a dict."""
    if not _fits(env, "measure"):
        return {}
    try:
        found = with_precision_of(env, env.measure)(state)
    except Exception as error:
        if not is_users(env):
            raise
        text = f"{type(env).__name__}.measure(state) raises {error!r:.200}, so it is not logged"
        Finding("measure", text).report()
        return {}
    if not isinstance(found, dict):
        return {}
    numbers = {str(name): x for name, x in found.items() if _is_number(x)}
    for name in {*map(str, found), *(_names(env) if found else ())} - numbers.keys():
        text = (
            f"{type(env).__name__}.measure gives no single number for {name!r}, so it is not logged"
        )
        Finding(f"measure {name}", text).report()
    return {name: jnp.asarray(x, jnp.float32).reshape(()) for name, x in numbers.items()}


def outcomes(env: Any) -> tuple[str, ...]:
    """Those that are names of its measures."""
    if not (names := _names(env)) or not is_users(env) or not hasattr(env, "reset"):
        return names

    def measured(key: Array) -> dict[str, Array]:
        data = method(env, "refresh")(key, jnp.float32(1), method(env, "make_data")(key))
        return measures(env, env.reset(key, data)[0])

    known = jax.eval_shape(lambda: measured(jax.random.key(0)))
    return tuple(name for name in names if name in known)


def _is_number(x: Any) -> bool:
    return isinstance(x, int | float) or getattr(x, "size", None) == 1


def _names(env: Env) -> tuple[str, ...]:
    names = env.outcomes
    sound = isinstance(names, tuple | list) and all(isinstance(name, str) for name in names)
    return tuple(names) if sound else ()


def _fits(env: Env, name: str) -> bool:
    try:
        inspect.signature(getattr(env, name)).bind(*[None] * _ARGUMENTS[name])
    except (TypeError, ValueError):
        return False
    return True
