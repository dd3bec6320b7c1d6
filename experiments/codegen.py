"""The DQN that writes Python, with the config file and the outputs of the reference.

python experiments/codegen.py train --config experiments/codegen.yaml
python experiments/codegen.py evaluate --model pretrained/codegen --problems FILE.json
python experiments/codegen.py evaluate --compare MODEL OTHER --problems FILE.json
"""

import csv
import dataclasses
import io
import json
import statistics
import sys
from pathlib import Path
from typing import Any

import codegen_config
import common
from codegen_config import EPISODE, Training
from jaxrl.cli import entry
from jaxrl.cli.flags import Parser
from jaxrl.runs.execute import lifecycle
from jaxrl.runs.report import plots
from jaxrl.runs.report.progress import say
from jaxrl.runs.store.checkpoints import Checkpoints
from jaxrl.runs.store.files import write_atomically
from jaxrl.runs.store.folder import RunFolder, dated
from jaxrl.runs.store.metrics import read_rows
from jaxrl.synthesis import solver
from jaxrl.synthesis.attempts import attempts
from jaxrl_envs import UsageError
from jaxrl_envs.codegen.problems import Problem, usable_problems
from jaxrl_envs.support.files import accessing, local_path
from jaxrl_envs.support.settings import Settings, setting

LOG, SUMMARY, CURVES = "training_log.csv", "training_summary.json", "training_curves.png"
MODELS = ("best_model", "final_model", "checkpoint_ep*")
COLUMNS = {"reward": "episode_return", "loss": "loss", "success_rate": "episode/solved"}
COLUMNS |= {"length": "episode_length", "epsilon": "epsilon"}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Trial(Settings):
    num_episodes: int = setting(50, "over the problems in turn; each gets at least one", low=1)
    seed: int = setting(42, "of the drawn actions", low=0)
    deterministic: bool = setting(False, "take the best action, in place of drawing one")
    render: bool = setting(False, "print the program of every episode")


def train(arguments: list[str]) -> None:
    parser = Parser.for_script(
        "experiments/codegen.py train", "Train on problems, or generated ones."
    )
    parser.add_argument("--config", type=Path, required=True, metavar="F.yaml")
    sections, unused = codegen_config.read(parser.parse(arguments)["config"])
    if unused:
        say(f"not used, since sizes and limits follow from the language: {', '.join(unused)}")
    common.use_device(sections.agent.device)
    training, data, runs = sections.training, sections.data, []
    for path in _earlier_links(training):
        if not path.is_symlink():
            raise UsageError(f"{path} is in the way; move it, or choose another folder")
    if data.problems_file and not data.eval_problems_file:
        say("without an eval_problems_file, the training problems choose the best model")
    settings, home = codegen_config.translate(sections), Path(training.log_dir).expanduser()
    try:
        lifecycle.start(settings, None, dated("codegen"), parent=home, prepare=runs.append)
    finally:
        summaries = [_publish(run, training) for run in runs if read_rows(run.metrics)]
    if sections.general.verbose:
        print(json.dumps(summaries[0], indent=2))
    if sections.evaluation.render and (file := data.eval_problems_file or data.problems_file):
        trial = Trial(**vars(sections.evaluation), seed=settings.seed)
        _score(str(runs[0].checkpoints / "best"), usable_problems(file), trial)


def _earlier_links(training: Training) -> list[Path]:
    homes = [(training.log_dir, (LOG, SUMMARY, CURVES)), (training.checkpoint_dir, MODELS)]
    homes = [(local_path(home).expanduser(), names) for home, names in homes]
    return [path for home, names in homes for name in names for path in home.glob(name)]


def _publish(run: RunFolder, training: Training) -> dict[str, Any]:
    """Writes the reference's reports into the run, and links them where it puts them."""
    rows, table = read_rows(run.metrics), io.StringIO()
    lines = [[row["step"] // EPISODE, *map(row.get, COLUMNS.values())] for row in rows]
    csv.writer(table).writerows([["episode", *COLUMNS], *lines])
    summary = {"run": str(run.path), "episodes": lines[-1][0], "seconds": rows[-1]["wall_time"]}
    summary |= {f"final_{name}": rows[-1].get(metric) for name, metric in COLUMNS.items()}
    evaluations = [row["eval_return"] for row in rows if "eval_return" in row]
    summary["best_eval_reward"] = max(evaluations, default=None)
    write_atomically(run.path / LOG, table.getvalue().encode())
    write_atomically(run.path / SUMMARY, json.dumps(summary, indent=2).encode())
    drawn = [x for x in COLUMNS.values() if x != "episode_length" and any(x in r for r in rows)]
    plots.plot({run.path.name: rows}, run.path / CURVES, drawn)

    models, period = Path(training.checkpoint_dir), EPISODE * training.save_frequency
    links = {Path(training.log_dir, name): run.path / name for name in (LOG, SUMMARY, CURVES)}
    links |= {models / "best_model": run.checkpoints / "best", models / "final_model": run.path}
    for step in Checkpoints(run.checkpoints).steps():
        if step and step % period == 0 and not training.save_best_only:
            links[models / f"checkpoint_ep{step // EPISODE}"] = run.checkpoints / str(step)
    with accessing(models, "write to"):
        models.expanduser().mkdir(parents=True, exist_ok=True)
        for link in filter(Path.is_symlink, _earlier_links(training)):
            link.unlink()
        for link, target in links.items():
            link.expanduser().symlink_to(target.absolute())
    return summary


def evaluate(arguments: list[str]) -> None:
    parser = Parser.for_script("experiments/codegen.py evaluate", "Score episodes, with no search.")
    parser.add_argument("--model", help="a run, a checkpoint in one, or pretrained/codegen")
    parser.add_argument("--compare", nargs="+", metavar="MODEL", help="print a row for each")
    parser.add_argument("--problems", required=True, metavar="FILE.json")
    parser.add_argument("--output", type=Path, metavar="FILE.json", help="gets the results")
    parser.add_settings(Trial, vars(Trial()))
    flags = parser.parse(arguments)
    model, others, file, output = map(flags.pop, ("model", "compare", "problems", "output"))
    if not (models := list(dict.fromkeys(filter(None, [model, *(others or [])])))):
        parser.error("give --model or --compare")
    trial, problems = Trial(**flags), usable_problems(file)
    if output is not None and output.exists() and output.samefile(Path(file).expanduser()):
        parser.error("--output would overwrite --problems")
    results = [_score(path, problems, trial) for path in models]

    width = max(map(len, ["model", *models]))
    print(f"{'model':{width}}  reward     std  median  success  length")
    for path, r in zip(models, results, strict=True):
        rewards = " ".join(f"{r[f'{name}_reward']:7.2f}" for name in ("mean", "std", "median"))
        print(f"{path:{width}} {rewards} {r['success_rate']:8.1%} {r['mean_length']:7.1f}")
    for r in [] if others else results[0]["problems"]:
        print(f"\n# {r['function_name']}: {r['successes']} of {r['attempts']} attempts pass")
        print(r["best_code"], end="")
    if output is not None:
        write_atomically(output, json.dumps(results if others else results[0], indent=2).encode())


def _score(model: str, problems: list[Problem], trial: Trial) -> dict[str, Any]:
    run, made = solver.open_writer(model), []
    for attempt in attempts(run, problems, trial.num_episodes, trial.seed, trial.deterministic):
        made.append(attempt)
        if trial.render:
            verdict = "passes" if attempt.solved else "fails"
            print(f"# Episode {len(made)} {verdict}; reward {attempt.reward:.2f}\n{attempt.code}")

    def tally(number: int) -> dict[str, Any]:
        own = [x for x in made if x.problem == number]
        best = max(own, key=lambda x: (x.solved, x.reward, -len(x.code)))
        counts = {"attempts": len(own), "successes": sum(x.solved for x in own)}
        return {"function_name": problems[number].name, **counts, "best_code": best.code}

    rewards = [x.reward for x in made]
    return {
        "model": model,
        "episodes": len(made),
        "mean_reward": statistics.fmean(rewards),
        "std_reward": statistics.pstdev(rewards),
        "median_reward": statistics.median(rewards),
        "success_rate": statistics.fmean(x.solved for x in made),
        "mean_length": statistics.fmean(x.length for x in made),
        "problems": list(map(tally, range(len(problems)))),
    }


def main(arguments: list[str]) -> None:
    common.dispatch({"train": train, "evaluate": evaluate}, __doc__, arguments)


if __name__ == "__main__":
    sys.exit(entry.run(main, sys.argv[1:]))
