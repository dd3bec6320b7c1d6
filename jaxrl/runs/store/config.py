"""A run's config: its own settings and its agent's in one flat record, built from layers."""

import copy
import dataclasses
import functools
from pathlib import Path
from typing import Any, ClassVar

import jaxrl_envs
from jaxrl.core.agent import Agent
from jaxrl.core.config import Config, unless
from jaxrl.core.evaluation import MAX_EPISODES
from jaxrl.core.policy import Policy
from jaxrl.runs.store import factories, yaml_io
from jaxrl.runs.store.factories import Factory
from jaxrl_envs import Env, UsageError
from jaxrl_envs.adapters.gymnasium import GymnasiumEnv
from jaxrl_envs.registry import MAX_WORKERS, ported_arguments
from jaxrl_envs.support.errors import choose
from jaxrl_envs.support.settings import Settings, default_of, readable_fields, setting
from jaxrl_envs.support.settings import read as read_value

_PRESETS = Path(__file__).parents[2] / "presets"
_MAX_STEPS = 10**18

SIZES = ("default", "large")

_FLAGS = ("preset", "size", "config", "out", "resume", "trust", "grid", "help", "distributed")
_FLAGS += ("coordinator_address", "num_processes", "process_id", "sample", "baselines")
"""Of `train` and `sweep`. No agent's setting can have such a name."""

_GIVEN = "_given"
"""Holds the settings as they were given, if the agent's `__post_init__` changed or added any."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class RunConfig(Settings):
    """What to train and for how long. One from `merge` is also its agent's config."""

    agent: str = setting("ppo", "the algorithm, which the preset fixes, or my_module:factory")
    env: str = setting("CartPole-v1", "an environment id, or my_module:factory")
    env_args: dict[str, Any] = setting({}, "the environment's keyword arguments")  # noqa: RUF009
    network: str | None = setting(None, "my_module:factory, a Linen or NNX network")
    network_args: dict[str, Any] = setting({}, "that factory's keyword arguments")  # noqa: RUF009
    init_from: str | None = setting(None, "a run, or a checkpoint in one, to take weights from")
    imitate: str | None = setting(None, "a run whose actions to be drawn towards")
    total_steps: int = setting(500_000, "environment steps for each seed", low=1, high=_MAX_STEPS)
    seed: int = setting(0, "the first seed", low=0, high=2**31 - 1)
    seeds: int = setting(1, "how many consecutive seeds to train", low=1, high=512)
    devices: int = setting(1, "devices that share the environments", low=1)
    workers: int = setting(
        0, "processes that step Gymnasium environments; 0 is this one", low=0, high=MAX_WORKERS
    )
    worker_timeout: float = setting(60.0, "seconds after which a worker counts as hung", above=0)
    late_masks: bool = setting(True, "use an action_mask that step gives and reset does not")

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

    _factory: ClassVar[Factory | None] = None

    def __post_init__(self) -> None:
        Settings.__post_init__(self)  # The agent's own runs in `agent_config`, on its own class.
        if self.network_args and self.network is None:
            raise UsageError("network_args needs a network")
        if self._factory is None:
            return
        needs = {"network": self.network, "expert": self.imitate, "axis_name": self.devices > 1}
        for argument in filter(needs.get, needs):
            self._factory.check_takes(argument)
        if (own := agent_config(self)) is None:
            return
        given = settings_of(self)
        names = {*getattr(own, "__dict__", ()), *(x.name for x in dataclasses.fields(own))}
        for name in names - readable_fields(RunConfig).keys():
            value = getattr(own, name, None)
            if name not in given or not (value is given[name] or _equal(value, given[name])):
                object.__setattr__(self, name, value)
                object.__setattr__(self, _GIVEN, given)

    def __reduce__(self) -> tuple[Any, ...]:
        return merge, (settings_of(self),)  # Its class is made at run time, so has no name to use.


def settings_of(config: RunConfig) -> dict[str, Any]:
    """What `config.yaml` holds. `merge` makes the same config from it."""
    given = vars(config).get(_GIVEN)
    return dict(given or {name: getattr(config, name) for name in readable_fields(type(config))})


def replace(config: RunConfig, **changes: Any) -> RunConfig:
    """`dataclasses.replace`, but what the agent's `__post_init__` derives is derived afresh."""
    return type(config)(**settings_of(config) | changes)


def agent_config(config: RunConfig) -> Any:
    """The agent's settings as an instance of its own class, or None if it has no config."""
    if (factory := config._factory) is None or factory.config_class is None:
        return None
    run = readable_fields(RunConfig)
    own = {
        name: copy.copy(x) if isinstance(x, list | dict) else x
        for name, x in settings_of(config).items()
        if name not in run
    }
    if factory.default_config is not None:
        return dataclasses.replace(factory.default_config, **own)
    return factory.config_class(**own)


def config_class(agent: str) -> type[RunConfig]:
    """`RunConfig` joined with the config of `agent`, which is imported if it is a user's."""
    return _joined(Factory.named(agent))


@functools.cache
def _joined(factory: Factory) -> type[RunConfig]:
    own = factory.config_class
    fields = [] if own is None else _agent_fields(factory)
    flat = dataclasses.make_dataclass(
        "RunConfig", fields, bases=(RunConfig,), frozen=True, kw_only=True
    )
    # The agent's class gives its methods, but stays out of `dataclass`, which wants it frozen.
    return type("RunConfig", (flat, own) if own else (flat,), {"_factory": factory})


def _agent_fields(factory: Factory) -> list[tuple[str, Any, Any]]:
    """Those that are settings, for `make_dataclass`. The others keep their defaults."""
    cls, found = factory.config_class, []
    for field in dataclasses.fields(cls):
        name, default = field.name, getattr(factory.default_config, field.name, default_of(field))
        if name in (*readable_fields(RunConfig), *_FLAGS):
            raise UsageError(
                f"{cls.__name__}.{name} clashes with the run's own --{name.replace('_', '-')}; "
                "rename or remove it"
            )
        if name in readable_fields(cls):
            kind = readable_fields(cls)[name][1]
            fresh = isinstance(default, list | dict)
            how: Any = {"default_factory": default.copy} if fresh else {"default": default}
            hashed = not any(word in str(kind) for word in ("list[", "dict["))
            found.append(
                (name, kind, dataclasses.field(**how, hash=hashed, metadata=field.metadata))
            )
        elif field.init and default is dataclasses.MISSING:
            raise UsageError(
                f"{cls.__name__}.{name} needs a default, since its type cannot be a flag: those "
                "are numbers, strings, booleans, Literals, and tuples, lists and dicts of them"
            )
    return found


def preset_names() -> list[str]:
    return sorted(path.stem for path in _PRESETS.glob("*.yaml"))


def preset_path(name: str) -> Path:
    return _PRESETS / f"{choose(name, preset_names(), 'preset')}.yaml"


def is_preset(name: Any) -> bool:
    """As opposed to an agent's factory, or `my_module:factory`."""
    return not callable(name) and ":" not in str(name)


def preset_settings(name: Any, size: str = "default") -> dict[str, Any]:
    """A preset's settings. Its file in `large` holds those that differ on one accelerator."""
    large = choose(str(size), SIZES, "size") == "large"
    if is_preset(name):
        path = preset_path(str(name))
        settings = yaml_io.read_mapping(path)
        return settings | (yaml_io.read_mapping(_PRESETS / "large" / path.name) if large else {})
    agent = factories.canonical_name(name)
    if large:
        raise UsageError(
            f"only presets have a large size; give the settings of {agent} as flags or in --config"
        )
    return {"agent": agent}


def defaults(preset: dict[str, Any]) -> dict[str, Any]:
    """Each setting's value under a preset; `dataclasses.MISSING` for one that must be given."""
    return {
        name: read_value(preset[name], kind, field) if name in preset else default_of(field)
        for name, (field, kind) in readable_fields(config_class(preset["agent"])).items()
    }


def merge(base: dict[Any, Any], *overrides: dict[Any, Any]) -> RunConfig:
    """The config of `base`, which names the agent, with each of `overrides` on top in turn.

    Arguments merge key by key, but are dropped with the environment or network they came with,
    except those that one of our worlds shares with its original.
    """
    agent = factories.canonical_name(base.get("agent"))
    cls = config_class(agent)
    names = list(readable_fields(cls))
    merged: dict[str, Any] = {}
    came_with: dict[str, Any] = {}
    for layer in (base, *overrides):
        _check_settable(cls, layer)
        layer = canonical_keys(layer, names)
        if not _is_same_agent(layer.pop("agent", agent), agent):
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
    for field in dataclasses.fields(cls):
        if field.name not in merged and default_of(field) is dataclasses.MISSING:
            flag = field.name.replace("_", "-")
            raise UsageError(f"{field.name} has no default in {agent}; give it, as --{flag}")
    return cls(agent=agent, **merged)


def outline(settings: dict[Any, Any]) -> RunConfig:
    """`merge(settings)`, but with no import: a user's agent is left without its own settings."""
    agent = factories.canonical_name(settings.get("agent"))
    if ":" not in agent:
        return merge(settings)
    return RunConfig(**{k: x for k, x in settings.items() if k in readable_fields(RunConfig)})


def read(path: Path) -> RunConfig:
    return merge(yaml_io.read_mapping(path))


def make_env(config: RunConfig) -> Env:
    """The config's environment, with its workers."""
    env = jaxrl_envs.make_env(config.env, **config.env_args)
    if not config.late_masks and isinstance(env, GymnasiumEnv):
        env = env.without_late_mask()
    if config.workers:
        env = jaxrl_envs.with_workers(env, config.workers, config.worker_timeout)
    return env


def unused(config: RunConfig, env: Env, preset: dict[str, Any]) -> dict[str, str]:
    """The settings that differ from those of `preset` to no effect, each with the reason."""
    own = config.unused(env, bool(config.network)) if isinstance(config, Config) else {}
    reasons = (
        own
        | unless(config.imitate, "imitation_coef", "there is no run to imitate")
        | unless(config.workers, "worker_timeout", "there are no workers")
        | unless(config.eval_episodes, "eval_every eval_max_steps", "eval_episodes is 0")
    )
    given, usual = settings_of(config), defaults({"agent": config.agent} | preset)
    return {name: why for name, why in reasons.items() if given.get(name) != usual.get(name)}


def make_network(config: RunConfig) -> Any:
    """The user's network, if the config names one."""
    return config.network and factories.make_network(config.network, config.network_args)


def make_agent(
    config: RunConfig, env: Env, axis_name: str | None = None, expert: Policy | None = None
) -> Agent:
    """Builds the agent, importing the user's network if the config names one."""
    factory = config._factory or Factory.named(config.agent)
    parts = {"network": make_network(config), "axis_name": axis_name, "expert": expert}
    return factory(env, agent_config(config), **parts)


def traceable(config: RunConfig, names: list[str]) -> tuple[str, ...]:
    """Those of the named settings that a compiled program can take as arguments."""
    fields = readable_fields(type(config))
    floats = {name for name, (_, kind) in fields.items() if kind is float}
    optional = config.OFF_AT_ZERO if isinstance(config, Config) else ()
    off = {name for name in optional if getattr(config, name) == 0}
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


def _check_settable(cls: type[RunConfig], layer: dict[Any, Any]) -> None:
    own = cls._factory and cls._factory.config_class
    for field in dataclasses.fields(own) if own else ():
        if field.name in layer and field.name not in readable_fields(cls):
            raise UsageError(
                f"{field.name} is not a setting, since config.yaml cannot hold it; "
                "change it in its class"
            )


def _is_same_agent(given: Any, agent: str) -> bool:
    return given == agent or (":" not in agent and str(given).lower() == agent)


def _equal(a: Any, b: Any) -> bool:
    """Of plain data only, so that a tracer is never compared."""
    return type(a) is type(b) and isinstance(a, int | float | str | tuple | list | dict) and a == b
