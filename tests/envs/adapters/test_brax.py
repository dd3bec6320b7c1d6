import jax
import numpy as np
import pytest

from jaxrl_envs import UsageError, make_env
from support import play

mujoco = pytest.importorskip("mujoco")
pytest.importorskip("brax")


def test_mjx_follows_native_mujoco_and_starts_afresh():
    env = make_env("brax/inverted_pendulum", max_episode_steps=3)
    actions = np.random.default_rng(0).uniform(-0.2, 0.2, (15, 1, 1))
    first, steps = play(env, actions)
    assert steps.truncated[:, 0].tolist() == [0, 0, 1] * 5
    assert len(np.unique([first[0], *steps.observation[steps.done]], axis=0)) == 6

    model = env.env.env.sys.mj_model
    data = mujoco.MjData(model)
    data.qpos, data.qvel = np.split(first[0], 2)
    for t in range(3):
        data.ctrl = 3 * actions[t, 0]
        mujoco.mj_step(model, data, nstep=2)
        np.testing.assert_allclose(steps.final_observation[t, 0], [*data.qpos, *data.qvel], 0, 1e-3)


def test_a_step_may_put_python_numbers_into_the_state_it_was_given():
    from brax import envs

    class Scribbler(type(envs.get_environment("fast"))):
        def reset(self, rng):
            return super().reset(rng).replace(metrics={"cost": jax.numpy.zeros(())})

        def step(self, state, action):
            state.metrics.update(cost=0.0)  # As brax's ant does.
            return super().step(state, action)

    _, steps = play(make_env(Scribbler), np.ones((2, 1, 1)))
    assert steps.episode_length[:, 0].tolist() == [1, 2]


@pytest.mark.slow
def test_ending_the_line_search_early_changes_no_contact():
    world = make_env("brax/hopper").env
    first = jax.eval_shape(lambda: world.reset(jax.random.key(0), None)[0])
    first = jax.tree.map(lambda x: jax.numpy.zeros(x.shape, x.dtype), first).pipeline_state
    sunk = world.env.sys.qpos0 + np.array([0, -0.1, 0.1, -0.1, -0.2, 0.1], "f")  # Into the floor.

    def acceleration(qpos):
        return mujoco.mjx.forward(world.env.sys, first.replace(qpos=qpos)).qacc

    from jaxrl_envs.adapters.line_search import ending_early

    with ending_early():
        ours = jax.jit(lambda x: acceleration(x)).lower(sunk)
    theirs = jax.jit(lambda x: acceleration(x)).lower(sunk)
    assert ours.as_text() != theirs.as_text()
    found, expected = (x.compile()(sunk) for x in (ours, theirs))
    assert expected[1] > 0
    np.testing.assert_allclose(found, expected, rtol=1e-4)


def test_a_misspelled_argument_is_named():
    with pytest.raises(UsageError, match="did you mean 'ctrl_cost_weight'"):
        make_env("brax/ant", ctrl_cost_wieght=0.1)


def test_a_batched_environment_is_refused():
    from brax import envs

    with pytest.raises(UsageError, match="VmapWrapper"):
        make_env(lambda: envs.create("fast", batch_size=2))
