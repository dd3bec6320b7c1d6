"""Against Gymnasium's CarRacing-v3. `benchmarks/racing_fidelity.py` repeats it on more tracks."""

import jax
import numpy as np
import pytest

pytest.importorskip("Box2D")
pytest.importorskip("cv2")

import racing_fidelity as both
from jaxrl_envs.car_racing.road import pave
from jaxrl_envs.car_racing.track import Track


@pytest.fixture(scope="module")
def pairs():
    return both.frames(0, 320)


@pytest.mark.parametrize("seed", range(12))
def test_the_same_draws_give_the_same_track_and_kerbs(seed):
    real, track = both.Real(seed), both.same_draws(seed)
    np.testing.assert_allclose(track, real.track, atol=0.01)

    kerbs, tile = np.zeros(len(track)), -1
    for corners, colour in real.inner.road_poly:  # Each kerb follows its tile.
        if colour[0] < 255:
            tile += 1
        else:
            x, y, heading = real.track[tile]
            kerbs[tile] = np.sign(
                np.subtract(corners[0], (x, y)) @ [np.cos(heading), np.sin(heading)]
            )
    np.testing.assert_array_equal(jax.jit(pave)(Track.through(track)).kerb[: len(track)], kerbs)


def test_gas_gives_the_same_speeds():
    real = both.Real(0)
    ours = both.Ours(real.track)
    for _ in range(100):
        real.step(3), ours.step(3)
        assert ours.pose.speed == pytest.approx(real.pose.speed, rel=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_replayed_driving_stays_close_and_earns_the_same(seed):
    steps = list(both.replay(seed, 100))
    assert both.gap(*steps[-1]) < 0.3
    real, ours = np.array([step[2:] for step in steps]).T
    assert real.sum() > 30
    np.testing.assert_allclose(ours.cumsum(), real.cumsum(), atol=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_random_continuous_controls_stay_close(seed):
    assert both.gap(*list(both.replay(seed, 100, continuous=True))[-1]) < 3.3


def test_one_driver_scores_alike_in_both():
    scores = [(both.drive(real := both.Real(s)), both.drive(both.Ours(real.track))) for s in (0, 1)]
    real, ours = np.mean(scores, axis=0)
    assert real > 700 and ours == pytest.approx(real, rel=0.02)


def test_leaving_the_field_ends_the_episode_at_the_same_step():
    real = both.Real(0)
    ends = []
    for car in (real, both.Ours(real.track)):
        results = (car.step(3) for _ in range(999))
        ends.append(next((t, *r) for t, r in enumerate(results) if r[1]))
    assert ends[0] == ends[1] and ends[0][1:] == (-100, True, False)


def test_every_frame_is_within_a_grey_level_on_average(pairs):
    errors = abs(pairs[:, 0].astype(int) - pairs[:, 1])
    assert errors[:, :80].mean((1, 2, 3)).max() < 1
    assert errors[50:, :80].mean() < 0.2
    assert errors[50:, 66:78, 45:51].mean() < 5  # The car.
    assert errors[50:, 84:, 45:].mean() < 1 and errors[50:, 93:, :30].mean() < 2  # The bars.


def test_edges_are_opencvs_and_alike_in_both_pictures(pairs):
    real, ours = both.our_edges(pairs[:, 0]), both.our_edges(pairs[:, 1])
    assert both.f1(real, both.opencv_edges(pairs[:, 0])) >= 0.98
    assert both.f1(real, ours) > 0.85
