"""`car-racing` against Gymnasium's CarRacing-v3 on the same tracks, and our edges against OpenCV's.

The tests make the same comparisons on fewer tracks.
"""

import argparse
import functools
import itertools
from typing import NamedTuple

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
from PIL import Image

import jaxrl
from jaxrl_envs.car_racing import track as tracks
from jaxrl_envs.car_racing.car import Car
from jaxrl_envs.car_racing.env import observe
from jaxrl_envs.plane import Vector

EDGES = {"crop_images": (0, 80, 0, 96), "grey_images": True, "sharpen_images": 1}
EDGES |= {"edge_thresholds": (50, 150)}


class Pose(NamedTuple):
    position: np.ndarray
    heading: float
    speed: float
    steering: float
    roll: np.ndarray
    spin: np.ndarray
    yaw_rate: float
    tiles: int


class Real:
    """Gymnasium's. Without `drawn` it makes no frames, and is twenty times as fast."""

    def __init__(self, seed, continuous=False, drawn=False, **arguments):
        self.env = gymnasium.make(
            "CarRacing-v3", continuous=continuous, disable_env_checker=True, **arguments
        )
        self.inner = self.env.unwrapped
        if not drawn:
            self.inner._render = lambda mode: None
        self.frame, _ = self.env.reset(seed=seed)
        self.track = np.array(self.inner.track)[:, [2, 3, 1]]

    def step(self, action):
        self.frame, *result, _ = self.env.step(action)
        return result

    @property
    def pose(self):
        hull, wheels = self.inner.car.hull, self.inner.car.wheels
        place = np.array(hull.position), hull.angle, np.hypot(*hull.linearVelocity)
        roll, spin = np.array([(wheel.phase, wheel.omega) for wheel in wheels]).T
        rest = wheels[0].joint.angle, roll, spin, hull.angularVelocity
        return Pose(*place, *rest, self.inner.tile_visited_count)


@functools.cache
def _compiled(continuous, **arguments):
    env, key = jaxrl.make_env("car-racing", continuous=continuous, **arguments), jax.random.key(0)

    @jax.jit
    def reset(track):  # A pool of one track many times, so that one program serves all tracks.
        return env.reset(key, jax.tree.map(lambda x: jnp.broadcast_to(x, (9999, *x.shape)), track))[
            0
        ]

    def step(state, action):
        state, _, *result = env.for_training().step(key, state, action, None)
        return state, result

    return reset, jax.jit(step)


@jax.jit
def _pose(state):
    car = state.car
    place = jnp.stack([car.position.x, car.position.y]), car.heading, car.velocity.norm
    return Pose(*place, car.steering, car.roll, car.spin, car.yaw_rate, state.visited.sum())


@jax.jit
def _frame(state, pose):
    car = Car.parked(Vector(*pose.position), pose.heading)._replace(velocity=Vector(pose.speed, 0))
    rest = {name: getattr(pose, name) for name in ("steering", "roll", "spin", "yaw_rate")}
    return observe(state._replace(car=car._replace(**rest)))


class Ours:
    def __init__(self, track, continuous=False, **arguments):
        reset, self._step = _compiled(continuous, **arguments)
        self.track, self.state = track, reset(tracks.Track.through(track))

    def step(self, action):
        self.state, result = self._step(self.state, action)
        return jax.device_get(result)

    @property
    def pose(self):
        return jax.device_get(_pose(self.state))

    def frame_at(self, pose):
        return np.asarray(_frame(self.state, pose))


def driver(track, pose):
    """Steers at the fourth point ahead, and otherwise speeds up to 48."""
    nearest = np.hypot(*(track[:, :2] - pose.position).T).argmin()
    dx, dy = track[(nearest + 4) % len(track), :2] - pose.position
    cos, sin = np.cos(pose.heading), np.sin(pose.heading)
    right = np.arctan2(dx * cos + dy * sin, dy * cos - dx * sin) + pose.steering
    return 1 if right > 0.1 else 2 if right < -0.1 else 3 if pose.speed < 48 else 0


def same_draws(seed):
    """Our first track that closes, from the random numbers that Gymnasium draws for `seed`."""
    generator = np.random.default_rng(seed)
    while True:
        track, closed = jax.jit(tracks.attempt)(generator.random((tracks.CHECKPOINTS, 2)))
        if closed:
            return np.asarray(track.points[: track.length])


def replay(seed, steps, continuous=False):
    """Both poses and rewards, step by step, under the real car's driver or random controls."""
    real = Real(seed, continuous)
    ours, generator = Ours(real.track, continuous), np.random.default_rng(seed)
    for _ in range(steps):
        random = generator.uniform([-1, 0, 0], 1).astype(np.float32) * np.float32([1, 1, seed % 2])
        action = random if continuous else driver(real.track, real.pose)
        rewards = real.step(action)[0], ours.step(action)[0]
        yield real.pose, ours.pose, *rewards


def gap(real, ours, *_):
    return np.hypot(*(real.position - ours.position))


def drive(car):
    total, ended = 0, False
    while not ended:
        reward, *flags = car.step(driver(car.track, car.pose))
        total, ended = total + reward, any(flags)
    return total


def frames(seed, steps):
    """[step, real or ours, 96, 96, 3], with our car put where the real one is."""
    real = Real(seed, drawn=True)
    ours, pairs = Ours(real.track), []
    for _ in range(steps):
        pairs.append((real.frame, ours.frame_at(real.pose)))
        action = driver(real.track, real.pose)
        real.step(action), ours.step(action)
    return np.array(pairs)


def our_edges(images):
    space = gymnasium.spaces.Box(0, 255, images.shape[1:], np.uint8)
    preprocess = jaxrl.PPOConfig(**EDGES).preprocessing(space)
    memory = preprocess.initial_memory(len(images))
    return np.asarray(jax.jit(preprocess.apply)(memory, images, None)[1][..., 0])


def opencv_edges(images):
    import cv2  # The tests of the rules use this module without OpenCV.

    kernel = np.array([[0, -1, 0], [-1, 5, -1], [0, -1, 0]])
    greys = np.sum(images[:, :80] * [0.2125, 0.7154, 0.0721], axis=-1).astype(np.uint8)
    return np.array([cv2.Canny(cv2.filter2D(grey, -1, kernel), 50, 150) for grey in greys])


def f1(a, b):
    return 2 * np.sum((a > 0) & (b > 0)) / (np.sum(a > 0) + np.sum(b > 0))


def side_by_side(pairs, path):
    """Rows of real frames, ours, and then the edges of each."""
    colour = pairs.swapaxes(0, 1)
    edges = [np.repeat(our_edges(x)[..., None], 3, axis=-1) for x in colour]
    rows = [
        np.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)), constant_values=255) for x in (*colour, *edges)
    ]
    Image.fromarray(np.vstack([np.hstack(row) for row in rows])).save(path, optimize=True)


def measure(picture):
    theirs, ours = [Real(seed).track for seed in range(60)], list(map(same_draws, range(60)))
    errors = [abs(a - b).max() for a, b in zip(theirs, ours, strict=True) if len(a) == len(b)]
    yield (
        "Tracks from the same draws: same length; largest error",
        f"{len(errors)} of 60; {max(errors):.1e}",
    )
    yield (
        "Mean tiles of 1,000 own tracks",
        f"{tracks.random_tracks(jax.random.key(0), 1000).length.mean():.1f}",
    )

    cars = (real := Real(0)), Ours(real.track)
    speeds = np.array([[(car.step(3), car.pose.speed)[1] for _ in range(100)] for car in cars])
    yield (
        "Speed under gas: largest error in 100 steps",
        f"{abs(speeds[1] / speeds[0] - 1).max():.3%}",
    )

    runs = [list(replay(seed, 250)) for seed in range(8)]
    for step in (100, 250):
        yield (
            f"Replayed driving: worst gap at step {step}",
            f"{max(gap(*run[step - 1]) for run in runs):.2f}",
        )
    same = sum(all(a.tiles == b.tiles for a, b, *_ in run[:100]) for run in runs)
    yield "Tile counts equal at each of 100 steps", f"{same} of 8"
    gaps = [gap(*list(replay(seed, 100, True))[-1]) for seed in range(20)]
    yield (
        "Random continuous actions: median and worst gap",
        f"{np.median(gaps):.2f}, {max(gaps):.2f}",
    )

    returns = np.array([(drive(real := Real(seed)), drive(Ours(real.track))) for seed in range(8)])
    means, apart = returns.mean(0), np.ptp(returns, axis=1).max()
    yield "One driver in both: means; largest gap", f"{means[0]:.1f}, {means[1]:.1f}; {apart:.1f}"

    pairs = np.array([frames(seed, 400) for seed in range(4)])
    errors = abs(np.diff(pairs[:, :, :, :80].astype(np.int16), axis=2)).mean((2, 3, 4, 5))
    for name, part in (("zooming in", errors[:, :50]), ("after that", errors[:, 50:])):
        yield f"Pixel error {name}: mean, worst frame", f"{part.mean():.2f}, {part.max():.2f}"
    real, ours = pairs.reshape(-1, 2, 96, 96, 3).swapaxes(0, 1)
    yield (
        "Edges of our frames against those of real ones, F1",
        f"{f1(our_edges(ours), our_edges(real)):.3f}",
    )
    yield (
        "Our edges against OpenCV's on real frames, F1",
        f"{f1(our_edges(real), opencv_edges(real)):.4f}",
    )
    if picture:
        side_by_side(pairs[0, [0, 6, 20, 150, 300, 340, 399]], picture)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--picture", help="write frames side by side to this PNG")
    for row in itertools.chain(
        [("Check", "Measured"), ("---", "---")], measure(parser.parse_args().picture)
    ):
        print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
