"""Humanoids, with the flags of the reference (rohanpsingh/LearningHumanoidWalking).

python experiments/humanoid.py train --env jvrc_walk --num-procs 12
python experiments/humanoid.py eval --logdir runs
"""

import math
import sys
from pathlib import Path
from typing import Any

import common
import jaxrl
from jaxrl.cli import entry, play
from jaxrl.cli.flags import Parser, whole_number
from jaxrl.runs.execute import lifecycle
from jaxrl.runs.store import config, loading, pretrained, yaml_io
from jaxrl.runs.store.folder import RunFolder, dated
from jaxrl_envs.support.files import accessing

STEPS_PER_SECOND = 40

# The flags that are a setting under another name: spelling, setting, default and help.
RENAMED = [
    ("--lr", "learning_rate", 1e-4, "Adam's step size"),
    ("--eps", "adam_epsilon", 1e-5, "added to Adam's denominator"),
    ("--max-grad-norm", "max_grad_norm", 0.5, "gradients are scaled down to this norm"),
    ("--gamma", "gamma", 0.99, "discount"),
    ("--lam", "gae_lambda", 0.95, "decay of the advantage trace"),
    ("--clip", "clip_epsilon", 0.2, "probability ratios are clipped to 1 +- this"),
    ("--epochs", "num_epochs", 3, "passes over each batch"),
    ("--std-dev", "initial_std", 0.223, "of the actions, in radians"),
    ("--mirror-coeff", "mirror_coef", 0.4, "weight of the mirror loss"),
    ("--imitate", "imitate", None, "a run whose actions to be drawn towards"),
    ("--imitate-coeff", "imitation_coef", 0.3, "weight of the imitation loss"),
    ("--seed", "seed", 0, "random seed"),
]


def parse_train(arguments: list[str]) -> dict[str, Any]:
    parser = Parser.for_script("experiments/humanoid.py train", "Train PPO into a run folder.")
    add, count = parser.add_argument, {"type": whole_number, "metavar": "N"}
    add("--env", required=True, help="h1, jvrc_walk, jvrc_step, h1_walk, mujoco/h1, ...")
    for flag, name, default, text in RENAMED:
        add(flag, dest=name, default=default, metavar="X", help=text)
    add("--n-itr", default=20_000, help="iterations", **count)
    add("--num-procs", default=12, help="parallel environments", **count)
    add("--max-traj-len", default=400, help="steps in a rollout, and in an episode", **count)
    add("--minibatch-size", default=64, help="at most; sequences if --recurrent", **count)
    add("--eval-freq", default=100, help="iterations between evaluations", **count)
    add("--input-norm-steps", default=100_000, help="unused, as in the reference", **count)
    add("--entropy-coeff", default=0.0, type=float, metavar="X", help="of the mean over joints")
    add("--learn-std", action="store_true", help="learn the actions' standard deviation")
    add("--no-mirror", action="store_true", help="no mirror loss")
    add("--recurrent", action="store_true", help="an LSTM in the actor and in the critic")
    add("--device", default="auto", type=str.lower, choices=("auto", "cpu", "cuda"), help="for JAX")
    add("--logdir", default="runs", type=Path, metavar="DIR", help="where the run's folder goes")
    add("--yaml", type=Path, metavar="FILE", help="a mapping of the environment's arguments")
    add("--continued", metavar="RUN", help="go on to --n-itr iterations, with that run's settings")
    return parser.parse(arguments)


def translate(flags: dict[str, Any]) -> config.RunConfig:
    """Minibatches must divide the batch, so they shrink to the next size that does."""
    envs, steps, recurrent = flags["num_procs"], flags["max_traj_len"], flags["recurrent"]
    env_args = {"max_episode_steps": steps}
    env_args |= yaml_io.read_mapping(flags["yaml"]) if flags["yaml"] else {}
    joints = math.prod(jaxrl.make_env(flags["env"], **env_args).action_space.shape or ())
    units = envs * (1 if recurrent else steps)
    settings = {name: flags[name] for _, name, *_ in RENAMED} | {
        "agent": "ppo",
        "env": flags["env"],
        "env_args": env_args,
        "total_steps": flags["n_itr"] * envs * steps,
        "eval_every": flags["eval_freq"] * envs * steps,
        "log_every": envs * steps,
        "num_envs": envs,
        "num_steps": steps,
        "num_minibatches": common.num_minibatches(units, flags["minibatch_size"]),
        "hidden_sizes": [256] if recurrent else [256, 256],
        "lstm_size": 256 if recurrent else 0,
        "activation": "relu",
        "learn_std": flags["learn_std"],
        "entropy_coef": flags["entropy_coeff"] / joints,
        "value_coef": 1,
        "anneal_learning_rate": False,
    }
    return config.merge(settings, {"mirror_coef": 0} if flags["no_mirror"] else {})


def train(arguments: list[str]) -> None:
    flags = parse_train(arguments)
    common.use_device(flags["device"])
    if flags["continued"] is None:
        settings = translate(flags)
        lifecycle.start(settings, None, dated(settings.env), parent=flags["logdir"])
        return
    folder, _ = loading.locate(flags["continued"])
    before: Any = folder.read_config()
    if before.env.lower() != flags["env"].lower():
        raise jaxrl.UsageError(f"{folder.path} was trained on {before.env}, not {flags['env']}")
    lifecycle.resume(folder, {"total_steps": flags["n_itr"] * before.steps_per_iteration})


def evaluate(arguments: list[str]) -> None:
    parser = Parser.for_script("experiments/humanoid.py eval", "Record the mean action's episode.")
    add = parser.add_argument
    where = "a run, a checkpoint in one, or a folder of runs, of which the newest plays"
    add("--path", "--logdir", default="runs", type=Path, metavar="DIR", help=where)
    add("--out-dir", type=Path, metavar="DIR", help="none is the run's videos/")
    add("--ep-len", default=10, type=whole_number, metavar="N", help="seconds")
    add("--seed", default=0, metavar="X", help="of the episode")
    flags = parser.parse(arguments)
    if not RunFolder(path := flags["path"]).holds_run():
        path = common.newest_run(path.glob("*")) or path
    run, _ = loading.locate(path)
    run.check_is_run()
    out = flags["out_dir"] or (Path() if pretrained.is_shipped(run) else run.path) / "videos"
    with accessing(out, "write to"):
        out.mkdir(parents=True, exist_ok=True)
    video, steps = out / f"{dated('episode')}.mp4", flags["ep_len"] * STEPS_PER_SECOND
    options = [
        f"--video={video}",
        f"--seed={flags['seed']}",
        f"--env-args=max_episode_steps={steps}",
    ]
    play.play([*options, "--", str(path)])


def main(arguments: list[str]) -> None:
    common.dispatch({"train": train, "eval": evaluate}, __doc__, arguments)


if __name__ == "__main__":
    sys.exit(entry.run(main, sys.argv[1:]))
