"""IQN, with the flags of the reference implementation (BY571/IQN-and-Extensions).

python experiments/iqn.py -env CartPole-v1 -info run1 -frames 50000 -eval_every 5000
"""

import shutil
import sys
from typing import Any

from gymnasium.spaces import Box

import jaxrl
from jaxrl.cli import entry
from jaxrl.cli.flags import Parser, whole_number
from jaxrl.runs.execute import lifecycle
from jaxrl.runs.store import config
from jaxrl.runs.store.folder import dated

NETWORKS = ("iqn", "noisy_iqn", "dueling", "noisy_dueling")
AGENTS = [network + replay for network in NETWORKS for replay in ("", "+per")]

# The flags that are a setting under another name: spellings, setting, default and help.
RENAMED = [
    ("-env", "env", "BreakoutNoFrameskip-v4", "an environment with discrete actions"),
    ("-frames", "total_steps", 10_000_000, "agent steps over all workers"),
    ("-eval_every", "eval_every", 250_000, "steps between evaluations"),
    ("-eval_runs", "eval_episodes", 2, "episodes in an evaluation, at epsilon 0.001"),
    ("-seed", "seed", 1, "random seed"),
    ("-munchausen", "munchausen", 0, "1 turns Munchausen targets on"),
    ("-n_step", "n_step", 1, "rewards in a target"),
    ("-m --memory-size", "replay_size", 100_000, "transitions in replay, over all workers"),
    ("-lr", "learning_rate", 2.5e-4, "Adam's step size"),
    ("-g --gamma", "gamma", 0.99, "discount"),
    ("-t --tau", "target_rate", 1e-3, "rate of the soft target update"),
    ("-eps_frames", "epsilon_steps", None, "steps in which epsilon falls; none is frames / 10"),
    ("-min_eps", "epsilon_end", 0.01, "final epsilon"),
    ("-K", "num_action_quantiles", 8, "quantile samples that value an action"),
    ("-double", "double", 0, "1 lets the online network pick the next action"),
    ("-warmup", "warmup_steps", 1_000, "steps before learning starts"),
    ("-checkpoint --checkpoint", "init_from", None, "start from a run, or a checkpoint in it"),
]


def parse(arguments: list[str]) -> dict[str, Any]:
    parser = Parser.for_script("experiments/iqn.py", "Train IQN into a run folder under runs/.")
    add, count = parser.add_argument, {"type": whole_number, "metavar": "N"}
    add("-agent", default="iqn", type=str.lower, choices=AGENTS, help="+per prioritises replay")
    for spellings, name, default, text in RENAMED:
        add(*spellings.split(), dest=name, default=default, metavar="X", help=text)
    add("-N", default=8, help="quantile samples", **count)
    add("-bs", "--batch-size", default=32, help="transitions in an update, per worker", **count)
    add("-layer_size", default=512, help="width of the hidden layers", **count)
    add("-w", "--worker", default=1, help="parallel environments", **count)
    add("-info", metavar="NAME", help="the run's folder under runs/")
    add("-save_model", default=1, type=int, choices=(0, 1), help="0 keeps no weights at the end")
    return parser.parse(arguments)


def translate(flags: dict[str, Any]) -> config.RunConfig:
    """An iteration steps every worker once, and makes one update."""
    settings = {name: flags[name] for _, name, *_ in RENAMED} | {
        "agent": "iqn",
        "noisy": "noisy" in flags["agent"],
        "dueling": "dueling" in flags["agent"],
        "prioritized": "+per" in flags["agent"],
        "num_envs": flags["worker"],
        "num_updates": 1,
        "batch_size": flags["batch_size"] * flags["worker"],
        "hidden_sizes": [flags["layer_size"]],
        "head_size": flags["layer_size"],
        "num_quantiles": flags["N"],
        "num_target_quantiles": flags["N"],
        "anneal_learning_rate": False,
        "adam_epsilon": 3.125e-4,  # As in Dopamine's IQN.
        "normalize_observations": False,
        "max_grad_norm": 1,
        "eval_epsilon": 0.001,
    }
    space = jaxrl.make_env(flags["env"]).observation_space
    if isinstance(space, Box) and len(space.shape) == 3:
        settings |= {"hidden_sizes": []}
        if space.dtype == "uint8":  # A screen, as in Atari.
            settings |= {"frame_stack": 4 if space.shape[-1] <= 3 else 1, "clip_rewards": True}
            settings |= {"eval_max_steps": 27_000, "save_replay": False}
    if settings["epsilon_steps"] is None:
        frames = config.merge(settings | {"epsilon_steps": 1}).total_steps
        settings["epsilon_steps"] = -(-frames // 10)
    return config.merge(settings)


def main(arguments: list[str]) -> None:
    flags = parse(arguments)
    name = flags["info"] or dated(f"{flags['agent']}-{flags['env']}")
    folder = lifecycle.start(translate(flags), None, name)
    if not flags["save_model"]:
        shutil.rmtree(folder.checkpoints)
        print("-save_model is 0, so the weights were not kept")


if __name__ == "__main__":
    sys.exit(entry.run(main, sys.argv[1:]))
