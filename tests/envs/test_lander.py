"""Against Gymnasium's LunarLander-v3. `benchmarks/lander_fidelity.py` repeats it more often."""

import jax
import numpy as np
import pytest

pytest.importorskip("Box2D")

import jaxrl
import lander_fidelity as both
from jaxrl_envs.lander.env import locate
from jaxrl_envs.registry import shared_arguments
from support import play


@pytest.mark.parametrize("rules", [{}, {"continuous": True, "enable_wind": True, "gravity": -5.0}])
def test_flights_agree(rules):
    observation, reward = np.max([both.flight_errors(seed, **rules) for seed in range(8)], axis=0)
    assert observation < 0.005 and reward < 0.2


@pytest.mark.parametrize(("speed", "reward"), [(0.5, 100), (1.9, 100), (2.0, -100)])
def test_touchdowns_end_alike(speed, reward):
    (real, real_steps), (ours, our_steps) = both.touchdown(speed)
    assert real == ours == reward and our_steps == pytest.approx(real_steps, rel=0.2)


@pytest.mark.parametrize("seed", range(3))
def test_the_same_draws_give_the_same_start(seed, monkeypatch):
    real, draws = both.real(seed), np.random.default_rng(seed).random(16)
    monkeypatch.setattr(jax.random, "uniform", lambda *_: np.float32(draws))
    flight, observation = jaxrl.make_env("lander").reset(None, None)
    np.testing.assert_allclose(flight.terrain, both.copy_of(real).terrain, atol=1e-5)
    np.testing.assert_allclose(observation, real.reset(seed=seed)[0], atol=2e-3)


def test_gymnasiums_controller_scores_alike():
    real, ours = (
        x(both.heuristic, 30, continuous=True) for x in (both.real_returns, both.our_returns)
    )
    assert ours.mean() == pytest.approx(real.mean(), rel=0.1)


def test_spaces_limits_and_twins():
    for name, continuous in (("lander", False), ("Lander-Continuous", True)):
        env, real = jaxrl.make_env(name), both.real(0, continuous=continuous)
        assert (env.observation_space, env.action_space) == (
            real.observation_space,
            real.action_space,
        )
    _, steps = play(jaxrl.make_env("lander", max_episode_steps=2), np.zeros((4, 1), int))
    assert steps.truncated.ravel().tolist() == [False, True] * 2
    windy = {"enable_wind": "yes", "gravity": "-5"}
    carried = shared_arguments("lander", "gymnasium/LunarLander-v3", windy)
    assert carried == {"enable_wind": True, "gravity": -5.0}
    with pytest.raises(jaxrl.UsageError, match="did you mean 'gravity'"):
        jaxrl.make_env("lander", gravty=-5)


def test_the_hull_is_drawn_where_it_is_observed():
    both.hover(real := both.real(0))
    observation = [real.step(0)[0] for _ in range(30)][-1]
    picture = jaxrl.make_env("lander").render(both.copy_of(real), None)
    rows, columns = np.nonzero((picture == (128, 102, 230)).all(-1))
    np.testing.assert_allclose(
        [columns.mean(), rows.mean()], locate(observation) * (600, 400), atol=4
    )
