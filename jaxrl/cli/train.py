"""`jaxrl train`, `jaxrl resume` and `jaxrl sweep`."""

import argparse
from pathlib import Path
from typing import Any, NamedTuple

from jaxrl.cli import cluster
from jaxrl.cli.flags import Grid, Parser, whole_number
from jaxrl.runs.execute import grid, lifecycle, sweeps
from jaxrl.runs.report import comparison
from jaxrl.runs.report.progress import say
from jaxrl.runs.store import config as configs
from jaxrl.runs.store import yaml_io
from jaxrl.runs.store.folder import RunFolder, dated
from jaxrl.runs.store.trust import trusting
from jaxrl_envs import UsageError
from jaxrl_envs.support import backend

_USAGE = "[--size large] [--config FILE] [--out DIR] [--resume] [--SETTING X ...]"


class _Request(NamedTuple):
    preset: str
    layers: list[dict[str, Any]]
    """Of settings: the preset's, the file's and the flags'."""
    out: str | None
    resume: bool
    trust: bool
    size: str


def train(arguments: list[str]) -> None:
    """Train a preset, or my_module:my_agent. Flags override --config, which overrides it."""
    request = _read(Parser("train", train.__doc__), arguments)
    config = configs.merge(*request.layers)
    with trusting(request.trust):
        label = dated(f"{request.preset}-{config.env}")
        lifecycle.start(config, request.out, label, request.resume, preset=request.layers[0])


def sweep(arguments: list[str]) -> None:
    """Train a preset at each point of a grid of settings, and rank the points."""
    parser = Parser("sweep", sweep.__doc__)
    parser.add_argument(
        "--grid",
        nargs="+",
        action=Grid,
        default=[],
        metavar="NAME=A,B",
        help="such as learning_rate=3e-4,1e-3 hidden_sizes=[64],[64,64] env_args.gravity=-5,-10 "
        "preset=ppo,dqn; with --sample, also gamma=0.9..0.99 learning_rate=log:1e-4..1e-2",
    )
    parser.add_argument("--sample", type=whole_number, metavar="N", help="draw N points at random")
    parser.add_baselines()
    request = _read(parser, arguments, "--grid NAME=A,B ... [--sample N] ")
    axes, sample, file = map(request.layers[-1].pop, ("grid", "sample", "baselines"))
    baselines, label = file and comparison.read_baselines(file), dated(f"{request.preset}-sweep")
    with trusting(request.trust):
        points = grid.points(request.layers, axes, sample, request.size)
        sweeps.sweep(points, request.out, label, request.resume, baselines)


def resume(arguments: list[str]) -> None:
    """Continue a run to its planned end, or extend it."""
    parser = Parser("resume", resume.__doc__)
    parser.add_argument("run", metavar="DIR", help="the run folder")
    names = "total_steps", "devices", "workers", "worker_timeout"
    parser.add_settings(configs.RunConfig, dict.fromkeys(names, "as before"))
    parser.add_trust()
    cluster.add_flags(parser)
    flags = parser.parse(arguments)
    with trusting(flags.pop("trust")):
        lifecycle.resume(RunFolder(flags.pop("run")), flags)


def _read(parser: Parser, arguments: list[str], more: str = "") -> _Request:
    names = configs.preset_names()
    parser.usage = f"%(prog)s PRESET {more}{_USAGE}"
    parser.add_argument("preset", help=f"my_module:my_agent, or one of {', '.join(names)}")
    _add_size(parser)
    parser.add_argument("--config", type=Path, metavar="FILE", help="a YAML file of settings")
    parser.add_argument("--out", metavar="DIR", help="the folder (a new one under runs/)")
    parser.add_argument("--resume", action="store_true", help="continue what is in --out, if any")
    parser.add_trust()
    cluster.add_flags(parser)
    if not arguments or arguments[0].startswith("-"):
        if {"-h", "--help"} & set(arguments):
            parser.epilog = f"`{parser.prog} PRESET --help` lists the preset's settings."
            parser.parse(["--help"])
        raise UsageError(f"name a preset first: {parser.prog} {'|'.join(names)} ...")

    # The preset and its size come first: they give the remaining flags and their defaults.
    _add_size(ahead := Parser(parser.prog.removeprefix("jaxrl "), None))
    early, arguments = ahead.take(arguments)
    name, size = arguments[0], early.get("size", "default")
    preset = configs.preset_settings(name, size)
    defaults = {k: x for k, x in configs.defaults(preset).items() if k != "agent"}
    parser.add_settings(configs.config_class(preset["agent"]), defaults)
    flags = parser.parse(arguments)
    name, file, out, resume, trust = map(flags.pop, ("preset", "config", "out", "resume", "trust"))
    if resume and out is None:
        raise UsageError("--resume needs --out, to know which run it is")
    layers = [preset, yaml_io.read_mapping(file) if file else {}, flags]
    if configs.is_preset(name):
        name = configs.preset_path(name).stem
        if resume:
            layers[0] = preset | lifecycle.retuned_since(out, name)
        if size == "default" and backend.on_accelerator():
            say(f"note: --size large gives {name} settings that fill one accelerator")
    return _Request(name, layers, out, resume, trust, size)


def _add_size(parser: Parser) -> None:
    parser.add_argument(
        "--size",
        type=str.lower,
        choices=configs.SIZES,
        default=argparse.SUPPRESS,
        help="of the preset: default suits a CPU, and large one accelerator",
    )
