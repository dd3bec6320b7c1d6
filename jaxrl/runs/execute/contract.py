"""What a run relies on in an agent. It is checked once, on the traces that are made anyway."""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import PyTree

from jaxrl.core.agent import Agent, Clock, State
from jaxrl.core.metrics import COUNTS, Metrics
from jaxrl.core.policy import Policy
from jaxrl.runs.store.arrays import name_of
from jaxrl_envs import UsageError

_NEEDED = (*COUNTS, "episode_return", "episode_length")
_TAKEN = ("step", "seed", "steps_per_second", "wall_time", "eval_return", "eval_length")
"""The columns that a run adds to an agent's metrics."""

_SPLIT = (
    "--devices splits `actors` and `replay` along their first axis, "
    "which must count the environments of one device"
)


def check_agent(agent: Agent) -> None:
    steps = agent.steps_per_iteration
    if not hasattr(steps, "__index__") or steps < 1:
        raise UsageError(f"steps_per_iteration must be a positive whole number, not {steps!r}")


def check_state(state: Any, devices: int) -> None:
    """What `init` returned, on one of so many `devices`."""
    if not isinstance(state, State):
        raise UsageError(f"init must return a jaxrl.core.State, not {type(state).__name__}")
    if not isinstance(state.clock, Clock):
        raise UsageError(f"a state's clock must be a Clock, not {type(state.clock).__name__}")
    for name, leaf in _leaves(state).items():
        if not hasattr(leaf, "dtype") and not isinstance(leaf, int | float):
            raise UsageError(f"a state holds only arrays, but {name} is {type(leaf).__name__}")
    for name, leaf in _split_leaves(state).items():
        if devices > 1 and not jnp.ndim(leaf):
            raise UsageError(f"{_SPLIT}, but {name} has no axes")


def check_split(together: State, alone: State) -> None:
    """The state of all devices `together` is that of one `alone`, so runs move between them."""
    ours, theirs = _split_leaves(together), _split_leaves(alone)
    for name in ours:
        if name in theirs and ours[name].size and ours[name].shape != theirs[name].shape:
            raise UsageError(
                f"{_SPLIT}, but {name} has shape {ours[name].shape} on all devices together "
                f"and {theirs[name].shape} on one alone"
            )


def checked_metrics(agent: Agent, state: State) -> Metrics:
    """Takes a step, and returns its metrics."""
    result: Any = agent.step(state)
    if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[0], State)):
        raise UsageError("step must return a jaxrl.core.State and a dict of metrics")
    after, metrics = result
    _check_same_structure(state, after)
    if after.clock.iteration is state.clock.iteration:
        raise UsageError("step must advance the clock, with `clock=state.clock.tick()`")
    if not isinstance(metrics, dict):
        raise UsageError(f"step's metrics must be a dict, not {type(metrics).__name__}")
    for name, value in metrics.items():
        if not isinstance(name, str) or name in _TAKEN:
            raise UsageError(f"a metric cannot be named {name!r}; rename it")
        if not jnp.isscalar(value):
            found = getattr(value, "shape", type(value).__name__)
            raise UsageError(f"metrics must be scalars, but {name} is {found}")
    if missing := [name for name in _NEEDED if name not in metrics]:
        raise UsageError(
            f"step's metrics lack {', '.join(missing)}; include jaxrl.core.episode_metrics(...)"
        )
    if not isinstance(policy := agent.policy(state), Policy):
        raise UsageError(f"policy must return a jaxrl.Policy, not {type(policy).__name__}")
    return metrics


def _check_same_structure(before: State, after: State) -> None:
    def describe(state: State) -> dict[str, str]:
        types = {name: jax.typeof(leaf) for name, leaf in _leaves(state).items()}
        return {name: f"{x.dtype}{list(x.shape)}" for name, x in types.items()}

    old, new = describe(before), describe(after)
    for name in old | new:
        if old.get(name) != new.get(name):
            raise UsageError(
                f"step must keep the state's shapes and dtypes, but {name} goes from "
                f"{old.get(name, 'absent')} to {new.get(name, 'absent')}"
            )
    for part, x, y in zip(State._fields, before, after, strict=True):
        if jax.tree.structure(x) != jax.tree.structure(y):
            raise UsageError(f"step must keep the state's structure, but changes that of {part}")


def _split_leaves(state: State) -> dict[str, Any]:
    return _leaves({"actors": state.actors, "replay": state.replay})


def _leaves(tree: PyTree) -> dict[str, Any]:
    return {name_of(path): leaf for path, leaf in jax.tree.leaves_with_path(tree)}
