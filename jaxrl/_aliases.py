"""The inner paths that the examples in the manual of 0.1.0 import. Nothing else uses them."""

import enum
import sys
from types import ModuleType
from typing import Any

from jaxrl import core, networks
from jaxrl.core.agent import num_iterations
from jaxrl.core.assembly import first_data
from jaxrl.core.keys import NUMBERED_STREAMS


def _numbers(num_envs: int, num_steps: int, axis_name: str | None = None) -> Any:
    return core.Collector(None, num_envs, axis_name).numbers(num_steps)  # pyright: ignore[reportArgumentType]


def _collect(
    model: Any,
    weights: Any,
    envs: Any,
    actors: core.Actors,
    data: Any,
    keys: core.Keys,
    shape: tuple[int, int],
    window: int,
    axis_name: str | None,
) -> tuple[core.Actors, core.Rollout]:
    state = core.State(None, actors, None, data, core.Clock.start(1), keys.seed)
    collector = core.Collector(envs, shape[1], axis_name)
    return core.collect_rollout(model, weights, collector, state, keys, shape[0], window)


_USE = enum.StrEnum("Use", [name.upper() for name in NUMBERED_STREAMS])  # pyright: ignore
_MODULES = {
    "actors": {"Actors": core.Actors, "first_data": first_data, "numbers": _numbers},
    "agent": {"Clock": core.Clock, "State": core.State, "num_iterations": num_iterations},
    "agents.model": {"Model": core.ActorCriticModel},
    "agents.rollout": {"collect": _collect},
    "behavior": {"Behavior": core.Behavior},
    "metrics": {"episode_metrics": core.episode_metrics},
    "networks.cores": {"Memoryless": networks.Memoryless, "LSTM": networks.LSTM},
    "randomness": {"Keys": core.Keys, "Use": _USE},
}

for _path, _names in _MODULES.items():
    _module = sys.modules[f"jaxrl.{_path}"] = ModuleType(f"jaxrl.{_path}")
    vars(_module).update(_names)
