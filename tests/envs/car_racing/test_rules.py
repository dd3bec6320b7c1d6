import jax
import numpy as np
import pytest

import jaxrl
import racing_fidelity as both
from jaxrl.runs.store import config as configs
from jaxrl_envs.car_racing.env import CarRacing, Rules
from jaxrl_envs.car_racing.track import random_tracks
from jaxrl_envs.plane import Vector
from jaxrl_envs.registry import shared_arguments
from support import play

ANGLES = np.arange(100) * 2 * np.pi / 100
CIRCLE = np.stack([56 * np.cos(ANGLES), 56 * np.sin(ANGLES), ANGLES], axis=1)


def episode(car, choose):
    steps = []
    while not (steps and any(steps[-1][1:])):
        steps.append(car.step(choose(car)))
    return sum(step[0] for step in steps), len(steps), *steps[-1][1:]


def follow(car):
    return both.driver(car.track, car.pose)


def test_tracks_are_closed_distinct_and_as_long_as_gymnasiums():
    points, lengths = jax.device_get(
        jax.jit(random_tracks, static_argnums=1)(jax.random.key(0), 200)
    )
    assert 285 < lengths.mean() < 305
    assert len({track[:200].tobytes() for track in points}) == 200
    for track, length in zip(points, lengths, strict=True):
        strides = np.hypot(*(track[:length] - np.roll(track[:length], 1, 0))[:, :2].T)
        np.testing.assert_allclose(strides[1:], 3.5, atol=1e-3)
        assert 1 < strides[0] < 15


def test_no_track_outlasts_thirty_two_iterations():
    env = jaxrl.make_env("car-racing")
    first = data = jax.jit(env.make_data)(jax.random.key(0))
    for key in jax.random.split(jax.random.key(1), 32):
        data = jax.jit(env.refresh)(key, 1.0, data)
    seen = [{track[:200].tobytes() for track in np.asarray(x.points)} for x in (first, data)]
    assert len(seen[0] | seen[1]) == 2048


def test_a_lap_pays_a_thousand_less_a_tenth_a_step():
    total, length, terminated, truncated = episode(both.Ours(CIRCLE), follow)
    assert terminated and not truncated
    assert total == pytest.approx(1000 - 0.1 * length, abs=1e-2)


def test_a_parked_car_is_paid_for_two_tiles_and_truncated():
    assert episode(both.Ours(CIRCLE), lambda car: 0) == (pytest.approx(-80, abs=0.01), 1000, 0, 1)


def test_shaping_truncates_at_the_finish_and_gives_up_on_a_parked_car():
    assert episode(both.Ours(CIRCLE, coached=True), follow)[2:] == (False, True)
    assert episode(both.Ours(CIRCLE, coached=True), lambda car: 0)[1:] == (101, True, False)


@pytest.mark.parametrize("limit", [384, 2])
def test_shaping_charges_for_grass_and_skipped_tiles(limit):
    inside = CIRCLE.copy()
    inside[30:60, :2] *= 1 - 0.25 * np.sin(np.linspace(0, np.pi, 30))[:, None]
    penalties = {"grass_penalty": 0.5, "skip_penalty": 7, "skip_limit": limit}
    car = both.Ours(CIRCLE, coached=True, patience=999, **penalties)
    wheels_off = []

    def cut_the_corner(car):
        wheels_off.append(4 - int(car.state.on_road.sum()))
        return both.driver(inside, car.pose)

    total, length, *_ = episode(car, cut_the_corner)
    skipped = 100 - car.pose.tiles
    assert 3 < skipped < 30
    penalty = 7 * min(skipped, limit) + 0.5 * sum(wheels_off)
    assert total == pytest.approx(10 * car.pose.tiles - 0.1 * length - penalty, abs=0.01)


def test_shaping_charges_for_facing_backwards_and_for_giving_up():
    rules = Rules(coached=True, wrong_way_penalty=2, stuck_penalty=50, patience=2, grass_penalty=0)
    env, key = CarRacing(rules, CIRCLE), jax.random.key(0)
    start, _ = jax.jit(env.reset)(key, None)

    @jax.jit
    def charged(turn, time):
        car = start.car._replace(heading=ANGLES[9] + turn)
        race = start._replace(car=car, front=10, time=time)
        plain, shaped = (x.step(key, race, 0, None)[2] for x in (env, env.for_training()))
        return plain - shaped

    turns = [0, 1.5, -1.5, 2 * np.pi, 1.65, -1.65, np.pi]
    np.testing.assert_allclose([charged(x, 0) for x in turns], [0] * 4 + [2] * 3, atol=1e-4)
    assert charged(0.0, 1) == pytest.approx(50)


@pytest.mark.parametrize("training", [False, True])
def test_only_training_has_less_grip(training):
    """Four locked tyres slow a car of 7.302 by 4 x 400 x grip / 7.302 a second."""
    env = CarRacing(Rules(coached=True, continuous=True, grip=0.5), CIRCLE)
    env, key = env.for_training() if training else env, jax.random.key(0)
    race, _ = jax.jit(env.reset)(key, None)
    race = race._replace(car=race.car._replace(velocity=Vector(0.0, 50.0)))
    speed = jax.jit(env.step)(key, race, np.float32([0, 0, 1]), None)[0].car.velocity.norm
    assert speed == pytest.approx(50 - 0.02 * 1600 * (0.5 if training else 1) / 7.302, abs=1e-3)


def test_only_training_is_shaped_and_a_given_track_is_driven():
    env = jaxrl.make_env("car-racing", coached=True, patience=3, track=CIRCLE.tolist())
    first, plain = play(env, np.zeros((6, 1), int))
    assert first.shape == (1, 96, 96, 3) and first.dtype == np.uint8
    np.testing.assert_allclose(plain.reward[:, 0], [19.9] + [-0.1] * 5, rtol=1e-5)
    assert not plain.done.any()
    assert play(env.for_training(), np.zeros((6, 1), int))[1].terminated[:, 0].argmax() == 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"continous": True}, "did you mean 'continuous'"),
        ({"continuous": "maybe"}, "true or false"),
        ({"track": "oval"}, "rows of x, y and heading"),
        ({"track": np.zeros((500, 3))}, "8 to 384 rows"),
        ({"track": np.zeros((50, 3))}, "no point may repeat"),
        ({"track": CIRCLE * np.nan}, "finite"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(jaxrl.UsageError, match=cause):
        jaxrl.make_env("Car-Racing", **arguments)


def test_the_action_mode_follows_a_run_to_another_simulator():
    real = "gymnasium/CarRacing-v3"
    assert shared_arguments("car-racing", real, {"coached": True}) == {"continuous": False}
    assert shared_arguments("car-racing", "Car-Racing", {"coached": True}) == {"coached": True}
    assert shared_arguments(real, "envpool/CarRacing-v3", {"continuous": False}) == {}
    assert shared_arguments(real, "car-racing", {}) == {"continuous": True}
    preset = vars(configs.read(configs.preset_path("car-racing")))
    assert configs.merge(preset, {"env": real}).env_args == {"continuous": False}
    assert configs.merge(preset, {"env": real}, {"env": "CartPole-v1"}).env_args == {}


def test_envpools_five_actions_steer_as_gymnasiums_do():
    pytest.importorskip("envpool")
    env = jaxrl.make_env("envpool/CarRacing-v3", continuous=False)
    dashboards = play(env, np.tile([1, 2], (8, 1)))[1].observation[-1, :, 86:90, :, 1].mean(1)
    right, left = (np.flatnonzero(row[30:70] > 200).mean() + 30 for row in dashboards)
    assert left < 46 and right > 50
