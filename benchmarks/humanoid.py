"""Humanoid policies on 100 fresh episodes: on MJX, in native MuJoCo, and on the published models.

Pushes, noise and randomisation are on throughout. Everything is computed here from the recorded
positions and forces, apart from the count of targets. A run of several seeds has a figure for each.
"""

import argparse
import functools
import tempfile
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import jaxrl
from jaxrl_envs.device import reset_one, step_one
from published import published

EPISODES, STEPS, SECONDS = 100, 400, 10


class Record(NamedTuple):
    """[episode, step, ...]"""

    over: np.ndarray
    root: np.ndarray
    rotation: np.ndarray
    feet: np.ndarray
    forces: np.ndarray
    measures: dict


def record(policies, env, seed):
    @jax.jit
    @functools.partial(jax.vmap, in_axes=(None, 0))
    def play(policy, key):
        def step(carry, key):
            state, observation, memory, over = carry
            action, memory = policy.act(observation[None], memory)
            state, observation, _, fell, _ = step_one(env, key, state, action[0], data)
            over |= fell | ~jnp.isfinite(observation).all()
            motion, posture = state[0].motion, state[0].posture
            seen = motion.qpos[:3], posture.rotation, posture.feet, motion.foot_forces
            return (state, observation, memory, over), Record(over, *seen, env.measure(state))

        keys, data = jax.random.split(key, STEPS + 1), jnp.ones(())
        start = *reset_one(env, keys[0], data), policy.initial_memory(1), False
        return jax.lax.scan(step, start, keys[1:])[1]

    keys = jax.random.split(jax.random.key(seed), EPISODES)
    return [jax.device_get(play(policy, keys)) for policy in policies]


def count(passed, r):
    return int((passed & ~r.over[:, -1]).sum())


def stays_up(r):
    return {"stays up": count(True, r)}


def walks(r):
    ahead, up = r.root[:, -1, 0], ~r.over[:, -1]
    gaits = np.array([gait(*episode) for episode in zip(r.feet[up], r.forces[up], strict=True)])
    steps, alternating, clearance, airborne, slip = gaits.reshape(-1, 5).mean(0)
    return {
        "covers 3 to 5 m ahead": count((ahead >= 3) & (ahead <= 5), r),
        "mean distance ahead, m": f"{ahead[up].mean():.2f}",
        "steps in an episode": f"{steps:.1f}",
        "steps by the other foot than the last": f"{alternating:.1%}",
        "lowest step of an episode, cm": f"{100 * clearance:.1f}",
        "time with both feet off the ground": f"{airborne:.1%}",
        "speed of a loaded foot, cm/s": f"{100 * slip:.1f}",
    }


def gait(feet, forces):
    """A step is a spell of four control steps or more in which a foot carries nothing."""
    free, steps = forces < 1, []
    for foot in range(2):
        edges = np.flatnonzero(np.diff(free[:, foot], prepend=False, append=False)).reshape(-1, 2)
        whole = [(a, b) for a, b in edges if b - a >= 4 and a > 0 and b < STEPS]
        steps += [(a, foot, feet[a:b, foot, 2].max()) for a, b in whole]
    _, sides, heights = np.array(sorted(steps) or [(0, 0, 0)]).T
    speeds = np.linalg.norm(np.diff(feet[..., :2], axis=0), axis=-1) * STEPS / SECONDS
    loaded = (forces[1:] > 100) & (forces[:-1] > 100)
    alternating = np.mean(np.diff(sides) != 0)
    return len(steps), alternating, heights.min(), free.all(1).mean(), speeds[loaded].mean()


def turns(command):
    def judge(r):
        rate = np.unwrap(np.arctan2(r.rotation[..., 1, 0], r.rotation[..., 0, 0]))[:, -1] / SECONDS
        return {
            "within 0.15 rad/s": count(abs(rate - command) <= 0.15, r),
            "mean rate, rad/s": f"{rate[~r.over[:, -1]].mean():.2f}",
        }

    return judge


def reaches(r):
    return {"reaches seven targets": count(r.measures["targets"][:, -1] >= 7, r)}


def climbs(sign):
    def judge(r):
        level = (sign * r.feet[..., 2]).min(-1) / 0.1
        stairs = np.where(r.over | (r.forces < 1).any(-1), 0, level).max(1).round()
        return {"four stairs with both feet": count(stairs >= 4, r), "mean stairs": stairs.mean()}

    return judge


TRIALS = {
    "h1": [({}, stays_up)],
    "jvrc_walk": [
        ({}, stays_up),
        ({"command": [0.4, 0, 0]}, walks),
        ({"command": [0, 0, 0.4]}, turns(0.4)),
        ({"command": [0, 0, -0.4]}, turns(-0.4)),
    ],
    "jvrc_step": [
        ({}, stays_up),
        ({"plan": "forward"}, reaches),
        ({"plan": "up"}, climbs(1)),
        ({"plan": "down"}, climbs(-1)),
    ],
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", default=[f"pretrained/{name}" for name in TRIALS])
    parser.add_argument(
        "--simulators", nargs="*", choices=("mjx", "native"), default=("mjx", "native")
    )
    parser.add_argument("--published", metavar="DIR", help="as in published.py")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    columns = [*options.simulators, *["published"] * bool(options.published)]
    print(f"| Policy | Setting | Measure | {' | '.join(columns)} |\n{'|---' * (3 + len(columns))}|")
    for path in options.runs:
        run = jaxrl.load(path)
        policies = [run.policy]
        if run.config.seeds > 1:
            policies = [
                jax.tree.map(lambda x, i=i: x[i], run.policy) for i in range(run.config.seeds)
            ]
        name = run.config.env.removeprefix("mujoco/")
        task = name.partition("_")[2]
        for arguments, judge in TRIALS[f"jvrc_{task}" if task else "h1"]:
            results = []
            for column in columns:
                with tempfile.TemporaryDirectory() as scratch:
                    own = {k: x for k, x in run.config.env_args.items() if k != "physics_step"}
                    if column == "published":
                        own["robot"] = published(name.partition("_")[0], options.published, scratch)
                    prefix = "" if column == "mjx" else "mujoco/"
                    env = jaxrl.make_env(prefix + name, **own | arguments)
                results.append(list(map(judge, record(policies, env, options.seed))))
            setting = " ".join(f"`{key}={value}`" for key, value in arguments.items())
            for measure in results[0][0]:
                figures = (", ".join(str(x[measure]) for x in seeds) for seeds in results)
                cells = [f"`{name}`", setting, measure, *figures]
                print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
