"""The world model on the lander, with the options of the reference (lucidrains/x-transformers-rl).

python experiments/world_model.py
python experiments/world_model.py --continuous-actions --evolutionary false
"""

import sys
from typing import Any

from jaxrl.cli import entry, play
from jaxrl.cli.flags import Parser
from jaxrl.runs.execute import lifecycle
from jaxrl.runs.store import config, yaml_io
from jaxrl.runs.store.folder import dated

NAME = "world-model"


def translate(arguments: list[str]) -> tuple[Any, dict[str, Any]]:
    """The run's config, and the flags that are no part of it."""
    preset = yaml_io.read_mapping(config.preset_path(NAME))
    parser = Parser.for_script("experiments/world_model.py", "Train the world model on the lander.")
    add = parser.add_argument
    add("--continuous-actions", action="store_true", help="two throttles in place of four actions")
    add(
        "--evolutionary",
        nargs="?",
        const=True,
        metavar="true|false",
        help="the same as --evolution",
    )
    add("--out", metavar="DIR", help="the run folder; none is a new one under runs/")
    add("--resume", action="store_true", help="continue the run in --out, if any")
    add("--video", action="store_true", help="then record an episode, as landing.mp4 in the run")
    defaults = vars(config.merge(preset))
    parser.add_settings(
        config.config_class(NAME), {k: x for k, x in defaults.items() if k != "agent"}
    )
    flags = parser.parse(arguments)
    own = {name: flags.pop(name) for name in ("out", "resume", "video")}
    if own["resume"] and own["out"] is None:
        parser.error("--resume needs --out")
    if (
        flags.pop("continuous_actions")
        and flags.setdefault("env", "lander-continuous") != "lander-continuous"
    ):
        parser.error("--continuous-actions stands for --env lander-continuous; give one of them")
    if (evolutionary := flags.pop("evolutionary")) is not None:
        if "evolution" in flags:
            parser.error("--evolutionary stands for --evolution; give one of them")
        flags["evolution"] = evolutionary
    if own["resume"]:
        preset |= lifecycle.retuned_since(own["out"], NAME)
    return config.merge(preset, flags), own


def main(arguments: list[str]) -> None:
    settings, flags = translate(arguments)
    run = lifecycle.start(settings, flags["out"], dated(NAME), flags["resume"])
    if flags["video"]:
        play.play([f"--video={run.path / 'landing.mp4'}", "--", str(run.path)])


if __name__ == "__main__":
    sys.exit(entry.run(main, sys.argv[1:]))
