"""Starting, resuming and extending a run."""

import contextlib
import dataclasses
import logging
import shlex
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jax

from jaxrl.core.agent import State
from jaxrl.core.policy import Policy
from jaxrl.runs import hosts
from jaxrl.runs.execute.journal import Journal
from jaxrl.runs.execute.loop import Loop
from jaxrl.runs.execute.program import Program
from jaxrl.runs.execute.signals import StopRequest
from jaxrl.runs.execute.training_run import TrainingRun
from jaxrl.runs.execute.warm_start import initial_policy
from jaxrl.runs.report import plots
from jaxrl.runs.report.logs import read_rows
from jaxrl.runs.report.progress import say
from jaxrl.runs.store import pretrained
from jaxrl.runs.store.checkpoints import Checkpoint, Checkpoints
from jaxrl.runs.store.config import RunConfig
from jaxrl.runs.store.folder import RunFolder
from jaxrl.runs.store.loading import restore_state
from jaxrl_envs import UsageError

_log = logging.getLogger(__name__)

_MAY_CHANGE = (
    "total_steps",
    "devices",
    "compute_dtype",
    "log_every",
    "eval_every",
    "eval_max_steps",
    "checkpoint_seconds",
    "keep_every",
    "save_replay",
)
_MANY_SIMULATORS = 1024
"""As `--size large` asks for, with an environment on the device in mind."""


class Stopped(Exception):
    """A signal ended the run early, and it was saved."""

    def __init__(self, message: str, signal: int) -> None:
        super().__init__(message)
        self.signal = signal


def start(
    config: RunConfig,
    out: str | None,
    label: str,
    resume_existing: bool = False,
    parent: Path = Path("runs"),
    prepare: Callable[[RunFolder], None] = lambda folder: None,
) -> RunFolder:
    """Trains into `out`, or a new folder in `parent`. Writes nothing unless the config can run.

    A new run's folder is handed to `prepare` first.
    """
    config, folder = on_all_hosts(config), None if out is None else RunFolder(out)
    hosts.check_same(vars(config) | {"--out": out, "--resume": resume_existing})
    if folder is not None and resume_existing and hosts.lead(folder.holds_run):
        resume(folder, changes_for(folder, config))
        return folder
    with StopRequest() as stop:
        if folder is not None:
            hosts.lead(folder.check_is_free)
        program = Program(config)
        policy = initial_policy(program)
        folder = folder or RunFolder(hosts.lead(lambda: str(RunFolder.new(label, parent).path)))
        with creating(folder, program, policy, stop, prepare) as run:
            _train_alone(run, stop)
    return folder


def resume(folder: RunFolder, changes: dict[str, Any]) -> None:
    """Continues a run to its end, with `changes` to its config."""
    if pretrained.is_shipped(pretrained.find(folder.path) or folder):
        name = f"pretrained/{folder.path.name}"
        raise UsageError(f"{name} has no training state; start from it with --init-from")
    with StopRequest() as stop, reopening(folder, changes, stop) as run:
        if run is not None:
            _train_alone(run, stop)


@contextlib.contextmanager
def creating(
    folder: RunFolder,
    program: Program,
    policy: Policy | None,
    stop: StopRequest,
    prepare: Callable[[RunFolder], None] = lambda folder: None,
) -> Iterator[TrainingRun]:
    """A new run in `folder`, which stays locked. It starts from `policy`, if there is one."""
    with _writing(folder):
        hosts.lead(lambda: prepare(folder))
        hosts.lead(lambda: folder.create(program.config, program.env))
        hosts.check_same({f"whether {folder.path} exists": folder.holds_run()})
        stop.advice = _how_to_resume(folder)
        run = TrainingRun(folder, program, _new_state(program, policy), None)
        with contextlib.closing(run):
            yield run


@contextlib.contextmanager
def reopening(
    folder: RunFolder,
    changes: dict[str, Any],
    stop: StopRequest,
    build: Callable[[RunConfig], Program] = Program,
) -> Iterator[TrainingRun | None]:
    """The run in `folder`, which stays locked, with `changes`; or None, if it is finished."""
    folder.check_is_run()
    with _writing(folder):
        stop.advice = _how_to_resume(folder)
        old = folder.read_config()
        program = build(on_all_hosts(dataclasses.replace(old, **changes)))
        run = _reopen(folder, program, old)
        with contextlib.closing(run) if run else contextlib.nullcontext():
            yield run


def train(runs: list[TrainingRun], stop: StopRequest) -> int | None:
    """Trains `runs` in step, until they finish, diverge or are stopped. Returns any signal."""
    for run in runs:
        _announce(run)
    try:
        signal = Loop(runs).run(stop)
    except UsageError:
        for run in runs:
            _draw_curves(run.folder)
        raise
    for run in runs:
        _draw_curves(run.folder)
        if run.failure is None and not run.goes_on:
            path = shlex.quote(str(run.folder.path))
            say(f"finished {run.step:,} steps; to score it: jaxrl eval {path}")
    return signal


def on_all_hosts(config: RunConfig) -> RunConfig:
    """With several hosts, the default of one device stands for all of theirs."""
    if hosts.several() and config.devices == 1:
        return dataclasses.replace(config, devices=jax.device_count())
    return config


@contextlib.contextmanager
def _writing(folder: RunFolder) -> Iterator[None]:
    """The leader holds the lock for all hosts."""
    with contextlib.ExitStack() as stack, hosts.noticing_loss(_how_to_resume(folder)):
        hosts.lead(lambda: stack.enter_context(folder.locked()))
        yield


def _reopen(folder: RunFolder, program: Program, old: RunConfig) -> TrainingRun | None:
    config, end = program.config, program.last_step
    folder.check_spaces(program.env)
    checkpoint = Checkpoints(folder.checkpoints).newest("state")
    step = checkpoint.step if checkpoint else 0
    if checkpoint is None and read_rows(folder.metrics):
        raise UsageError(f"{folder.path} has metrics but its checkpoints are gone")
    hosts.check_same(vars(config) | {"the last checkpoint": step})
    state = checkpoint and _saved_state(folder, program, checkpoint)
    if step > end:
        raise UsageError(
            f"{folder.path} has trained {step} steps, "
            f"more than a total_steps of {config.total_steps}"
        )
    if state is None:
        state = _new_state(program, initial_policy(program))
    elif step < end:
        state = _resumed(program, state)
        if config.total_steps != old.total_steps:
            say(_new_schedule(old.total_steps, config.total_steps, step))
    if config != old:
        hosts.lead(lambda: folder.write_config(config))
    if step < end:
        return TrainingRun(folder, program, state, checkpoint)
    hosts.lead(lambda: Journal(folder, program, step).close())
    _draw_curves(folder)
    say(f"{folder.path} is finished at {end:,} steps; a larger --total-steps extends it")
    return None


def _train_alone(run: TrainingRun, stop: StopRequest) -> None:
    signal = train([run], stop)
    if run.failure is not None:
        raise run.failure
    if signal is not None and run.goes_on:
        raise Stopped(f"stopped and saved at step {run.step}; {stop.advice}", signal)


def _announce(run: TrainingRun) -> None:
    config = run.config
    verb = "training" if run.saved is None else f"resuming from step {run.step:,}:"
    seeds = f", {config.seeds} seeds" if config.seeds > 1 else ""
    say(f"{verb} {config.agent} on {config.env}{seeds} in {run.folder.path}")
    if run.program.env.on_host and (count := vars(config).get("num_envs", 1)) >= _MANY_SIMULATORS:
        _log.warning("%d simulators on the host will be slow; lower --num-envs", count)
    if run.state.replay is not None:
        _check_warms_up(vars(config), run.state, run.program.last_step - run.step)


def _check_warms_up(settings: dict[str, Any], state: State, steps_left: int) -> None:
    stored = int(state.replay.steps.min()) * settings["num_envs"]
    if stored + steps_left < (warmup := settings["warmup_steps"]):
        _log.warning("the run ends within its %d warmup_steps, so it will learn nothing", warmup)


def _new_state(program: Program, policy: Policy | None) -> State:
    state = program.init()
    return program.place(state if policy is None else program.agent.with_policy(state, policy))


def _saved_state(folder: RunFolder, program: Program, checkpoint: Checkpoint) -> State:
    state = restore_state(folder, checkpoint, program.template)
    if int(state.clock.iteration.max()) * program.agent.steps_per_iteration != checkpoint.step:
        raise UsageError(f"the steps in an iteration were changed in {folder.config}; undo that")
    return state


def _resumed(program: Program, state: State) -> State:
    if program.env.on_host:  # Simulators cannot be saved, so their episodes start again.
        state = state._replace(actors=program.new_actors(int(state.clock.iteration.max())))
    return program.place(state)


def changes_for(folder: RunFolder, wanted: RunConfig) -> dict[str, Any]:
    """What `train --resume` alters in the run that it finds. It never shortens one."""
    total = max(folder.read_config().total_steps, wanted.total_steps)
    return allowed_changes(folder, vars(wanted) | {"total_steps": total})


def allowed_changes(folder: RunFolder, wanted: dict[str, Any]) -> dict[str, Any]:
    """Those of the `wanted` settings that differ from the run's, if it can continue with them."""
    saved = vars(folder.read_config())
    changes = {name: value for name, value in wanted.items() if value != saved.get(name)}
    for name, value in changes.items():
        if name not in _MAY_CHANGE:
            raise UsageError(
                f"{folder.path} was started with {name} {saved.get(name)}, not {value}; "
                "to carry its weights into a new run, use --init-from"
            )
    return changes


def _new_schedule(old: int, new: int, step: int) -> str:
    return (
        f"total steps {old:,} -> {new:,}: schedules now span the new total, so they go from "
        f"{min(step / old, 1):.0%} to {step / new:.0%} done, and an annealed learning rate "
        f"carries on from {1 - step / new:.0%} of its initial value"
    )


def _how_to_resume(folder: RunFolder) -> str:
    return f"to continue: jaxrl resume {shlex.quote(str(folder.path))}"


def _draw_curves(folder: RunFolder) -> None:
    if hosts.is_leader() and (rows := read_rows(folder.metrics)):
        plots.plot({folder.path.resolve().name: rows}, folder.curves)
