import jax
import numpy as np
import pytest

import jaxrl
from support import play

UP, RIGHT, DOWN, LEFT = [0.0, 1], [1.0, 0], [0.0, -1], [-1.0, 0]


def test_following_the_reward_ends_at_the_wall():
    first, steps = play(jaxrl.make_env("trap"), np.full((100, 16, 2), UP))
    last = steps.final_observation[-1]
    assert steps.truncated[-1].all() and not steps.done[:-1].any()
    assert (last[:, 1] == 0.25).all()
    before, after = (np.hypot(x[:, 0], x[:, 1] - 0.8) for x in (first, last))
    np.testing.assert_allclose(steps.reward.sum(0), before - after, atol=1e-5)


def test_the_way_round_first_costs_and_then_wins():
    way = [DOWN] * 7 + [RIGHT] * 9 + [UP] * 17 + [LEFT] * 11
    _, steps = play(jaxrl.make_env("trap"), np.tile(np.array(way)[:, None], (1, 16, 1)))
    assert steps.terminated.any(0).all() and (steps.reward[:16].sum(0) < 0).all()
    ends = steps.terminated.argmax(0), np.arange(16)
    assert steps.episode_return[ends] == pytest.approx(10.68, abs=0.16)
    assert steps.measures["solved"][ends].all()


def test_it_slides_along_walls_and_never_enters_one():
    actions = np.random.default_rng(0).uniform(-2, 2, (10, 64, 2)).repeat(10, axis=0)
    actions[:, 0] = 1, -0.01
    x, y = np.moveaxis(play(jaxrl.make_env("trap"), actions)[1].final_observation, -1, 0)
    inside = (abs(x) < 0.599) & (y > -0.399) & (y < 0.449)
    assert not (inside & ((abs(x) > 0.401) | (y > 0.251))).any() and not inside.all()
    np.testing.assert_allclose([x[-1, 0], y[-1, 0] - y[0, 0]], [0.4, -99 * 0.0008], atol=1e-5)


def test_the_picture_has_the_point_where_it_is_located():
    env = jaxrl.make_env("trap")
    state, observation = env.reset(jax.random.key(0), None)
    picture = env.render(state, None)
    x, y = (env.locate(np.array(observation)) * 200).astype(int)
    assert (picture[y, x] == 245).all() and (picture[65, 100] == (125, 130, 145)).all()
