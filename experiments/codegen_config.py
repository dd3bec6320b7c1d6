"""The reference implementation's YAML file, and the run that it stands for."""

import dataclasses
import math
from pathlib import Path
from typing import Any, Literal, NamedTuple

from jaxrl.runs.store import config, yaml_io
from jaxrl.synthesis.network import TEMPERATURE
from jaxrl_envs import UsageError
from jaxrl_envs.support.files import local_path
from jaxrl_envs.support.settings import Settings, setting

EPISODE = 8
"""Steps that count as one episode. It is about the length of one that fails."""

_section = dataclasses.dataclass(frozen=True, kw_only=True)


@_section
class Environment(Settings):
    max_steps: int = setting(50, "actions in an episode, at most", low=1)


@_section
class Agent(Settings):
    hidden_dim: int = setting(512, "width of the network", low=1, high=8192)
    learning_rate: float = setting(1e-4, "Adam's step size", low=0)
    gamma: float = setting(0.99, "discount", low=0, high=1)
    epsilon_start: float = setting(1.0, "chance of a random action at first", low=0, high=1)
    epsilon_end: float = setting(0.01, "and in the end", low=0, high=1)
    epsilon_decay: float = setting(0.995, "for each episode", above=0, high=1)
    buffer_capacity: int = setting(50_000, "transitions kept", low=2)
    batch_size: int = setting(64, "transitions in a gradient step", low=1)
    min_buffer_size: int = setting(1000, "transitions before learning starts", low=0)
    target_update_frequency: int = setting(10, "episodes between copies", low=1)
    device: Literal["cpu", "cuda", "auto"] = setting("cpu", "to train on")
    init_from: str | None = setting(None, "a run to take weights from")


@_section
class Training(Settings):
    num_episodes: int = setting(5000, "to train for", low=1)
    train_frequency: int = setting(1, "steps between gradient steps", low=1, high=EPISODE)
    eval_frequency: int = setting(50, "episodes between evaluations", low=1)
    save_frequency: int = setting(100, "episodes between checkpoints that are kept", low=1)
    log_frequency: int = setting(10, "episodes between rows of metrics", low=1)
    log_dir: str = setting("experiments/logs", "gets the run's folder")
    checkpoint_dir: str = setting("experiments/models", "gets links to its checkpoints")
    save_best_only: bool = setting(False, "keep only the best and the last")


@_section
class Reward(Settings):
    type: str = setting("code_quality", "or sparse, curriculum or my_module:function")
    correctness_weight: float = setting(10.0, "in code_quality")
    quality_weight: float = setting(2.0, "in code_quality")
    efficiency_weight: float = setting(1.0, "in code_quality")
    progress_weight: float = setting(0.5, "in code_quality")


@_section
class Evaluation(Settings):
    num_episodes: int = setting(20, "in each evaluation", low=1)
    deterministic: bool = setting(True, "of the episodes that render prints")
    render: bool = setting(False, "print the best model's programs after training")


@_section
class Data(Settings):
    problems_file: str | None = setting(None, "none is generated problems")
    eval_problems_file: str | None = setting(None, "these choose the best model")


@_section
class General(Settings):
    seed: int = setting(42, "random seed", low=0)
    verbose: bool = setting(True, "print a summary after training")


_UNUSED = {
    Environment: ("vocab_size", "render_frequency"),
    Agent: ("state_dim", "action_dim"),
    Training: ("max_timesteps",),
}


class Sections(NamedTuple):
    environment: Environment
    agent: Agent
    training: Training
    reward: Reward
    evaluation: Evaluation
    data: Data
    general: General


def read(path: Path) -> tuple[Sections, list[str]]:
    """The file's settings, and the keys in it that have no effect here."""
    classes = Sections.__annotations__
    names = [name for name in classes if name != "general"]  # Its keys stand at the top level.
    given = config.canonical_keys(
        yaml_io.read_mapping(path), [*names, "seed", "verbose"], "section"
    )
    given = {name: given.pop(name, None) for name in names} | {"general": given}
    sections, unused = [], []
    for name, cls in classes.items():
        if not isinstance(given[name], dict | None):
            raise UsageError(f"{path}: {name} must hold indented lines of the form `key: value`")
        keys = [field.name for field in dataclasses.fields(cls)]
        values = config.canonical_keys(
            given[name] or {}, [*keys, *_UNUSED.get(cls, ())], f"key of {name}"
        )
        unused += [key for key in values if key not in keys]
        sections.append(cls(**{key: x for key, x in values.items() if key in keys}))
    return Sections(*sections), unused


def translate(sections: Sections) -> Any:
    """The preset `codegen`, with these settings."""
    environment, agent, training, reward, evaluation, data, general = sections
    preset = yaml_io.read_mapping(config.preset_path("codegen"))
    files = {"problems": data.problems_file, "eval_problems": data.eval_problems_file}
    env_args = {key: str(local_path(x).expanduser().absolute()) for key, x in files.items() if x}
    env_args |= vars(environment)
    env_args |= {"reward" if key == "type" else key: x for key, x in vars(reward).items()}
    returns = {"code_quality": max(3.2 * reward.correctness_weight, 1), "curriculum": 10}
    scale, updates = returns.get(reward.type.lower(), 1), EPISODE // training.train_frequency

    # Epsilon falls in a line, and reaches its end when the reference's exponential does.
    first = agent.epsilon_start
    last = agent.epsilon_end if agent.epsilon_decay < 1 else first
    ratio, decay = max(last, 1e-3) / max(first, 1e-3), min(agent.epsilon_decay, 1 - 1e-9)
    settings = {
        "env_args": env_args,
        "network_args": {"width": agent.hidden_dim, "scale": scale},
        "huber_threshold": scale,
        "max_grad_norm": 10,
        "teacher_temperature": TEMPERATURE * scale,
        "teacher_coef": preset["teacher_coef"] * scale**2,
        "init_from": agent.init_from,
        "seed": general.seed,
        "num_envs": 1,
        "num_steps": EPISODE,
        "num_updates": updates,
        "total_steps": EPISODE * training.num_episodes,
        "log_every": EPISODE * training.log_frequency,
        "eval_every": EPISODE * training.eval_frequency,
        "keep_every": None if training.save_best_only else EPISODE * training.save_frequency,
        "eval_episodes": evaluation.num_episodes,
        "save_replay": False,
        "learning_rate": agent.learning_rate,
        "anneal_learning_rate": False,
        "gamma": agent.gamma,
        "epsilon_start": first,
        "epsilon_end": last,
        "epsilon_steps": max(1, round(EPISODE * math.log(ratio, decay))),
        "replay_size": agent.buffer_capacity,
        "batch_size": agent.batch_size,
        "warmup_steps": agent.min_buffer_size,
        "target_period": updates * agent.target_update_frequency,
    }
    return config.merge(preset, settings)
