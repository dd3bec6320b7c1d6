"""`jaxrl train` and `jaxrl resume`."""

from pathlib import Path

from jaxrl.cli.flags import Parser
from jaxrl.runs import config as configs
from jaxrl.runs import lifecycle, yaml_io
from jaxrl.runs.folder import RunFolder, dated
from jaxrl_envs import UsageError


def train(arguments: list[str]) -> None:
    """Train a preset. Flags override --config, which overrides the preset."""
    parser = Parser("train", train.__doc__)
    parser.usage = "%(prog)s PRESET [--config FILE] [--out DIR] [--resume] [--SETTING X ...]"
    parser.add_argument("preset", help=f"one of {', '.join(configs.preset_names())}")
    parser.add_argument("--config", type=Path, metavar="FILE", help="a YAML file of settings")
    parser.add_argument("--out", metavar="DIR", help="the run folder (a new one under runs/)")
    parser.add_argument("--resume", action="store_true", help="continue the run in --out, if any")
    if not arguments or arguments[0].startswith("-"):
        if {"-h", "--help"} & set(arguments):
            parser.epilog = "`jaxrl train PRESET --help` lists the preset's settings."
            parser.parse(["--help"])
        raise UsageError(f"name a preset first: jaxrl train {'|'.join(configs.preset_names())} ...")

    # The preset names the agent, whose settings are the remaining flags.
    path = configs.preset_path(arguments[0])
    preset = yaml_io.read_mapping(path)
    defaults = configs.merge(preset)
    parser.add_settings(type(defaults), {k: v for k, v in vars(defaults).items() if k != "agent"})
    flags = parser.parse(arguments)
    _, file, out, resume = (flags.pop(name) for name in ("preset", "config", "out", "resume"))
    if resume and out is None:
        raise UsageError("--resume needs --out, to know which run it is")
    config = configs.merge(preset, yaml_io.read_mapping(file) if file else {}, flags)
    lifecycle.start(config, out, dated(f"{path.stem}-{config.env}"), resume)


def resume(arguments: list[str]) -> None:
    """Continue a run to its planned end, or extend it."""
    parser = Parser("resume", resume.__doc__)
    parser.add_argument("run", metavar="DIR", help="the run folder")
    parser.add_settings(configs.RunConfig, dict.fromkeys(("total_steps", "devices"), "as before"))
    flags = parser.parse(arguments)
    lifecycle.resume(RunFolder(flags.pop("run")), flags)
