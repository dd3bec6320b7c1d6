"""Opening a run: its config, policy, state and metrics."""

import dataclasses
import functools
import logging
import os
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jaxtyping import PyTree

from jaxrl.core.agent import Agent, State
from jaxrl.core.policy import Policy
from jaxrl.runs.report.logs import Row, read_rows
from jaxrl.runs.store import arrays, pretrained
from jaxrl.runs.store.best import best_checkpoints
from jaxrl.runs.store.checkpoints import Checkpoint, Checkpoints
from jaxrl.runs.store.config import RunConfig, make_agent
from jaxrl.runs.store.folder import RunFolder
from jaxrl_envs import Env, UsageError, make_env

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, repr=False)
class Run:
    """A run at one checkpoint. With several seeds, `policy` and `state` lead with a seed axis."""

    config: RunConfig
    """Every field of `config.yaml`. It is also a valid config for the agent."""
    policy: Policy
    metrics: list[Row]
    """The rows of `metrics.jsonl`."""
    steps: int
    """Environment steps trained."""
    env: Env
    agent: Agent
    """For one device. Its `step` continues `state`, if the environment is on the device."""
    _make_state: Callable[[], State | None]

    @functools.cached_property
    def state(self) -> State | None:
        """None for a best checkpoint or a shipped policy, which hold only the policy."""
        return self._make_state()

    def __repr__(self) -> str:
        return f"Run({self.config.agent} on {self.config.env}, {self.steps:,} steps)"


def load(path: str | os.PathLike[str], checkpoint: str | int = "latest") -> Run:
    """Opens the run folder `path` at `checkpoint`: `"latest"`, `"best"` or a step.

    `path` may also be one checkpoint in a run, such as `runs/first/checkpoints/best`,
    or a policy in the package, such as `pretrained/h1`.
    If the run's config names a user's environment or network, this imports that module.
    """
    return open_run(path, checkpoint, whole=True)


def open_run(
    path: str | os.PathLike[str],
    which: str | int = "latest",
    whole: bool = False,
    env_args: dict[str, Any] | None = None,
    changes: dict[str, Any] | None = None,
) -> Run:
    """Like `load` if `whole`. Otherwise there are no metrics or state, and the agent only acts."""
    folder, which = locate(path, str(which).lower())
    config = dataclasses.replace(folder.read_config(), **changes or {})
    checkpoint = _find(folder, which, ["policy", "state"] if whole else ["policy"])
    env = make_env(config.env, **config.env_args | (env_args or {}))
    folder.check_spaces(env)
    # A policy opens even on a machine that has no room for its replay.
    agent = actor = make_agent(config.for_acting(), env)  # pyright: ignore[reportAttributeAccessIssue]
    if whole:
        agent = make_agent(config, env, expert=_expert_if_found(config))

    def template(agent: Agent) -> State:
        one = jax.eval_shape(lambda: agent.init(jax.random.key(0), 1))
        seeds = (config.seeds,) if config.seeds > 1 else ()
        return jax.tree.map(lambda x: x.update(shape=(*seeds, *x.shape)), one)

    def make_state() -> State | None:
        if "state" not in checkpoint.parts:
            return None
        return jax.device_put(restore_state(folder, checkpoint, template(agent)))

    policy = jax.device_put(restore(folder, checkpoint, "policy", agent.policy(template(actor))))
    metrics = read_rows(folder.metrics) if whole else []
    return Run(config, policy, metrics, checkpoint.step, env, agent, make_state)


def open_expert(config: RunConfig) -> Policy | None:
    """The policy that `imitate` names."""
    if config.imitate is None:
        return None
    try:
        if (run := open_run(config.imitate)).config.seeds > 1:
            raise UsageError(f"it has {run.config.seeds} seeds")
    except UsageError as error:
        raise UsageError(f"cannot imitate {config.imitate}: {error}") from None
    return run.policy


def _expert_if_found(config: RunConfig) -> Policy | None:
    try:
        return open_expert(config)
    except UsageError as error:
        _log.warning("%s; this run's agent will go on without it", error)
        return None


def locate(path: str | os.PathLike[str], which: str = "latest") -> tuple[RunFolder, str]:
    """The run and the checkpoint, of a `path` that may lead into the run's checkpoints."""
    folder = pretrained.find(path) or RunFolder(path)
    if not folder.holds_run():
        inner = folder.path.resolve()
        for run in map(RunFolder, inner.parents):
            if run.holds_run() and inner.is_relative_to(run.checkpoints):
                named = next(iter(inner.relative_to(run.checkpoints).parts), which)
                if which not in ("latest", named):
                    raise UsageError(f"{folder.path} is checkpoint {named}, not {which}")
                return run, named
    return folder, which


def restore(folder: RunFolder, checkpoint: Checkpoint, part: str, template: PyTree) -> PyTree:
    """One part of a checkpoint, in the structure of `template`."""
    try:
        return arrays.unflatten(template, checkpoint.parts[part])
    except UsageError as error:
        raise UsageError(
            f"the checkpoints of {folder.path} no longer fit its config, environment or network: "
            f"{error}"
        ) from None


def restore_state(folder: RunFolder, checkpoint: Checkpoint, template: State) -> State:
    """The training state. A replay that was left out of the checkpoint comes back empty."""
    if any(name.startswith("replay.") for name in checkpoint.parts["state"]):
        return restore(folder, checkpoint, "state", template)
    state: State = restore(folder, checkpoint, "state", template._replace(replay=None))
    return state._replace(
        replay=jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), template.replay)
    )


def _find(folder: RunFolder, which: str, parts: list[str]) -> Checkpoint:
    if shipped := pretrained.read(folder, which):
        return shipped
    store = Checkpoints(folder.checkpoints)
    if which == "latest":
        if (checkpoint := store.newest(*parts)) is None:
            raise UsageError(f"{folder.path} has no checkpoint yet")
        return checkpoint
    if which == "best":
        if (checkpoint := best_checkpoints(folder).newest("policy")) is None:
            raise UsageError(f"{folder.path} has no best checkpoint: no evaluation has been saved")
        return checkpoint
    saved = [str(step) for step in store.steps()]
    if which not in saved:
        choices = ", ".join(["latest", "best", *saved[-20:]])
        raise UsageError(f"{folder.path} has no checkpoint {which!r}; choose from {choices}")
    return store.read(int(which), *parts)
