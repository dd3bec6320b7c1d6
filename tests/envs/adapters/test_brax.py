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


def test_a_misspelled_argument_is_named():
    with pytest.raises(UsageError, match="did you mean 'ctrl_cost_weight'"):
        make_env("brax/ant", ctrl_cost_wieght=0.1)


def test_a_batched_environment_is_refused():
    from brax import envs

    with pytest.raises(UsageError, match="VmapWrapper"):
        make_env(lambda: envs.create("fast", batch_size=2))
