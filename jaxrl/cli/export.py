"""`jaxrl export`."""

import dataclasses
from pathlib import Path

import jax

from jaxrl.cli.flags import TRUST, Parser
from jaxrl.cli.trial import with_risk
from jaxrl.runs.report import controller, onnx
from jaxrl.runs.store.files import write_atomically
from jaxrl.runs.store.loading import open_run
from jaxrl.runs.store.trust import trusting
from jaxrl_envs import UsageError
from jaxrl_envs.support.settings import Settings, setting


@dataclasses.dataclass(frozen=True, kw_only=True)
class _Options(Settings):
    checkpoint: str = setting("latest", "latest, best or a step")
    seed: int | None = setting(None, "which of a run's several seeds; none is its first", low=0)
    risk: str | None = setting(None, "for IQN, in place of the run's: neutral, cvar:0.25, ...")
    controller: bool = setting(False, "for joystick: from sensor readings to joint targets")
    trust: bool = setting(False, TRUST)


def export(arguments: list[str]) -> None:
    """Write a run's greedy policy as ONNX, with its preprocessing and normaliser."""
    parser = Parser("export", export.__doc__)
    parser.add_argument("run", metavar="RUN", help="a run folder")
    parser.add_argument("--out", type=Path, required=True, metavar="F.onnx")
    parser.add_settings(_Options, vars(_Options()))
    flags = parser.parse(arguments)
    path, out = flags.pop("run"), flags.pop("out").expanduser()
    options = _Options(**flags)
    if out.suffix.lower() != ".onnx":
        raise UsageError(f"{out} must end in .onnx")

    with trusting(options.trust):
        run = open_run(path, options.checkpoint, changes={"compute_dtype": "float32"})
    seeds = range(run.config.seed, run.config.seed + run.config.seeds)
    if (seed := seeds[0] if options.seed is None else options.seed) not in seeds:
        raise UsageError(f"{path} has seeds {seeds[0]} to {seeds[-1]}, not {seed}")
    policy = with_risk(run.policy, options.risk)
    if len(seeds) > 1:
        policy = jax.tree.map(lambda x: x[seeds.index(seed)], policy)

    model = controller.convert(policy, run.env) if options.controller else onnx.convert(policy)
    write_atomically(out, model.SerializeToString())
    print(f"{out}: seed {seed} after {run.steps:,} steps\n{onnx.describe(model)}")
