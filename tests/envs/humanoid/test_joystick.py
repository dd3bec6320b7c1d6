"""The joystick task, in native MuJoCo since that compiles at once."""

import jax
import numpy as np
import pytest
from scipy.interpolate import RegularGridInterpolator

import jaxrl

pytest.importorskip("mujoco")

from jaxrl_envs.humanoid.ground import Ground
from jaxrl_envs.humanoid.joystick import conditions

KEY = jax.random.key(0)
QUIET = dict.fromkeys(
    ("randomization", "observation_noise", "shoves", "payload", "slope", "roughness", "delay"), 0
)


@pytest.fixture(scope="module")
def quiet():
    env = jaxrl.make_env("mujoco/g1_joystick", **QUIET | {"delay": 0.05}).env
    step = jax.jit(env.step)

    def play(actions, change=lambda state: state, delay=0.0):
        state, seen = jax.jit(env.reset)(KEY, 1.0)[0], []
        state = change(
            state._replace(conditions=state.conditions._replace(delay=np.float32(delay)))
        )
        for action in np.float32(actions):
            state, observation, reward, *_ = step(KEY, state, action, 1.0)
            seen.append((state, observation, reward))
        return jax.tree.map(lambda *x: np.stack(x), *seen)

    return env, play


def test_the_ground_is_bilinear_between_random_heights_on_a_slope():
    ground = Ground(np.float32([0.1, -0.05]), 0.02, 0.25, np.uint32(7), 1.0)
    grid = 0.25 * np.arange(-40, 40, dtype="f4")
    x, y = np.meshgrid(grid, grid, indexing="ij")
    heights = np.asarray(ground.surface(x, y)[0])
    bumps = heights - 0.1 * x + 0.05 * y
    assert abs(bumps).max() < 0.02001 and bumps.std() == pytest.approx(0.02 / 3**0.5, rel=0.03)
    assert abs(np.corrcoef(bumps[1:].ravel(), bumps[:-1].ravel())[0, 1]) < 0.05
    points = np.random.default_rng(0).uniform(-9, 9, (200, 3)).astype("f4")
    between = RegularGridInterpolator((grid, grid), heights.astype(float))
    gap, frames = ground.touch(points)
    expected = (points[:, 2] - between(points[:, :2])) * frames[:, 0, 2]
    np.testing.assert_allclose(gap, expected, atol=1e-4)
    rise = (between(points[:, :2] + [1e-6, 0]) - between(points[:, :2] + [0.0, 0])) / 1e-6
    np.testing.assert_allclose(-frames[:, 0, 0] / frames[:, 0, 2], rise, atol=1e-3)
    np.testing.assert_allclose(np.linalg.det(frames), 1, atol=1e-5)


def test_a_delay_of_two_steps_is_the_same_motion_later(quiet):
    _, play = quiet
    actions = np.random.default_rng(0).normal(0, 0.1, (6, 12))
    delayed, late = play(actions, delay=2)[0], play([*np.zeros((2, 12)), *actions[:4]])[0]
    np.testing.assert_allclose(delayed.motion.qpos, late.motion.qpos, atol=1e-6)
    assert abs(delayed.motion.qpos - play(actions)[0].motion.qpos).max() > 0.01


def test_torques_stop_at_the_makers_limits(quiet):
    _, play = quiet
    torques = play(np.full((2, 12), 50))[0].truth.torque
    assert abs(torques).max(0).tolist() == [88, 139, 88, 139, 50, 50] * 2


def test_the_mirrored_episode_has_the_mirrored_observations_and_equal_rewards(quiet):
    env, play = quiet
    actions, half = np.random.default_rng(0).normal(0, 0.1, (8, 12)), env.controller.gait.period / 2

    def start(side):
        def change(state):
            drawn = state.conditions
            ground = drawn.ground._replace(slope=np.float32([-0.01, side * 0.005]))
            return state._replace(
                command=np.float32([0.5, side * 0.2, side * 0.4]),
                stands=np.False_,
                memory=state.memory._replace(phase=np.float32((side > 0) * half)),
                conditions=drawn._replace(ground=ground),
            )

        return change

    _, seen, rewards = play(actions, start(1))
    _, image, same = play(env.mirror.action(actions), start(-1))
    np.testing.assert_allclose(rewards, same, atol=0.01)
    for name, reflection in env.mirror.observation.items():
        np.testing.assert_allclose(reflection(seen[name]), image[name], atol=0.03, rtol=0.03)


def test_commands_and_shoves_come_at_their_rates_and_grow_with_the_curriculum(quiet):
    env = quiet[0]
    settings, keys = type(env.settings)(), jax.random.split(KEY, 200_000)
    old = np.float32([9, 9, 9])

    def draw(level):
        return jax.vmap(lambda x: conditions.draw_events(x, old, env.build, settings, level))(keys)

    (commands, shoves), (_, early) = draw(1.0), draw(conditions.difficulty(0.0, settings))
    fresh, speeds = commands[commands[:, 0] != 9], np.linalg.norm(shoves, axis=1)
    assert 4000 / len(fresh) == pytest.approx(3, rel=0.1)
    assert 4000 / np.count_nonzero(speeds) == pytest.approx(5, rel=0.1)
    assert (fresh.min(0) < np.array([-0.5, -0.3, -1])).all()
    assert (fresh.max(0) > np.array([1, 0.3, 1])).all()
    assert 0.2 < (~fresh.any(1)).mean() < 0.3 and speeds.max() > 1
    hit = np.array(early.any(1))
    assert 4000 / hit.sum() == pytest.approx(50, rel=0.3)
    np.testing.assert_allclose(early[hit], 0.1 * shoves[hit], atol=1e-6)


def test_only_the_critic_sees_what_no_sensor_reads():
    env = jaxrl.make_env("mujoco/jvrc_joystick")
    agent = jaxrl.ppo(env, jaxrl.PPOConfig(num_envs=4, num_steps=4, hidden_sizes=(8,)))
    policy = agent.policy(agent.init(KEY, 16))
    env.observation_space.seed(0)
    seen = jax.tree.map(lambda x: x[None], dict(env.observation_space.sample()))
    other = seen | {"critic_only": -seen["critic_only"]}
    assert (policy.distribution(seen).mode() == policy.distribution(other).mode()).all()
    assert policy.value(seen) != policy.value(other)


def test_no_episode_starts_with_the_legs_touching():
    env = jaxrl.make_env("mujoco/jvrc_joystick").env  # Its feet are 9 cm apart.
    states, _ = jax.jit(jax.vmap(lambda key: env.reset(key, 1.0)))(jax.random.split(KEY, 200))
    assert not jax.jit(jax.vmap(env.kinematics))(states.motion.qpos).tangled.any()
    unmoved = np.isclose(states.truth.angles, env.body.pose).all(1)
    assert 0 < unmoved.mean() < 0.2
