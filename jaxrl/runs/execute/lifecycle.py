"""Starting, resuming and extending a run."""

import contextlib
import functools
import logging
import shlex
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jax

from jaxrl.core.agent import State
from jaxrl.core.config import Config
from jaxrl.runs import hosts
from jaxrl.runs.execute.journal import Journal
from jaxrl.runs.execute.loop import Loop
from jaxrl.runs.execute.observer import Observer
from jaxrl.runs.execute.program import Program
from jaxrl.runs.execute.signals import StopRequest
from jaxrl.runs.execute.training_run import TrainingRun, finite_policy, owes_row
from jaxrl.runs.execute.warm_start import initial_policy
from jaxrl.runs.report import plots
from jaxrl.runs.report.progress import say
from jaxrl.runs.store import config as configs
from jaxrl.runs.store import migrations, pretrained
from jaxrl.runs.store.checkpoints import Checkpoint, Checkpoints
from jaxrl.runs.store.config import RunConfig, settings_of
from jaxrl.runs.store.folder import RunFolder
from jaxrl.runs.store.loading import restore_state
from jaxrl.runs.store.metrics import read_rows
from jaxrl_envs import UsageError

_log = logging.getLogger(__name__)

_MAY_CHANGE = (
    "total_steps",
    "devices",
    "workers",
    "worker_timeout",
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
    observer: Observer | None = None,
    preset: dict[str, Any] | None = None,
) -> RunFolder:
    """Trains into `out`, or a new folder in `parent`. Writes nothing unless the config can run.

    A new run's folder is handed to `prepare` first. An `observer` is a caller in Python, whose
    process is never ended for it. With a `preset`, it warns of changes to it that have no effect.
    """
    config, given = on_all_hosts(config), None if out is None else RunFolder(out)
    hosts.check_same(settings_of(config) | {"--out": out, "--resume": resume_existing})

    @functools.cache
    def folder() -> RunFolder:
        return given or RunFolder(hosts.lead(lambda: str(RunFolder.new(label, parent).path)))

    with (
        StopRequest(owns_process=observer is None) as stop,
        opening(config, given or folder, resume_existing, stop, prepare=prepare) as run,
    ):
        if run and preset is not None:
            warn_of_unused(run.program, preset)
        _train_alone(run, stop, observer or Observer())
    return folder()


def resume(folder: RunFolder, changes: dict[str, Any]) -> None:
    """Continues a run to its end, with `changes` to its stored config."""
    if pretrained.is_shipped(pretrained.find(folder.path) or folder):
        name = f"pretrained/{folder.path.name}"
        raise UsageError(f"{name} has no training state; start from it with --init-from")
    with folder.opened(), StopRequest() as stop:
        config = on_all_hosts(configs.replace(folder.read_config(), **changes))
        with _reopening(folder, config, stop, Program) as run:
            _train_alone(run, stop, Observer())


def adopt(folder: RunFolder, program: Program, state: State) -> None:
    """Makes a run whose first checkpoint is a `state` that was trained elsewhere."""
    finite_policy(program, state)
    with _creating(folder, program, lambda: state) as run:
        run.save()


@contextlib.contextmanager
def opening(
    config: RunConfig,
    folder: RunFolder | Callable[[], RunFolder],
    resume_existing: bool,
    stop: StopRequest,
    build: Callable[[RunConfig], Program] = Program,
    prepare: Callable[[RunFolder], None] = lambda folder: None,
) -> Iterator[TrainingRun | None]:
    """The run of `config`, locked: the one in `folder`, or a new one. None if it is finished.

    A function for `folder` makes a new one, and is called once the config is known to run.
    """
    if isinstance(folder, RunFolder):
        if resume_existing and hosts.lead(folder.holds_run):
            with _reopening(folder, continued(folder, config), stop, build) as run:
                yield run
            return
        hosts.lead(folder.check_is_free)
    program = build(config)
    policy = initial_policy(program)
    folder = folder if isinstance(folder, RunFolder) else folder()

    def first_state() -> State:
        stop.advice = _how_to_resume(folder)
        return program.place(program.init(policy))

    with _creating(folder, program, first_state, prepare) as run:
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
        if run.program.errors:
            raise _with_advice(run.program.errors[0], f"saved at step {run.step}; {stop.advice}")
        if run.failure is None and not run.goes_on:
            path = shlex.quote(str(run.folder.path))
            say(f"finished {run.step:,} steps; to score it: jaxrl eval {path}")
    return signal


def warn_of_unused(program: Program, preset: dict[str, Any]) -> None:
    for name, reason in configs.unused(program.config, program.env, preset).items():
        _log.warning("%s has no effect, since %s", name, reason)


def on_all_hosts(config: RunConfig) -> RunConfig:
    """With several hosts, the default of one device stands for all of theirs."""
    if hosts.several() and config.devices == 1:
        return configs.replace(config, devices=jax.device_count())
    return config


@contextlib.contextmanager
def _writing(folder: RunFolder) -> Iterator[None]:
    """The leader holds the lock for all hosts."""
    with contextlib.ExitStack() as stack, hosts.noticing_loss(_how_to_resume(folder)):
        hosts.lead(lambda: stack.enter_context(folder.locked()))
        yield


@contextlib.contextmanager
def _creating(
    folder: RunFolder,
    program: Program,
    first_state: Callable[[], State],
    prepare: Callable[[RunFolder], None] = lambda folder: None,
) -> Iterator[TrainingRun]:
    with _writing(folder), contextlib.closing(program):
        hosts.lead(lambda: prepare(folder))
        hosts.lead(lambda: folder.create(program.config, program.env))
        hosts.check_same({f"whether {folder.path} exists": folder.holds_run()})
        with contextlib.closing(TrainingRun(folder, program, first_state(), None)) as run:
            yield run


@contextlib.contextmanager
def _reopening(
    folder: RunFolder, config: RunConfig, stop: StopRequest, build: Callable[[RunConfig], Program]
) -> Iterator[TrainingRun | None]:
    with _writing(folder):
        stop.advice = _how_to_resume(folder)
        run = _reopen(folder, build(config))
        with contextlib.closing(run) if run else contextlib.nullcontext():
            yield run


def _reopen(folder: RunFolder, program: Program) -> TrainingRun | None:
    config, end, old = program.config, program.last_step, _stored(folder, program.config)
    folder.check_spaces(program.env)
    checkpoint = Checkpoints(folder.checkpoints).newest("state")
    step = checkpoint.step if checkpoint else 0
    if checkpoint is None and read_rows(folder.metrics):
        raise UsageError(f"{folder.path} has metrics but its checkpoints are gone")
    hosts.check_same(settings_of(config) | {"the last checkpoint": step})
    state = checkpoint and _saved_state(folder, program, checkpoint)
    if step > end:
        raise UsageError(
            f"{folder.path} has trained {step} steps, "
            f"more than a total_steps of {config.total_steps}"
        )
    goes_on = step < end or owes_row(folder, checkpoint)
    if state is None:
        state = program.place(program.init(initial_policy(program)))
    elif goes_on:
        state = _resumed(program, state)
        if config.total_steps != old.total_steps:
            say(_new_schedule(old.total_steps, config.total_steps, step))
    if settings_of(config) != settings_of(old):
        hosts.lead(lambda: folder.write_config(config))
    if goes_on:
        return TrainingRun(folder, program, state, checkpoint)
    hosts.lead(lambda: Journal(folder, program, checkpoint).close())
    _draw_curves(folder)
    say(f"{folder.path} is finished at {end:,} steps; a larger --total-steps extends it")
    return None


def _train_alone(run: TrainingRun | None, stop: StopRequest, observer: Observer) -> None:
    if run is None:
        return
    run.observer = observer
    signal = train([run], stop)
    if error := observer.error or run.failure:
        raise error
    stopped = f"stopped and saved at step {run.step}; {stop.advice}"
    if signal is not None and run.goes_on:
        raise Stopped(stopped, signal)
    if run.goes_on:
        say(stopped)


def _with_advice(error: BaseException, advice: str) -> BaseException:
    """A `UsageError` stays one line, and any other keeps its traceback."""
    if isinstance(error, UsageError):
        return UsageError(f"{error}; {advice}")
    error.add_note(f"jaxrl: {advice}")
    return error


def _announce(run: TrainingRun) -> None:
    config = run.config
    verb = "training" if run.saved is None else f"resuming from step {run.step:,}:"
    seeds = f", {config.seeds} seeds" if config.seeds > 1 else ""
    say(f"{verb} {config.agent} on {config.env}{seeds} in {run.folder.path}")
    if run.program.env.on_host and (count := run.program.num_envs) >= _MANY_SIMULATORS:
        _log.warning("%d simulators on the host will be slow; lower --num-envs", count)
    if isinstance(config, Config):
        for warning in config.warnings(run.state, run.program.last_step - run.step):
            _log.warning("%s", warning)


def _saved_state(folder: RunFolder, program: Program, checkpoint: Checkpoint) -> State:
    state = restore_state(folder, checkpoint, program.template, lambda: program.new_part("replay"))
    if int(state.clock.iteration.max()) * program.agent.steps_per_iteration != checkpoint.step:
        raise UsageError(f"the steps in an iteration were changed in {folder.config}; undo that")
    return state


def _resumed(program: Program, state: State) -> State:
    if program.env.on_host:  # Simulators cannot be saved, so their episodes start again.
        program.close()
        state = state._replace(actors=program.new_part("actors", int(state.clock.iteration.max())))
    return program.place(state)


def continued(folder: RunFolder, wanted: RunConfig) -> RunConfig:
    """The config with which `train --resume` goes on in `folder`. It never shortens a run."""
    stored = _stored(folder, wanted)
    kept: dict[str, Any] = {"total_steps": max(stored.total_steps, wanted.total_steps)}
    if folder.version == 1:  # The line that started it knew nothing of these.
        kept |= {name: getattr(stored, name) for name in migrations.SETTINGS}
    config = configs.replace(wanted, **kept)
    _changes(folder, settings_of(stored), settings_of(config))
    return config


def retuned_since(out: str, preset: str) -> dict[str, Any]:
    """What `preset` has changed since the run or the sweep in `out` began, as it was then."""
    folder = RunFolder(out)
    runs = [folder] if folder.holds_run() else folder.runs_inside()
    return migrations.PRESETS.get(preset, {}) if any(run.version == 1 for run in runs) else {}


def allowed_changes(folder: RunFolder, wanted: dict[str, Any]) -> dict[str, Any]:
    """Those of the `wanted` settings that differ from the run's, if it can continue with them."""
    return _changes(folder, settings_of(folder.read_config()), wanted)


def _stored(folder: RunFolder, config: RunConfig) -> RunConfig:
    """The config in `folder`, if its agent is that of `config`. So it imports nothing new."""
    _changes(folder, {"agent": folder.read_outline().agent}, {"agent": config.agent})
    return configs.merge(folder.read_settings())


def _changes(folder: RunFolder, saved: dict[str, Any], wanted: dict[str, Any]) -> dict[str, Any]:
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
