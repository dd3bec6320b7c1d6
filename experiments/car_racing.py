"""CarRacing from edge images, with the flags of the reference (heihachi78/gym-car).

python experiments/car_racing.py train --total-timesteps 2e6
python experiments/car_racing.py play
python experiments/car_racing.py evaluate --checkpoint pretrained/car-racing
"""

import dataclasses
import sys
from pathlib import Path
from typing import Any

import jax

import common
import jaxrl
from jaxrl.cli import entry, evaluate, play
from jaxrl.cli.flags import Parser, whole_number
from jaxrl.cli.trial import open_trial
from jaxrl.core.behavior import Behavior
from jaxrl.runs.execute import lifecycle
from jaxrl.runs.report.progress import say
from jaxrl.runs.store import config, loading
from jaxrl.runs.store.checkpoints import Checkpoints
from jaxrl.runs.store.folder import RunFolder, dated
from jaxrl_envs import Env, spaces
from jaxrl_envs.registry import shared_arguments
from jaxrl_envs.support.files import accessing
from jaxrl_envs.wrappers import Filter

NAME, EPISODE_STEPS = "car-racing", 1000
ENVS = f"{NAME}, gymnasium/CarRacing-v3 or envpool/CarRacing-v3"

# The flags that are a setting under another name: spelling, setting, default and help.
RENAMED = [
    ("--total-timesteps", "total_steps", 2_000_000, "environment steps"),
    ("--num-envs", "num_envs", 16, "parallel environments"),
    ("--num-steps", "num_steps", 2048, "steps of each environment in a rollout"),
    ("--num-epochs", "num_epochs", 4, "passes over each rollout"),
    ("--seq-len", "sequence_length", 32, "steps that the LSTM's gradient reaches back"),
    ("--learning-rate", "learning_rate", 2.5e-4, "Adam's step size, which falls linearly to 0"),
    ("--gamma", "gamma", 0.99, "discount"),
    ("--gae-lambda", "gae_lambda", 0.95, "decay of the advantage trace"),
    ("--clip-epsilon", "clip_epsilon", 0.2, "probability ratios are clipped to 1 +- this"),
    ("--value-coef", "value_coef", 0.5, "weight of the critic's mean squared error"),
    ("--entropy-coef", "entropy_coef", 0.03, "weight of the entropy bonus"),
    ("--max-grad-norm", "max_grad_norm", 0.5, "gradients are scaled down to this norm"),
    ("--adam-eps", "adam_epsilon", 1e-5, "added to Adam's denominator"),
    ("--num-lstm-layers", "lstm_layers", 1, "LSTMs, one after another"),
    ("--save-interval", "keep_every", 250_000, "steps between checkpoints that are kept"),
    ("--seed", "seed", 0, "random seed"),
]
EDGES = {"grey_images": True, "sharpen_images": 1, "edge_thresholds": [50, 150], "shrink_images": 2}


def _parser(command: str, description: str) -> Parser:
    parser = Parser.for_script(f"experiments/car_racing.py {command}", description)
    devices = {"type": str.lower, "choices": ("cuda", "cpu")}
    parser.add_argument("--device", default="cuda", help="cuda falls back to the CPU", **devices)
    return parser


def _parse(parser: Parser, arguments: list[str]) -> dict[str, Any]:
    flags = parser.parse(arguments)
    common.use_device("cpu" if flags.pop("device") == "cpu" else "auto")
    return flags


def parse_train(arguments: list[str]) -> dict[str, Any]:
    parser = _parser("train", "Train LSTM-PPO into a run folder.")
    add, count = parser.add_argument, {"type": whole_number, "metavar": "N"}
    add("--env", default=NAME, help=ENVS)
    for flag, name, default, text in RENAMED:
        add(flag, dest=name, default=default, metavar="X", help=text)
    add("--batch-size", default=64, help="sequences in a minibatch, at most", **count)
    add("--hidden-size", default=512, help="width of the LSTM and of each head", **count)
    add("--log-interval", default=10, help="episodes between rows of metrics, at least", **count)
    add("--rgb", action="store_true", help="see the cropped colour image, not its edges")
    folder = {"type": Path, "metavar": "DIR"}
    add("--log-dir", default="runs", help="gets the run's folder, with its TensorBoard", **folder)
    add("--checkpoint-dir", default="checkpoints", help="gets a link to its checkpoints", **folder)
    add("--checkpoint", metavar="RUN", help="continue that run, with its own settings")
    return _parse(parser, arguments)


def translate(flags: dict[str, Any]) -> Any:
    """Minibatches must divide the batch, so they shrink to the next size that does."""
    settings = {name: flags[name] for _, name, *_ in RENAMED} | {
        "agent": "ppo",
        "env": flags["env"],
        "env_args": shared_arguments(NAME, flags["env"], {"continuous": False}),
        "log_every": flags["log_interval"] * EPISODE_STEPS,
        "eval_episodes": 5,
        "crop_images": [0, 80, 0, 96],
        "conv_channels": [32, 64, 64],
        "conv_sizes": [4, 4, 3],
        "conv_strides": [2, 2, 2],
        "conv_padding": 1,
        "hidden_sizes": [256],
        "activation": "relu",
        "lstm_size": flags["hidden_size"],
        "head_size": flags["hidden_size"],
        "shared_network": True,
        "num_minibatches": 1,
    }
    made: Any = config.merge(settings, {} if flags["rgb"] else EDGES)
    sequences = made.batch_size // made.window
    count = common.num_minibatches(sequences, flags["batch_size"])
    return dataclasses.replace(made, num_minibatches=count)


def train(arguments: list[str]) -> None:
    flags = parse_train(arguments)
    if flags["checkpoint"] is not None:
        return _resume(flags, {word.partition("=")[0].replace("_", "-") for word in arguments})

    def link(run: RunFolder) -> None:
        if (home := flags["checkpoint_dir"]).resolve() != run.path.parent.resolve():
            with accessing(home, "write to"):
                home.mkdir(parents=True, exist_ok=True)
                (home / run.path.name).symlink_to(run.checkpoints, target_is_directory=True)

    lifecycle.start(translate(flags), None, dated(NAME), parent=flags["log_dir"], prepare=link)


def _resume(flags: dict[str, Any], given: set[str]) -> None:
    """The reference's users repeat their flags, so only those that contradict the run are wrong."""
    folder, which = loading.locate(flags["checkpoint"])
    saved: Any = folder.read_config()
    if saved.agent != "ppo":
        raise jaxrl.UsageError(f"{folder.path} is a run of {saved.agent}; use jaxrl resume")
    if which not in ("latest", str(max(Checkpoints(folder.checkpoints).steps(), default=0))):
        raise jaxrl.UsageError(
            f"a run continues from its latest checkpoint, not from {which}; to start from that "
            f"one's weights: jaxrl train {NAME} --config {folder.path / 'config.yaml'} --init-from"
        )
    names = {flag: name for flag, name, *_ in RENAMED} | {
        "--env": "env",
        "--batch-size": "num_minibatches",
        "--hidden-size": "lstm_size",
        "--log-interval": "log_every",
        "--rgb": "edge_thresholds",
    }
    own = {name: getattr(saved, name) for flag, name, *_ in RENAMED if flag not in given}
    wanted = vars(translate(flags | own))
    changes = {name: wanted[name] for flag, name in names.items() if flag in given}
    lifecycle.resume(folder, lifecycle.allowed_changes(folder, changes))


def watch(arguments: list[str]) -> None:
    parser = _parser("play", "Show a greedy episode beside what the agent sees.")
    add, policy = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    policy("--checkpoint", metavar="RUN", help=f"none is the newest runs/{NAME}*, or the shipped")
    policy("--random", action="store_true", help="take random actions")
    add("--video", type=Path, metavar="FILE", help="record to .mp4, .webm or .gif")
    _add_trial_flags(parser)
    flags = _parse(parser, arguments)
    path, at_random, file = (flags.pop(name) for name in ("checkpoint", "random", "video"))
    options = play.Options(**flags)
    play.prepare_screen(file)
    if at_random:
        settings = translate(parse_train([f"--env={options.env or NAME}"]))
        env = jaxrl.make_env(settings.env, **settings.env_args)
        policy = _random_policy(env, settings.preprocessing(env.observation_space))
        return play.show(policy, settings, env, settings.env, options, file)
    if path is None:
        path = str(common.newest_run(Path("runs").glob(f"{NAME}*")) or f"pretrained/{NAME}")
        say(f"playing {path}")
    play.show_trial(open_trial(path, options), options, file)


def _random_policy(env: Env, preprocess: Filter) -> jaxrl.Policy:
    """Picks among the `Discrete` actions of `env` with equal chances."""
    actions = env.action_space
    if not isinstance(actions, spaces.Discrete):
        raise jaxrl.UsageError(f"random actions must be Discrete, not {spaces.describe(actions)}")

    def act(_: None, seen: Any, memory: None, start: jax.Array, key: jax.Array) -> tuple[Any, None]:
        return int(actions.start) + jax.random.randint(key, start.shape, 0, int(actions.n)), None

    behavior = Behavior(
        env.observation_space,
        actions,
        recipe="random",
        preprocess=preprocess,
        initial_memory=lambda size: None,
        act=act,
        evaluation_needs_key=True,
    )
    return jaxrl.Policy(None, behavior)


def score(arguments: list[str]) -> None:
    parser = _parser("evaluate", "Score greedy episodes.")
    parser.add_argument("--checkpoint", required=True, metavar="RUN", help="or a checkpoint in one")
    parser.add_argument("--episodes", default=5, metavar="N", help="to play")
    _add_trial_flags(parser)
    flags = _parse(parser, arguments)
    path = flags.pop("checkpoint")
    evaluate.evaluate([*(f"--{k}={x}" for k, x in flags.items() if x is not None), "--", path])


def _add_trial_flags(parser: Parser) -> None:
    parser.add_argument("--env", help=f"{ENVS}; none is the run's")
    parser.add_argument("--seed", default=0, metavar="X", help="of the episodes")


def main(arguments: list[str]) -> None:
    common.dispatch({"train": train, "play": watch, "evaluate": score}, __doc__, arguments)


if __name__ == "__main__":
    sys.exit(entry.run(main, sys.argv[1:]))
