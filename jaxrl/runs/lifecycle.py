"""Starting, resuming and extending a run."""

import contextlib
import dataclasses
import logging
import shlex
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jax

from jaxrl.agent import State
from jaxrl.policy import Policy
from jaxrl.runs import hosts, plots, pretrained
from jaxrl.runs.checkpoints import Checkpoint, Checkpoints
from jaxrl.runs.config import RunConfig
from jaxrl.runs.folder import RunFolder
from jaxrl.runs.journal import Journal
from jaxrl.runs.loading import restore_state
from jaxrl.runs.logs import read_rows
from jaxrl.runs.loop import Loop
from jaxrl.runs.program import Program
from jaxrl.runs.progress import say
from jaxrl.runs.signals import StopRequest
from jaxrl.runs.warm_start import initial_policy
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
    build: Callable[[RunConfig], Program] = Program,
    stop: StopRequest | None = None,
) -> RunFolder:
    """Trains into `out`, or a new folder in `parent`. Writes nothing unless the config can run.

    A new run's folder is handed to `prepare` first. A signal that comes too late to stop the run
    is left in `stop`.
    """
    config, folder = on_all_hosts(config), None if out is None else RunFolder(out)
    hosts.check_same(vars(config) | {"--out": out, "--resume": resume_existing})
    if folder is not None and resume_existing and hosts.lead(folder.holds_run):
        resume(folder, changes_for(folder, config), build, stop)
        return folder
    with stop or StopRequest() as stop:
        if folder is not None:
            hosts.lead(folder.check_is_free)
        program = build(config)
        policy = initial_policy(program)
        run = folder or RunFolder(hosts.lead(lambda: str(RunFolder.new(label, parent).path)))
        with _writing(run):
            hosts.lead(lambda: prepare(run))
            hosts.lead(lambda: run.create(config, program.env))
            hosts.check_same({f"whether {run.path} exists": run.holds_run()})
            stop.advice = _how_to_resume(run)
            _train(run, program, stop, _new_state(program, policy), None)
    return run


def resume(
    folder: RunFolder,
    changes: dict[str, Any],
    build: Callable[[RunConfig], Program] = Program,
    stop: StopRequest | None = None,
) -> None:
    """Continues a run to its end, with `changes` to its config."""
    if pretrained.is_shipped(pretrained.find(folder.path) or folder):
        name = f"pretrained/{folder.path.name}"
        raise UsageError(f"{name} has no training state; start from it with --init-from")
    folder.check_is_run()
    with stop or StopRequest() as stop, _writing(folder):
        stop.advice = _how_to_resume(folder)
        old = folder.read_config()
        config = on_all_hosts(dataclasses.replace(old, **changes))
        program = build(config)
        folder.check_spaces(program.env)
        checkpoint = Checkpoints(folder.checkpoints).newest("state")
        step, end = checkpoint.step if checkpoint else 0, program.last_step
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
            # The checkpoint's arrays may be most of the machine's memory.
            checkpoint = checkpoint and checkpoint._replace(parts={})
            return _train(folder, program, stop, state, checkpoint)
        hosts.lead(lambda: Journal(folder, program, step).close())
        _draw_curves(folder)
        say(f"{folder.path} is finished at {end:,} steps; a larger --total-steps extends it")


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


def _train(
    folder: RunFolder,
    program: Program,
    stop: StopRequest,
    state: State,
    checkpoint: Checkpoint | None,
) -> None:
    config, loop = program.config, Loop(folder, program, state, checkpoint)
    verb = "training" if checkpoint is None else f"resuming from step {loop.step:,}:"
    seeds = f", {config.seeds} seeds" if config.seeds > 1 else ""
    say(f"{verb} {config.agent} on {config.env}{seeds} in {folder.path}")
    if state.replay is not None:
        _check_warms_up(vars(config), state, program.last_step - loop.step)
    try:
        signal = loop.run(stop)
    except UsageError:
        _draw_curves(folder)
        raise
    _draw_curves(folder)
    if signal is not None and loop.iteration < program.horizon:
        raise Stopped(f"stopped and saved at step {loop.step}; {stop.advice}", signal)
    say(f"finished {loop.step:,} steps; to score it: jaxrl eval {shlex.quote(str(folder.path))}")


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
