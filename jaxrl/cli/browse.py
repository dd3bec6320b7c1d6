"""`jaxrl list` and `jaxrl plot`."""

import shutil
import sys
import textwrap
from pathlib import Path

from jaxrl.cli.flags import Parser
from jaxrl.runs.report import comparison, plots
from jaxrl.runs.store import config as configs
from jaxrl.runs.store import pretrained
from jaxrl.runs.store.checkpoints import Checkpoints
from jaxrl.runs.store.folder import RunFolder
from jaxrl.runs.store.metrics import read_rows
from jaxrl_envs import UsageError, registry
from jaxrl_envs.support.errors import choose

_NAMES_SHOWN = 40


def list_all(arguments: list[str]) -> None:
    """List the presets, the environments and the trained policies."""
    parser = Parser("list", list_all.__doc__)
    parser.add_argument("suite", nargs="?", help="list every environment of this suite instead")
    if suite := parser.parse(arguments)["suite"]:
        suite = choose(suite, registry.SUITES, "environment suite")
        print("\n".join(f"{suite}/{name}" for name in sorted(registry.adapter(suite).names())))
        return

    print("Presets")
    column = max(map(len, (*configs.preset_names(), *registry.SUITES))) + 2
    for name in configs.preset_names():
        comment = configs.preset_path(name).read_text().splitlines()[0]
        print(f"  {name:{column}}{comment.removeprefix('# ')}")

    print("\nEnvironments (SUITE/NAME)")
    print(f"  {'(our own)':{column}}{', '.join(registry.own_names())}")
    for suite in registry.SUITES:
        try:
            names = registry.adapter(suite).names()
            text = ", ".join(sorted(names[:_NAMES_SHOWN]))
            if len(names) > _NAMES_SHOWN:
                text += f" and {len(names) - _NAMES_SHOWN} more: jaxrl list {suite}"
        except UsageError as missing:
            text = str(missing)
        width = max(shutil.get_terminal_size().columns, 40)
        indents = {"initial_indent": f"  {suite:{column}}", "subsequent_indent": " " * (2 + column)}
        print(*textwrap.TextWrapper(width, break_on_hyphens=False, **indents).wrap(text), sep="\n")  # pyright: ignore

    print("\nTrained policies")
    print(*(f"  {name}" for name in pretrained.names()), sep="\n")
    found = (run for path in sorted(Path("runs").glob("*")) for run in _runs_at(RunFolder(path)))
    folders = [run for run in found if run.holds_run()]
    print("\n".join(f"  {f.path}  {_describe(f)}" for f in folders) or "  none under runs/")


def plot(arguments: list[str]) -> None:
    """Draw learning curves with intervals over seeds, and rank several runs."""
    parser = Parser("plot", plot.__doc__)
    parser.add_argument("runs", nargs="+", metavar="DIR", help="run folders, or sweeps")
    parser.add_argument("--metric", nargs="+", default=(), help="the metrics to draw")
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="curves.png: in DIR, or here for several"
    )
    parser.add_baselines()
    flags = parser.parse(arguments)
    baselines = flags["baselines"] and comparison.read_baselines(flags["baselines"])
    folders, curves, entries = [RunFolder(path) for path in flags["runs"]], {}, {}
    for folder in folders:
        for run in (inner := _runs_at(folder)):
            total = run.read_outline().total_steps
            rows = curves[str(run.path)] = read_rows(run.metrics)
            # A run that stopped early, or diverged, would be judged by an earlier score.
            scored = rows if rows and rows[-1]["step"] >= total else []
            entries[str(run.path)] = comparison.Entry(run.read_settings(), scored)
        if not any(curves[str(run.path)] for run in inner):
            raise UsageError(f"{folder.path} has no metrics yet")
    out = flags["out"] or (folders[0].path if len(folders) == 1 else Path()) / "curves.png"
    metric = plots.compare(entries, out, flags["metric"], baselines, curves)
    if len(entries) > 1:  # Scripts read the path from stdout.
        print(comparison.report(entries, metric, baselines), file=sys.stderr)
    print(out)


def _runs_at(folder: RunFolder) -> list[RunFolder]:
    """The points of a sweep, or else `folder` itself."""
    return (not folder.holds_run() and folder.runs_inside()) or [folder]


def _describe(folder: RunFolder) -> str:
    try:
        config = folder.read_outline()
    except UsageError as error:
        return f"cannot be opened: {error}"
    step = max(Checkpoints(folder.checkpoints).steps(), default=0)
    return f"{config.agent} on {config.env}, {step:,} of {config.total_steps:,} steps"
