"""Each suite's truncation, final observation and masks, against its own stepping."""

import bz2
import pickle
import subprocess

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxrl
from jaxrl_envs import UsageError, make_env
from support import play

pytestmark = pytest.mark.slow


def episode(env, actions):
    """The first state of one instance, its timesteps, and the keys that its steps were given."""
    envs, keys = env.vectorize(), jax.random.split(jax.random.key(0), (3, len(actions), 1))

    @jax.jit
    def run():
        first, _ = envs.reset(keys[0, 0], None)
        inputs = jnp.asarray(actions)[:, None], envs.draw(keys[1], keys[2], None)
        _, steps = jax.lax.scan(lambda state, x: envs.step(state, *x, None), first, inputs)
        return jax.tree.map(lambda x: x[0], first.world), jax.tree.map(lambda x: x[:, 0], steps)

    return *run(), keys[1, :, 0]


def assert_truncates_last(steps, final):
    assert steps.truncated.tolist() == [0, 0, 1] and not steps.terminated.any()
    np.testing.assert_allclose(steps.final_observation[-1], final, atol=1e-5)
    assert (steps.observation[-1] != steps.final_observation[-1]).any()


def test_craftax():
    catalog = pytest.importorskip("craftax.craftax_env")
    theirs = catalog.make_craftax_env_from_name("Craftax-Classic-Symbolic-v1", auto_reset=False)
    params = theirs.default_params.replace(max_timesteps=3)
    env = make_env("craftax/craftax-classic-symbolic-v1", max_episode_steps=3)
    assert env.params == make_env(lambda: (theirs, params)).params
    state, steps, keys = episode(env, actions := [1, 5, 3])
    for action, key in zip(actions, keys, strict=True):
        seen, state, _, done, _ = theirs.step(key, state, action, params)
    assert done
    assert_truncates_last(steps, seen)


def test_playground():
    playground = pytest.importorskip("mujoco_playground")
    theirs = playground.registry.load("PendulumSwingup", config_overrides={"impl": "jax"})
    assert make_env(lambda: theirs).max_episode_steps == 1000
    env = make_env("playground/PendulumSwingup", max_episode_steps=3)
    (state, _), steps, _ = episode(env, actions := np.float32([[1], [-0.5], [0.2]]))
    state, rewards = jax.lax.scan(lambda s, a: (s := theirs.step(s, a), s.reward), state, actions)
    assert_truncates_last(steps, state.obs)
    np.testing.assert_allclose(steps.reward, rewards, atol=1e-6)


def test_playground_says_what_it_cannot_use_or_download(monkeypatch):
    playground = pytest.importorskip("mujoco_playground")
    with pytest.raises(UsageError, match="did you mean 'ctrl_dt'"):
        make_env("playground/PendulumSwingup", ctrl_td=0.1)

    def offline(*arguments):
        raise subprocess.CalledProcessError(128, "git")

    monkeypatch.setattr(playground.registry, "load", offline)
    with pytest.raises(UsageError, match="could not download"):
        make_env("playground/Go1JoystickFlatTerrain")


def test_xminigrid():
    xminigrid = pytest.importorskip("xminigrid")
    wrappers = pytest.importorskip("xminigrid.wrappers")
    theirs, params = xminigrid.make("MiniGrid-Empty-5x5", max_steps=3)
    env = make_env(lambda: (wrappers.GymAutoResetWrapper(theirs), params))
    timestep, steps, _ = episode(env, actions := np.array([0, 0, 1]))
    timestep, _ = jax.lax.scan(lambda t, a: (theirs.step(params, t, a), None), timestep, actions)
    tiles, colours = np.moveaxis(timestep.observation, -1, 0)
    assert timestep.last()
    assert_truncates_last(steps, np.dstack([np.eye(13)[tiles], np.eye(12)[colours]]))

    _, steps, _ = episode(make_env("xminigrid/MiniGrid-Empty-5x5"), [0, 0, 1, 0, 0])
    assert steps.terminated.tolist() == [0, 0, 0, 0, 1] and steps.reward[-1] > 0.9


def test_xland_draws_a_ruleset_for_each_episode(tmp_path, monkeypatch):
    benchmarks = pytest.importorskip("xminigrid.benchmarks")
    goals = np.uint8([[1, 3, colour, 0, 0] for colour in (1, 2, 3)])
    stored = {"goals": goals, "rules": np.zeros((3, 1, 7), "u1"), "num_rules": np.zeros(3, "u1")}
    stored["init_tiles"] = goals[:, None, 1:3]
    (tmp_path / benchmarks.NAME2HFFILENAME["trivial-21k"]).write_bytes(
        bz2.compress(pickle.dumps(stored))
    )
    monkeypatch.setattr(benchmarks, "DATA_PATH", str(tmp_path))
    env = make_env("xminigrid/XLand-MiniGrid-R1-9x9", benchmark="trivial-21k")
    starts, _ = jax.jit(jax.vmap(env.reset, (0, None)))(
        jax.random.split(jax.random.key(0), 40), None
    )
    np.testing.assert_array_equal(np.unique(starts.state.goal_encoding, axis=0), goals)


def test_jumanji():
    jumanji = pytest.importorskip("jumanji")
    theirs = jumanji.make("Snake-v1", num_rows=30, num_cols=30)
    env = make_env("jumanji/Snake-v1", num_rows=30, num_cols=30, max_episode_steps=3)
    (state, _), steps, _ = episode(env, actions := np.array([0, 1, 2]))
    _, real = jax.lax.scan(theirs.step, state, actions)
    np.testing.assert_array_equal(
        steps.final_observation["action_mask"], real.observation.action_mask
    )
    grids = {name: getattr(steps, name)["grid"] for name in ("observation", "final_observation")}
    assert_truncates_last(steps._replace(**grids), real.observation.grid[-1])


def test_jumanjis_mask_over_whole_actions_keeps_a_policy_legal():
    jumanji, wrappers = map(pytest.importorskip, ("jumanji", "jumanji.wrappers"))
    env = make_env(lambda: wrappers.AutoResetWrapper(jumanji.make("Minesweeper-v0")))
    assert env.action_space == gymnasium.spaces.Discrete(100)
    _, steps, _ = episode(env, [37])
    assert np.flatnonzero(steps.final_observation["action_mask"][0] == 0).tolist() == [37]
    assert steps.final_observation["board"][0, 3, 7] >= 0
    jax.eval_shape(lambda key: jaxrl.train(jaxrl.dqn(env), key, 1), jax.random.key(0))


def test_gymnasiums_mujoco_tasks():
    pytest.importorskip("mujoco")
    env = make_env("gymnasium/Hopper-v5", max_episode_steps=3, reset_noise_scale=0.0)
    _, steps = play(env, actions := np.full((3, 1, 3), 0.25))
    (theirs := gymnasium.make("Hopper-v5", reset_noise_scale=0.0)).reset()
    final = [theirs.step(action[0]) for action in actions][-1][0]
    assert_truncates_last(jax.tree.map(lambda x: x[:, 0], steps), final)
