"""Runs from Python. The command line trains through the same code."""

import functools
import inspect
import os
import signal
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxrl.core.agent import Agent, State
from jaxrl.runs.execute import lifecycle
from jaxrl.runs.execute.observer import Observer
from jaxrl.runs.execute.program import Program
from jaxrl.runs.store import arrays, loading, yaml_io
from jaxrl.runs.store import config as configs
from jaxrl.runs.store.config import RunConfig
from jaxrl.runs.store.folder import RunFolder, dated
from jaxrl.runs.store.loading import Run
from jaxrl.runs.store.trust import trusting
from jaxrl_envs import UsageError
from jaxrl_envs.support.imports import reference_to


def preset(name: str | Callable[..., Agent], /, size: str = "default", **settings: Any) -> Any:
    """The config that `jaxrl train NAME` would use, with `settings` in place of flags.

    Args:
        name: a preset such as `"ppo"`, or an agent's factory: `"my_module:my_agent"`, or the
            function itself.
        size: `"default"`, or `"large"` for a preset's settings that fill one accelerator.
        **settings: any of the run's or the agent's. `env` and `network` may be functions or
            classes, which the config holds by name. Their arguments must be plain data.

    Returns:
        A frozen dataclass for `build`, `run` and `save`. It is also the agent's own config.

    Example:
        >>> config = jaxrl.preset("ppo", env="Acrobot-v1", learning_rate=3e-4)
        >>> config.agent, config.env, config.learning_rate
        ('ppo', 'Acrobot-v1', 0.0003)
        >>> isinstance(config, jaxrl.PPOConfig)
        True
    """
    for key in settings.keys() & {"env", "network"}:
        settings[key] = _by_name(settings[key])
    for key in settings.keys() & {"init_from", "imitate"}:
        settings[key] = settings[key] and os.fspath(settings[key])
    return configs.merge(configs.preset_settings(name, size), settings)


def build(config: RunConfig, *, trust: bool = False) -> Agent:
    """The agent that `run` would train, for one seed on one device.

    Args:
        config: from `preset`, or a run's. Its `init_from` plays no part: see `Agent.with_policy`.
        trust: as for `load`, of the run that `imitate` names.

    Returns:
        The agent, bound to the config's environment, for `jaxrl.train` or a loop of your own.

    Example:
        >>> agent = jaxrl.build(jaxrl.preset("ppo", num_envs=4, num_steps=8))
        >>> agent.steps_per_iteration
        32
    """
    _check_config(config)
    env = configs.make_env(config)
    with trusting(trust):
        return configs.make_agent(config, env, expert=loading.open_expert(config, env))


def run(
    config: RunConfig,
    out: str | os.PathLike[str] | None = None,
    callback: Callable[[dict[str, Any]], Any] | None = None,
    *,
    resume: bool = False,
    trust: bool = False,
) -> Run:
    """Trains into a run folder, as `jaxrl train` does. Any thread may call it, and several at once.

    However it ends early, the run is saved and can be resumed. What the callback raised is then
    raised again, and so is Ctrl-C, as `KeyboardInterrupt`.

    Args:
        config: from `preset`, or a run's.
        out: the folder; by default a new one under `runs/`.
        callback: gets each row of `metrics.jsonl` as a dict, so one for each seed at each logged
            step. Returning `True` ends the run there.
        resume: continue the run in `out`, if there is one, as `--resume` does.
        trust: as for `load`, of the run that `imitate` names.

    Returns:
        What `load` gives for the folder.

    Example:
        >>> config = jaxrl.preset("ppo", num_envs=4, num_steps=8, total_steps=320, eval_episodes=0)
        >>> def far_enough(row):
        ...     return row["step"] >= 64
        >>> run = jaxrl.run(config, "runs/a", far_enough)  # doctest: +ELLIPSIS
        training ppo on CartPole-v1 in runs/a...
        >>> run.steps, [row["step"] for row in run.metrics]
        (64, [32, 64])
    """
    config = _storable(config)
    if resume and out is None:
        raise UsageError("resume needs out, to know which run it is")
    if callback is not None and not callable(callback):
        raise UsageError(f"callback must be a function of one row, not {type(callback).__name__}")
    out, label = None if out is None else os.fspath(out), dated(f"{config.agent}-{config.env}")
    usual = configs.preset_settings(config.agent) if config.agent in configs.preset_names() else {}
    try:
        with trusting(trust):
            observer = Observer(callback)
            folder = lifecycle.start(config, out, label, resume, observer=observer, preset=usual)
    except lifecycle.Stopped as stopped:
        if stopped.signal != signal.SIGINT:
            signal.raise_signal(stopped.signal)  # To whatever handled it before.
        raise KeyboardInterrupt(str(stopped)) from None
    return loading.load(folder.path, trust=True)  # It holds the caller's own config.


def save(
    path: str | os.PathLike[str], config: RunConfig, state: State, *, trust: bool = False
) -> None:
    """Writes a state that was trained by hand as a run, which every command and `load` can open.

    Args:
        path: a folder that is empty or does not exist.
        config: the one that the agent was built from. The run's `seeds` is read from the state,
            and its `total_steps` is raised to the steps trained, if those are more.
        state: of `build(config)`. Under `vmap` over seeds, its arrays lead with their axis.
        trust: as for `load`, of the run that `imitate` names.

    Example:
        >>> config = jaxrl.preset("ppo", num_envs=4, num_steps=8)
        >>> state = jaxrl.build(config).init(jax.random.key(0), config.total_steps)
        >>> jaxrl.save("runs/b", config, state)
        >>> jaxrl.load("runs/b")
        Run(ppo on CartPole-v1, 0 steps)
    """
    config, folder = _storable(config), RunFolder(path)
    if folder.holds_run():
        raise UsageError(f"{folder.path} already holds a run; choose another path")
    folder.check_is_free()
    if not isinstance(state, State):
        raise UsageError(f"state must be an agent's State, not {type(state).__name__}")
    iterations = np.asarray(state.clock.iteration)
    if iterations.ndim > 1 or np.ptp(iterations):
        raise UsageError(
            "the state may lead with one axis, of seeds that have trained equally long"
        )
    if config.seeds not in (1, iterations.size):
        raise UsageError(f"the config has {config.seeds} seeds and the state has {iterations.size}")
    if iterations.shape == (1,):
        state = jax.tree.map(lambda x: x[0], state)
    with trusting(trust):
        program = Program(configs.replace(config, seeds=iterations.size))
        if iterations.max() > program.horizon:
            steps = int(iterations.max()) * program.agent.steps_per_iteration
            program = Program(configs.replace(program.config, total_steps=steps))
    try:
        state = arrays.unflatten(program.template, arrays.flatten(state, copy=False))
    except UsageError as error:
        raise UsageError(f"the state does not fit the config: {error}") from None
    lifecycle.adopt(folder, program, state)


def _by_name(value: Any) -> Any:
    """A function or a class as `module:name`. A network is callable too, but is no factory."""
    is_factory = inspect.isroutine(value) or isinstance(value, type | functools.partial)
    return reference_to(value) if is_factory else value


def _check_config(config: Any) -> None:
    if not isinstance(config, RunConfig):
        raise UsageError(
            f"config must come from jaxrl.preset or from a run, not be a {type(config).__name__}"
        )


def _storable(config: RunConfig) -> RunConfig:
    """`config` as it will be read back from its file, where a tuple of arguments is a list."""
    _check_config(config)
    arguments = {name: getattr(config, name) for name in ("env_args", "network_args")}
    return configs.replace(config, **yaml_io.parse(yaml_io.dump(arguments), "the config"))
