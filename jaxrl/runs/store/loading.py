"""Opening a run: its config, policy, state and metrics."""

import contextvars
import dataclasses
import functools
import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import PyTree

from jaxrl.core.agent import Agent, State
from jaxrl.core.config import Config
from jaxrl.core.policy import Policy
from jaxrl.runs.store import arrays, pretrained
from jaxrl.runs.store import config as configs
from jaxrl.runs.store.best import best_checkpoints
from jaxrl.runs.store.checkpoints import Checkpoint, Checkpoints
from jaxrl.runs.store.config import RunConfig, make_agent
from jaxrl.runs.store.folder import RunFolder
from jaxrl.runs.store.metrics import Row, read_rows
from jaxrl.runs.store.sweep import Sweep
from jaxrl.runs.store.trust import trusting
from jaxrl_envs import Env, UsageError
from jaxrl_envs.registry import shared_arguments

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, repr=False)
class Run:
    """A run at one checkpoint, as `load` and `run` return it.

    With several seeds, the arrays of `policy` and `state` lead with an axis of seeds.

    Attributes:
        config: every setting of `config.yaml`. It is also a valid config for the agent.
        policy: what acts, with its weights and normalisers.
        metrics: the rows of `metrics.jsonl`, as dicts.
        steps: environment steps trained, by each seed.
        env: the environment.
        path: the run's folder.

    Example:
        >>> run = jaxrl.load("pretrained/world-model")
        >>> run.config.agent, run.config.env, run.state
        ('world-model', 'lander', None)
    """

    config: RunConfig
    policy: Policy
    metrics: list[Row]
    steps: int
    env: Env
    path: Path
    _make_agent: Callable[[], Agent]
    _make_state: Callable[[], State | None]

    @functools.cached_property
    def agent(self) -> Agent:
        """For one device. Its `step` continues `state`, if the environment is on the device.

        Reading it opens the run that `imitate` names.
        """
        return self._make_agent()

    @functools.cached_property
    def state(self) -> State | None:
        """None for a best checkpoint or a shipped policy, which hold only the policy."""
        return self._make_state()

    def __repr__(self) -> str:
        return f"Run({self.config.agent} on {self.config.env}, {self.steps:,} steps)"


def load(
    path: str | os.PathLike[str], checkpoint: str | int = "latest", *, trust: bool = False
) -> Any:
    """Opens a run.

    Its config may name code. Your own is imported, after a line on stderr that names the file.
    Code in the run's folder is refused, and so is any function of Python or of a library that is
    not made to build an environment or a network.

    Args:
        path: a run folder; one checkpoint in it, such as `runs/first/checkpoints/best`; or a
            policy in the package, such as `pretrained/h1`; or a sweep's folder.
        checkpoint: `"latest"`, `"best"` or a step.
        trust: import and call whatever the config names, with no notice.

    Returns:
        A `Run`, with the `config`, `policy`, `state`, `metrics`, `steps`, `env` and `agent`.
        For a sweep's folder, a `Sweep` of them.

    Example:
        >>> policy = jaxrl.load("pretrained/world-model").policy
        >>> action, memory = policy.act(np.zeros((3, 8)), policy.initial_memory(3))
        >>> action.shape
        (3,)
    """
    with trusting(trust):
        if not (folder := locate(path)[0]).holds_run() and folder.runs_inside():
            return Sweep(folder, functools.partial(load, checkpoint=checkpoint, trust=trust))
        return open_run(path, checkpoint, whole=True)


def open_run(
    path: str | os.PathLike[str],
    which: str | int = "latest",
    whole: bool = False,
    env: str | Env | None = None,
    env_args: dict[str, Any] | None = None,
    changes: dict[str, Any] | None = None,
    workers: int = 0,
) -> Run:
    """Like `load` if `whole`. Otherwise there are no metrics or state.

    The caller's own `env` or `env_args` take the place of the run's. Of the `changes` to its
    config, those apply that its agent has settings for.
    """
    folder, which = locate(path, str(which).lower())
    with folder.opened(typed=[env, env_args]):
        config = folder.read_config()
        if changes := {
            k: x for k, x in (changes or {}).items() if k in configs.settings_of(config)
        }:
            config = configs.replace(config, **changes)
        checkpoint = find_checkpoint(folder, which, ["policy", "state"] if whole else ["policy"])
        alone = configs.replace(config, workers=0)
        if not isinstance(world := env, Env):
            kept = shared_arguments(config.env, world or config.env, config.env_args)
            place = {"env": world or config.env, "env_args": kept | (env_args or {})}
            world = configs.make_env(configs.replace(config, workers=workers, **place))
        folder.check_spaces(world)
        try:
            opened = _Opened(folder, config, checkpoint, world)
        except (UsageError, AttributeError):
            if env is None and not env_args:
                raise
            configs.make_network(config)  # A fault in that is no reason to go on.
            # The agent needs more of its own environment than the spaces, such as a mirror.
            opened = _Opened(folder, config, checkpoint, configs.make_env(alone))
        context = contextvars.copy_context()  # What is built later is under the same rule.
    agent = functools.partial(context.copy().run, opened.trainee)
    state = functools.partial(context.copy().run, opened.state)
    metrics = read_rows(folder.metrics) if whole else []
    return Run(config, opened.policy, metrics, checkpoint.step, world, folder.path, agent, state)


def open_expert(config: RunConfig, env: Env) -> Policy | None:
    """The policy that `imitate` names, to act in `env`."""
    if config.imitate is None:
        return None
    try:
        if (seeds := locate(config.imitate)[0].read_outline().seeds) > 1:
            raise UsageError(f"it has {seeds} seeds")
        return open_run(config.imitate, env=env).policy
    except UsageError as error:
        raise UsageError(f"cannot imitate {config.imitate}: {error}") from None


class _Opened:
    """A checkpoint's policy, and what is built only when it is asked for."""

    def __init__(
        self, folder: RunFolder, config: RunConfig, checkpoint: Checkpoint, env: Env
    ) -> None:
        self.folder, self.config, self.checkpoint, self.env = folder, config, checkpoint, env
        # A policy opens even on a machine that has no room for its replay.
        acting: Any = config.for_acting() if isinstance(config, Config) else config
        actor = self.agent if acting is config else make_agent(acting, env)
        template = jax.eval_shape(actor.policy, self._template(actor))
        self.policy: Policy = jax.device_put(
            restore(folder, checkpoint, "policy", self._for_all_seeds(template))
        )

    @functools.cached_property
    def agent(self) -> Agent:
        return make_agent(self.config, self.env)

    def trainee(self) -> Agent:
        """The agent with its expert, if it has one that can still be opened."""
        try:
            expert = open_expert(self.config, self.env)
        except UsageError as error:
            _log.warning("%s; this run's agent will go on without it", error)
            expert = None
        return self.agent if expert is None else make_agent(self.config, self.env, expert=expert)

    def state(self) -> State | None:
        if "state" not in self.checkpoint.parts:
            return None
        template = self._for_all_seeds(self._template(self.agent))
        return jax.device_put(restore_state(self.folder, self.checkpoint, template, self._replay))

    def _replay(self) -> PyTree:
        config = self.config

        @jax.jit
        def replay(seed: int) -> PyTree:
            return self.agent.init(jax.random.key(seed), config.total_steps).replay

        each = [replay(config.seed + member) for member in range(config.seeds)]
        return jax.tree.map(lambda *x: jnp.stack(x), *each) if config.seeds > 1 else each[0]

    def _template(self, agent: Agent) -> State:
        return jax.eval_shape(lambda: agent.init(jax.random.key(0), self.config.total_steps))

    def _for_all_seeds(self, template: PyTree) -> PyTree:
        seeds = (self.config.seeds,) if self.config.seeds > 1 else ()
        return jax.tree.map(lambda x: x.update(shape=(*seeds, *x.shape)), template)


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


def restore_state(
    folder: RunFolder, checkpoint: Checkpoint, template: State, new_replay: Callable[[], PyTree]
) -> State:
    """The training state. A replay that was left out of the checkpoint is made anew."""
    saved = any(name.partition(".")[0] == "replay" for name in checkpoint.parts["state"])
    if saved or template.replay is None:
        return restore(folder, checkpoint, "state", template)
    state: State = restore(folder, checkpoint, "state", template._replace(replay=None))
    return state._replace(replay=new_replay())


def find_checkpoint(folder: RunFolder, which: str, parts: list[str]) -> Checkpoint:
    """The named `parts` of the checkpoint `which`: latest, best or a step."""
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
