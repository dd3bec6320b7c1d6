"""A run's config: its own settings and its agent's in one flat record, built from layers."""

import dataclasses
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from jaxrl.agents.ppo.agent import ppo
from jaxrl.agents.ppo.config import PPOConfig
from jaxrl.agents.q_learning.config import DQNConfig, IQNConfig
from jaxrl.agents.q_learning.dqn import dqn
from jaxrl.agents.q_learning.iqn import iqn
from jaxrl.agents.world_model.agent import world_model
from jaxrl.agents.world_model.config import WorldModelConfig
from jaxrl.core.agent import Agent
from jaxrl.core.config import Config
from jaxrl.core.evaluation import MAX_EPISODES
from jaxrl.core.policy import Policy
from jaxrl.runs.store import yaml_io
from jaxrl_envs import Env, UsageError
from jaxrl_envs.registry import ported_arguments
from jaxrl_envs.support.errors import check_arguments, choose
from jaxrl_envs.support.imports import import_factory
from jaxrl_envs.support.settings import Settings, setting

_PRESETS = Path(__file__).parents[2] / "presets"
_MAX_STEPS = 10**18

SIZES = ("default", "large")


class _Algorithm(NamedTuple):
    factory: Callable[..., Agent]
    config: type[Config]


_AGENTS = {
    "ppo": _Algorithm(ppo, PPOConfig),
    "dqn": _Algorithm(dqn, DQNConfig),
    "iqn": _Algorithm(iqn, IQNConfig),
    "world-model": _Algorithm(world_model, WorldModelConfig),
}


@dataclasses.dataclass(frozen=True, kw_only=True)
class RunConfig(Settings):
    """What to train and for how long. An instance is also its agent's config."""

    agent: str = setting("ppo", "the algorithm, which the preset fixes")
    env: str = setting("CartPole-v1", "an environment id, or my_module:factory")
    env_args: dict[str, Any] = setting({}, "the environment's keyword arguments")  # noqa: RUF009
    network: str | None = setting(None, "my_module:factory, which returns a Flax torso")
    network_args: dict[str, Any] = setting({}, "that factory's keyword arguments")  # noqa: RUF009
    init_from: str | None = setting(None, "a run, or a checkpoint in one, to take weights from")
    imitate: str | None = setting(None, "for PPO: a run whose actions to be drawn towards")
    total_steps: int = setting(500_000, "environment steps for each seed", low=1, high=_MAX_STEPS)
    seed: int = setting(0, "the first seed", low=0, high=2**31 - 1)
    seeds: int = setting(1, "how many consecutive seeds to train", low=1, high=512)
    devices: int = setting(1, "devices that share the environments", low=1)

    log_every: int | None = setting(
        None, "steps between rows of metrics; none is 1% of the run", low=1, high=_MAX_STEPS
    )
    eval_every: int | None = setting(
        None, "steps between evaluations; none is 10% of the run", low=1, high=_MAX_STEPS
    )
    eval_episodes: int = setting(10, "for each evaluation; 0 is off", low=0, high=MAX_EPISODES)
    eval_max_steps: int = setting(10_000, "where an evaluation cuts an unending episode", low=1)
    checkpoint_seconds: float | None = setting(
        None, "between saves; none is 10, or 20 times a save's length if that is more", low=0
    )
    keep_every: int | None = setting(
        None, "steps between checkpoints that are kept for good", low=1, high=_MAX_STEPS
    )
    save_replay: bool = setting(True, "in checkpoints; without it, a resumed run warms up again")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.network_args and self.network is None:
            raise UsageError("network_args needs a network")
        if self.imitate and self.agent != "ppo":
            raise UsageError(f"only ppo can imitate, not {self.agent}")

    def __reduce__(self) -> tuple[Any, ...]:
        return merge, (vars(self),)  # Its class is made at run time, so pickle cannot name it.


@functools.cache
def config_class(agent: str) -> type[RunConfig]:
    """`RunConfig` joined with the config of `agent`."""
    bases = (_AGENTS[choose(str(agent), _AGENTS, "agent")].config, RunConfig)
    return dataclasses.make_dataclass("RunConfig", [], bases=bases, frozen=True, kw_only=True)


def preset_names() -> list[str]:
    return sorted(path.stem for path in _PRESETS.glob("*.yaml"))


def preset_path(name: str) -> Path:
    return _PRESETS / f"{choose(name, preset_names(), 'preset')}.yaml"


def preset_settings(name: str, size: str = "default") -> dict[str, Any]:
    """A preset's settings. Its file in `large` holds those that differ on one accelerator."""
    path = preset_path(name)
    settings = yaml_io.read_mapping(path)
    if choose(size, SIZES, "size") == "large":
        settings |= yaml_io.read_mapping(_PRESETS / "large" / path.name)
    return settings


def merge(base: dict[Any, Any], *overrides: dict[Any, Any]) -> RunConfig:
    """The config of `base`, which names the agent, with each of `overrides` on top in turn.

    Arguments merge key by key, but are dropped with the environment or network they came with,
    except those that our lander or car shares with its original.
    """
    agent = choose(str(base.get("agent")), _AGENTS, "agent")
    cls = config_class(agent)
    names = [field.name for field in dataclasses.fields(cls)]
    merged: dict[str, Any] = {}
    came_with: dict[str, Any] = {}
    for layer in (base, *overrides):
        layer = canonical_keys(layer, names)
        if str(layer.pop("agent", agent)).lower() != agent:
            raise UsageError(f"agent must be {agent} with this preset")
        for owner in ("env", "network"):
            key = f"{owner}_args"
            if owner in layer and came_with.get(owner) not in (None, layer[owner]):
                old = merged.pop(key, None)
                if owner == "env" and isinstance(old, dict):
                    merged[key] = ported_arguments(str(came_with[owner]), str(layer[owner]), old)
                    came_with[owner] = layer[owner]
            if key in layer:
                came_with[owner] = layer.get(owner)
                if isinstance(layer[key], dict) and isinstance(merged.get(key), dict):
                    layer[key] = merged[key] | layer[key]
        merged |= layer
    return cls(agent=agent, **merged)


def read(path: Path) -> RunConfig:
    return merge(yaml_io.read_mapping(path))


def make_agent(
    config: RunConfig, env: Env, axis_name: str | None = None, expert: Policy | None = None
) -> Agent:
    """Builds the agent, importing the user's network if the config names one."""
    network = None
    if config.network is not None:
        factory = import_factory(config.network)
        check_arguments(factory, config.network_args, config.network)
        if (network := factory(**config.network_args)) is None:
            raise UsageError(f"{config.network} returned nothing; it must return a Flax module")
    more = {} if expert is None else {"expert": expert}
    return _AGENTS[config.agent].factory(env, config, network, axis_name, **more)


def traceable(config: RunConfig, names: list[str]) -> tuple[str, ...]:
    """Those of the named settings that a compiled program can take as arguments."""
    cls = _AGENTS[config.agent].config
    floats = {field.name for field in dataclasses.fields(cls) if field.type is float}
    off = {name for name in cls.OFF_AT_ZERO if getattr(config, name) == 0}
    return tuple(name for name in names if name in floats - off)


def canonical_key(key: Any, names: list[str], kind: str = "config key") -> str:
    """Accepts `Learning-Rate` for `learning_rate`."""
    if str(key).lower() == "size" and "total_steps" in names:
        raise UsageError("size is not a setting; give it on the command line, as --size")
    return choose(str(key).strip().replace("-", "_").replace(" ", "_"), names, kind)


def canonical_keys(
    layer: dict[Any, Any], names: list[str], kind: str = "config key"
) -> dict[str, Any]:
    """`layer` with each key as `names` spells it."""
    canonical = {}
    for key, value in layer.items():
        if (name := canonical_key(key, names, kind)) in canonical:
            raise UsageError(f"{name} is given twice")
        canonical[name] = value
    return canonical
