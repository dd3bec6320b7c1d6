"""What a joystick run withstands in native MuJoCo, driven through its exported controller.

A trial is 10 s from a standstill, at 0.5 m/s unless its row says otherwise. It is lost when the
root tilts past 60° or sinks to 60% of its height. Trials differ in their starting angles, by up
to 0.02 rad, and in what their row draws. The rows that are no counts are the worst of three
trials of each command, after 2 s. The table has a figure for each seed of the run.
"""

import argparse
import collections
import dataclasses
import functools
import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import mujoco
import numpy as np

import jaxrl
from jaxrl_envs.humanoid.catalog import joystick_of
from learning import jaxrl as command_line
from published import published

sys.path.append(str(Path(__file__).parents[1] / "experiments"))
import drive

SECONDS, SETTLED, EVENT, WALK, STAND = 10, 2, 4, (0.5, 0, 0), (0, 0, 0)
CELL, FIELD = 0.1, 8
"""Of the height field, in metres: between its points, and from its middle to its edge."""
COMMANDS = [(x, 0, 0) for x in (-0.5, 0.25, 0.5, 1)]
COMMANDS += [(0, 0.3, 0), (0, -0.3, 0), (0, 0, 1), (0, 0, -1)]
MIXED = [(1, 0.3, 1), (1, -0.3, 1), (-0.5, 0.3, -1), (-0.5, 0.3, 1), (0.5, 0, 0.5)]
HELD = 3
"""Trials of each of those commands."""


@dataclasses.dataclass(frozen=True)
class Trial:
    command: Callable[[float], tuple] = lambda time: WALK
    delay: float = 0
    friction: float | None = None
    mass: float = 1
    shove: tuple[float, float] = (0, 0)
    shove_time: float = EVENT
    bumps: float = 0
    slope: float = 0


@dataclasses.dataclass(frozen=True)
class Outcome:
    stayed_up: bool
    distance: float
    """On a slope, only along it."""
    velocity: np.ndarray
    """This and the next two are means, once it has settled."""
    feet_apart: float
    at_limit: np.ndarray
    last_second: float = np.nan
    """The distance in it."""


class Course:
    """One robot's model, and the trials of controllers on it."""

    def __init__(self, task, file):
        body, names = task.body, task.body.robot.maker_names
        self.spec, self.models = drive.open_scene(file or body.robot.model), {}
        self.spec.compiler.discardvisual = True
        for joint in self.spec.joints:
            joint.name = names.get(joint.name, joint.name)
        ankles = (body.model.joint(body.model.body_jntadr[foot]).name for foot in body.feet)
        self.ankles = [names.get(name, name) for name in ankles]
        self.hips, self.stride = task.build.hips, task.controller.gait.period

    def model(self, trial):
        key = trial.friction, trial.mass, trial.bumps, trial.slope
        if key not in self.models:
            spec = self.spec.copy()
            floor = next(x for x in spec.geoms if x.type == mujoco.mjtGeom.mjGEOM_PLANE)
            half = np.radians(trial.slope) / 2
            floor.quat = np.cos(half), 0, -np.sin(half), 0
            if trial.bumps:
                count = round(2 * FIELD / CELL) + 1
                size = FIELD, FIELD, 2 * trial.bumps, 0.1
                spec.add_hfield(
                    "bumps", size=size, nrow=count, ncol=count, userdata=np.zeros(count**2)
                )
                floor.type, floor.hfieldname = mujoco.mjtGeom.mjGEOM_HFIELD, "bumps"
            self.models[key] = model = spec.compile()
            if trial.friction:  # Of each shape, since the maker's feet may take priority.
                model.geom_friction[:, 0] = model.pair_friction[:, :2] = trial.friction
            model.body_mass *= trial.mass
            model.body_inertia *= trial.mass
            mujoco.mj_setConst(model, mujoco.MjData(model))
        return self.models[key]

    def run(self, controller, trial, rng):
        model, step = self.model(trial), controller.info["control_dt"]
        model.hfield_data[:] = rng.uniform(size=len(model.hfield_data))
        robot = drive.Robot(model, controller.info)
        robot.reset(rng.uniform(-0.02, 0.02, len(robot.pose)))
        controller.reset()
        data, height, log = robot.data, robot.data.qpos[2], []
        pending = collections.deque([robot.pose[robot.driven]] * round(trial.delay / step))
        for i in range(round(SECONDS / step)):
            if i == round(trial.shove_time / step):
                data.qvel[:2] += trial.shove
            pending.append(controller(**robot.readings(), command=trial.command(i * step)))
            torques = robot.step(pending.popleft())
            rotation, (x, y, z) = data.xmat[robot.root].reshape(3, 3), data.qpos[:3]
            if rotation[2, 2] < 0.5 or z - x * np.tan(np.radians(trial.slope)) < 0.6 * height:
                return Outcome(False, np.hypot(x, y), np.full(3, np.nan), np.nan, np.nan)
            heading = np.exp(1j * np.arctan2(rotation[1, 0], rotation[0, 0]))
            left, right = (complex(*data.joint(name).xanchor[:2]) for name in self.ankles)
            limited = abs(torques) >= robot.limits[robot.driven]
            log.append((complex(x, y), heading, ((left - right) / heading).imag, limited.mean(0)))
        settled = zip(*log[round(SETTLED / step) :], strict=True)
        place, heading, apart, limited = map(np.array, settled)
        travel, turn = np.diff(place) / heading[1:], np.angle(heading[1:] / heading[:-1])
        velocity = np.mean([travel.real, travel.imag, turn], axis=1) / step
        distance = place[-1].real if trial.slope else abs(place[-1])
        last = abs(place[-1] - place[-1 - round(1 / step)])
        return Outcome(True, distance, velocity, apart.mean(), limited.mean(0), last)


def counted_rows(stride):
    """For each row: its target of 20, any test besides staying up, and its trial at a share."""

    def stop(share, rng):
        return Trial(lambda time: (1, 0, 0) if time < EVENT + share * stride else STAND)

    def wander(share, rng):
        commands = rng.uniform(drive.SLOWEST, drive.FASTEST, (SECONDS // 2, 3))
        return Trial(lambda time: commands[int(time // 2)])

    def shove(speed, command):
        def trial(share, rng):
            push = speed * np.cos(2 * np.pi * share), speed * np.sin(2 * np.pi * share)
            return Trial(lambda _: command, shove=push, shove_time=EVENT + rng.uniform(0, stride))

        return trial

    def always(**conditions):
        return lambda share, rng: Trial(**conditions)

    def far(outcome):
        return outcome.distance >= 0.8 * WALK[0] * SECONDS

    return {
        "Walks 3 m": (15, lambda x: x.distance >= 3, always()),
        "Stops from 1 m/s, at each phase": (20, lambda x: x.last_second < 0.05, stop),
        "A random command every 2 s": (19, None, wander),
        "40 ms of delay": (19, None, always(delay=0.04)),
        "Friction 0.3": (19, None, always(friction=0.3)),
        "15% more mass": (19, None, always(mass=1.15)),
        "A shove of 0.5 m/s, walking": (19, None, shove(0.5, WALK)),
        "A shove of 0.5 m/s, standing": (19, None, shove(0.5, STAND)),
        "A shove of 1 m/s, walking": (15, None, shove(1, WALK)),
        "A shove of 1 m/s, standing": (15, None, shove(1, STAND)),
        "Covers 4 m of a ±2 cm height field": (18, far, always(bumps=0.02)),
        "Covers 4 m up a 5° slope": (18, far, always(slope=5)),
        "Covers 4 m down a 5° slope": (18, far, always(slope=-5)),
    }


def measure(course, controller, trials, only, seed):
    """Yields each row's name, target and figure."""

    def outcomes(make, count):
        rng = np.random.default_rng(seed)
        return [course.run(controller, make(i / count, rng), rng) for i in range(count)]

    def wanted(name):
        return not only or any(word.lower() in name.lower() for word in only)

    stride = course.stride * controller.info["control_dt"]
    for name, (target, passes, make) in counted_rows(stride).items():
        if wanted(name):
            up = [x for x in outcomes(make, trials) if x.stayed_up]
            yield name, f"{target} of 20", len(list(filter(passes, up)))

    @functools.cache
    def held(command):
        return outcomes(lambda *_: Trial(lambda _: command), HELD)

    def speed_errors(commands):
        return [np.hypot(*(x.velocity - c)[:2]) for c in commands for x in held(c)]

    def turning_errors(commands):
        return [abs(x.velocity - c)[2] for c in commands for x in held(c)]

    def widths(commands):
        return [x.feet_apart / course.hips for c in commands for x in held(c)]

    def percent_at_limit(commands):
        return [100 * np.max(x.at_limit) for c in commands for x in held(c)]

    for name, target, figures, commands in [
        ("The worst error in speed, one command at a time, m/s", "0.1", speed_errors, COMMANDS),
        ("The same in turning, rad/s", "0.15", turning_errors, COMMANDS),
        ("The worst error in speed, all three at once, m/s", "0.1", speed_errors, MIXED),
        ("The same in turning, at once, rad/s", "0.15", turning_errors, MIXED),
        ("The feet's distance over the hips'", "1.4", widths, [WALK]),
        ("A motor's most time at its limit, %", "5", percent_at_limit, [WALK, (1, 0, 0)]),
    ]:
        if wanted(name):
            yield name, target, None if np.isnan(worst := np.max(figures(commands))) else worst


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", help="on a joystick task")
    models = parser.add_mutually_exclusive_group()
    models.add_argument("--model", help="the maker's MJCF file; by default, the run's own")
    models.add_argument("--published", metavar="DIR", help="for JVRC-1: see published.py")
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--rows", nargs="+", metavar="WORD", help="only those with such a word")
    parser.add_argument("--seed", type=int, default=0, help="of the trials")
    parser.add_argument("--json", action="store_true")
    options, table = parser.parse_args(), collections.defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        try:
            run, file = jaxrl.load(options.run), options.model
            if options.published:
                file = published("jvrc", options.published, scratch).model
            course = Course(joystick_of(run.env), file)
        except (OSError, ValueError) as error:
            sys.exit(f"error: {' '.join(str(error).split())}")
        seeds = range(run.config.seed, run.config.seed + run.config.seeds)
        for seed in seeds:
            out = Path(scratch, "controller.onnx")
            command_line("export", options.run, "--controller", "--seed", seed, "--out", out)
            rows = measure(
                course, drive.Controller(out), options.trials, options.rows, options.seed
            )
            for name, target, figure in rows:
                table[name, target].append(figure)
    if options.json:
        print(json.dumps({name: figures for (name, _), figures in table.items()}))
        return
    print(f"| Of {options.trials} trials | Target | Seed {', '.join(map(str, seeds))} |")
    print("|---|---|---|")
    for (name, target), figures in table.items():
        cells = ("fell" if x is None else f"{round(x, 2):g}" for x in figures)
        print(f"| {name} | {target} | {', '.join(cells)} |")


if __name__ == "__main__":
    main()
