"""`jaxrl play`."""

import contextlib
import dataclasses
import logging
import math
import numbers
import os
from pathlib import Path
from typing import Any

import jax

from jaxrl.agents.q_learning.policy import IQNPolicy
from jaxrl.agents.world_model.policy import MAX_IMAGINED, WorldModelPolicy
from jaxrl.cli.flags import Parser
from jaxrl.cli.trial import Trial, TrialOptions, open_trial
from jaxrl.core.evaluation import MAX_EPISODES
from jaxrl.core.policy import Policy
from jaxrl.viewer.episodes import Frame, Outcome, watch_episodes
from jaxrl_envs import Env, UsageError
from jaxrl_envs.drawing.single import open_drawn
from jaxrl_envs.registry import locator
from jaxrl_envs.support.settings import setting

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options(TrialOptions):
    episodes: int = setting(1, "to play, one after another", low=1, high=MAX_EPISODES)
    member: int = setting(0, "which of the run's seeds plays, counted from 0", low=0)
    imagine: int = setting(
        0, "for a world model: steps to dream ahead, as images or a path", low=0, high=MAX_IMAGINED
    )


def play(arguments: list[str]) -> None:
    """Watch a run's policy in a window, or record it."""
    parser = Parser("play", play.__doc__)
    parser.add_argument("run", metavar="RUN", help="a run folder")
    parser.add_argument("--video", type=Path, metavar="FILE", help="record to .mp4, .webm or .gif")
    parser.add_settings(Options, vars(Options()))
    flags = parser.parse(arguments)
    path, file = flags.pop("run"), flags.pop("video")
    options = Options(**flags)
    prepare_screen(file)
    show_trial(open_trial(path, options), options, file)


def prepare_screen(file: Path | None) -> None:
    """To be called before any simulator is built."""
    # Many simulators draw with pygame, which complains of every device that it cannot find.
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
    if file:
        from jaxrl.viewer import video

        video.check_path(file)
        prepare_offscreen()


def prepare_offscreen() -> None:
    """Lets pygame draw with no window. Under its `dummy` driver, some environments draw nothing."""
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
    if os.environ.get("SDL_VIDEODRIVER", "dummy") == "dummy":
        os.environ["SDL_VIDEODRIVER"] = "offscreen"


def show_trial(trial: Trial, options: Options, file: Path | None) -> None:
    show(_member(trial, options.member), trial.run.config, trial.env, trial.env_name, options, file)


def show(
    policy: Policy, config: Any, env: Env, env_id: str, options: Options, file: Path | None
) -> None:
    """Plays in a window, or into `file`. `config` is the one that built the policy."""
    # Imported here, so that the other commands do not wait for PyAV and Pillow.
    from jaxrl.viewer import dreams, layout, paths, returns, video, vision, window

    panels: list[layout.Panel] = []
    if vision.alters_pictures(config):
        panels.append(vision.VisionPanel(policy, config.frame_stack))
    if isinstance(policy, IQNPolicy):
        panels.append(returns.ReturnsPanel(policy))
    overlay = None
    if options.imagine:
        if not isinstance(policy, WorldModelPolicy):
            raise UsageError("only a world model can imagine")
        if policy.behavior.model.network.sees_images:
            panels.append(dreams.DreamPanel(policy, options.imagine, config.frame_stack))
        elif (locate := locator(env, env_id)) and vision.keeps_vectors(config):
            overlay = paths.Paths(policy, options.imagine, locate)
        else:
            raise UsageError(
                "--imagine draws only images, or the path of a lander or of another world that "
                "has `locate`, if its observations are unchanged"
            )
    compose, rate = layout.Layout(panels, overlay).compose, _rate(env)
    screen = video.record(file, rate) if file else window.open_window(env_id, rate)

    key, finished = jax.random.fold_in(jax.random.key(options.seed), options.member), 0
    all_black = True
    with screen as display, contextlib.closing(open_drawn(env, options.seed)) as simulator:
        for event in watch_episodes(policy, simulator, key, options.episodes, options.max_steps):
            if isinstance(event, Frame):
                display(compose(event))
                all_black = all_black and not event.picture.any()
            else:
                finished += 1
                print(f"episode {finished}  {_describe(event)}", flush=True)
    if all_black:
        _log.warning("every picture that %s rendered was black", env_id)
    if file:
        print(file)


def _member(trial: Trial, member: int) -> Policy:
    if member >= (seeds := trial.run.config.seeds):
        raise UsageError(f"member must be below the run's number of seeds, {seeds}, not {member}")
    return jax.tree.map(lambda x: x[member], trial.policy) if seeds > 1 else trial.policy


def _rate(env: Env) -> float:
    rate = env.frames_per_second
    if not isinstance(rate, numbers.Real) or not 0.1 <= float(rate) < math.inf:
        raise UsageError(f"the environment's frames_per_second must be at least 0.1, not {rate!r}")
    return float(rate)


def _describe(outcome: Outcome) -> str:
    text = f"return {outcome.total:.2f}  length {outcome.length}"
    if outcome.diverged:
        return f"{text}  (ended early on NaN or a huge value)"
    return text if outcome.ended else f"{text}  (cut at --max-steps)"
