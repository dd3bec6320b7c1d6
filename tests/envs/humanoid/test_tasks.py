import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxrl

pytest.importorskip("mujoco.mjx")

from jaxrl_envs.humanoid import plans
from jaxrl_envs.humanoid.gait import Gait
from jaxrl_envs.humanoid.kinematics import Posture
from jaxrl_envs.humanoid.randomization import disturb, draw_start
from jaxrl_envs.humanoid.stand import Stand
from jaxrl_envs.humanoid.step import Step
from jaxrl_envs.humanoid.task import Reading
from jaxrl_envs.humanoid.walk import FORWARD, IN_PLACE, STAND, Order, Walk
from jaxrl_envs.registry import shared_arguments

KEY = jax.random.key(0)
FEET = jnp.array([[0, 0.1, 0], [0, -0.1, 0]])
QUIET = {"randomization": 0, "pushes": 0, "observation_noise": 0}


def reading(feet=FEET, **changes):
    """Of a robot that stands perfectly."""
    posture = Posture(jnp.eye(3), feet, jnp.zeros(2), 0, False)
    zeros = [jnp.zeros(3)] * 7
    still = Reading(feet.mean(0), posture, 0, *zeros, jnp.zeros(2), jnp.full(2, 0.5))
    return still._replace(**changes)


def reward(task, goal, reading):
    return sum(task.rewards[name] * x for name, x in task.terms(goal, reading).items())


def test_the_clock_has_the_references_values():
    left, right = jax.vmap(Gait(30, 14).clocks)(jnp.arange(88)).T
    np.testing.assert_allclose(right[:4], [0.521, -0.136, -0.737, -1], atol=1e-3)
    np.testing.assert_allclose(left, np.roll(right, 44))
    assert np.flatnonzero((left == 1) & (right == 1)).tolist() == [*range(32, 43), *range(76, 87)]


def test_perfect_behaviour_earns_1_and_the_wrong_foot_loses():
    assert reward(Stand(), (), reading()) == pytest.approx(1)
    walk, command = Walk(), jnp.array([0.4, 0, -0.2])
    midswing = Order(jnp.int32(8), FORWARD, command, None)
    stride = {"foot_speeds": jnp.array([0, 1]), "foot_loads": jnp.array([1, 0])}
    ideal = reading(FEET.at[1, 2].set(0.08), velocity=command, **stride)
    assert reward(walk, midswing, ideal) == pytest.approx(1)
    swapped = walk.terms(midswing._replace(phase=jnp.int32(28)), ideal)
    np.testing.assert_allclose([swapped["foot_force"], swapped["foot_speed"]], -1, atol=1e-6)
    assert reward(walk, Order(jnp.int32(8), STAND, jnp.zeros(3), None), reading()) == pytest.approx(
        1
    )
    standing = Step(plan="stand")
    assert reward(standing, standing.begin(KEY, reading().posture, 1), reading()) == pytest.approx(
        1
    )
    assert reward(Stand(rewards={"Effort": 2}), (), reading()) == pytest.approx(2.9)


def test_commands_fit_their_modes():
    orders = jax.vmap(lambda key: Walk().begin(key, None, 1))(jax.random.split(KEY, 2000))
    forward, in_place, stand = (
        orders.command[orders.mode == m] for m in (FORWARD, IN_PLACE, STAND)
    )
    assert len(stand) > 200 and not stand.any() and not in_place[:, :2].any()
    np.testing.assert_allclose(np.ptp(forward, axis=0), [0.5, 0.2, 1], atol=0.02)
    np.testing.assert_allclose([in_place[:, 2].min(), in_place[:, 2].max()], [-0.5, 0.5], atol=0.02)
    assert Walk(command=[0, 0, -0.3]).begin(KEY, None, 1).mode == IN_PLACE


def test_plans_start_with_the_swinging_foot_and_never_cross_the_legs():
    task, keys = Step(), jax.random.split(KEY, 300)
    courses = jax.vmap(lambda key: task.begin(key, reading().posture, 1))(keys)
    targets = np.asarray(courses.plan.targets)
    left_first = jax.vmap(task.gait.clocks)(courses.phase + 10)[:, 0] < 0
    steps, yaws = np.diff(targets[..., :2], axis=1), targets[:, 1:, 3]
    leftwards = steps[..., 1] * np.cos(yaws) - steps[..., 0] * np.sin(yaws)
    sides = np.where(left_first, 1, -1)[:, None] * (-1) ** np.arange(plans.LENGTH - 1)
    assert (leftwards * sides).min() > 0.2 and np.linalg.norm(steps, axis=-1).max() < 0.4
    assert set(np.diff(targets[..., 2]).round(3).ravel()) == set(np.float32([-0.1, 0, 0.1]))


@pytest.mark.parametrize(
    ("progress", "stride", "rise"), [(0, 0.1, 0), (0.08, 0.3, 0), (0.45, 0.3, 0.1)]
)
def test_strides_grow_and_then_stairs(progress, stride, rise):
    plan = Step(plan="up").begin(KEY, reading().posture, progress).plan
    np.testing.assert_allclose((plan.targets[8] - plan.targets[7])[::2], [stride, rise], atol=1e-6)


def test_hits_are_counted_and_a_wide_miss_loses_the_plan():
    task = Step(plan="up")
    course, feet, lost = task.begin(KEY, reading().posture, 1), FEET, []
    advance = jax.jit(task.advance)
    for turn in range(10):
        target = course.plan.targets[course.target, :3]
        mover = int(task.gait.clocks(course.phase + 8).argmin())
        assert (target[1] > 0) == (mover == 0)
        feet = feet.at[mover].set(target.at[1].add({2: 0.25, 5: 0.5}.get(turn, 0)))
        for _ in range(task.gait.period // 2):
            course = advance(KEY, course, reading(feet))
        lost += [turn] * bool(task.is_lost(course))
    assert lost == [5] and course.target == 11
    assert task.outcomes(course) == {"targets": 8, "stairs": round(float(feet[:, 2].min()) / 0.1)}


@pytest.mark.parametrize(
    ("name", "arguments", "size"),
    [
        ("h1", {}, 35),
        ("jvrc_walk", {"command": [0.3, 0.1, 0.4]}, 37),
        ("h1_step", {"plan": "curved"}, 45),
    ],
)
@pytest.mark.usefixtures("full_precision")
def test_a_mirrored_state_gives_the_mirrored_observation_and_step(name, arguments, size):
    env = jaxrl.make_env(f"mujoco/{name}", **QUIET | arguments).env
    assert env.observation_space.shape == (size,)
    step, mirror = jax.jit(env.step), env.mirror
    state, _ = jax.jit(env.reset)(KEY, 1.0)
    goal = state.goal
    if name != "h1":
        goal = goal._replace(phase=(goal.phase + env.task.gait.period // 2) % env.task.gait.period)
    if name == "jvrc_walk":
        goal = goal._replace(command=goal.command * np.float32([1, -1, -1]))
    if name == "h1_step":
        goal = goal._replace(
            plan=goal.plan._replace(targets=goal.plan.targets * np.float32([1, -1, 1, -1]))
        )
    image, actions = (
        state._replace(goal=goal),
        np.random.default_rng(0).normal(0, 0.2, (4, len(state.action))),
    )
    for action in np.float32(actions):
        state, seen, earned, *_ = step(KEY, state, action, 1.0)
        image, seen_there, earned_there, *_ = step(KEY, image, mirror.action(action), 1.0)
    np.testing.assert_array_equal(mirror.observation(mirror.observation(seen)), seen)
    assert abs(seen - seen_there).max() > 0.5
    # The H1's torso is 3 mm off centre, and the torques magnify that.
    errors = abs(mirror.observation(seen) - seen_there) / (1 + abs(seen))
    assert errors.max() < (1e-3 if name == "jvrc_walk" else 0.1)
    assert earned == pytest.approx(float(earned_there), abs=0.01)
    np.testing.assert_allclose(state.target, env.body.pose + actions[-2:].mean(0), atol=1e-6)
    assert earned == pytest.approx(
        sum(float(x) for k, x in env.measure(state).items() if "reward/" in k)
    )


def test_a_run_keeps_its_arguments_in_the_other_simulator_alone():
    arguments = {"swing_steps": 30, "physics_step": 0.005}
    assert shared_arguments("H1_walk", "mujoco/h1_walk", arguments) == {"swing_steps": 30}
    assert shared_arguments("h1_walk", "h1_walk", arguments) == arguments
    assert shared_arguments("h1_walk", "jvrc_walk", arguments) == {}


def test_randomness_has_the_stated_ranges():
    env = jaxrl.make_env("mujoco/h1", back_emf=40, gain_noise=0.1).env
    body, keys = env.body, jax.random.split(KEY, 4000)
    qpos, dynamics, disturbance = jax.vmap(lambda key: draw_start(key, body, env.task))(keys)

    def step(disturbance, key):
        return disturb(key, disturbance, body.pose, body, env.task)

    _, drives = jax.lax.scan(step, jax.tree.map(lambda x: x[0], disturbance), keys)
    ranges = [
        (0.95, 1.05),
        (-0.01, 0.01),
        (0.02, 2),
        (0, 2),
        (5, 40),
        (-0.0524, 0.0524),
        (0.9, 1.1),
    ]
    drawn = *dynamics, disturbance.drag, qpos[:, 7:] - body.pose, drives.kp / body.kp
    for x, expected in zip(drawn, ranges, strict=True):
        np.testing.assert_allclose([x.min(), x.max()], expected, atol=np.ptp(expected) / 100)
    pushes = np.asarray(drives.force[:, 0])
    _, lasts = np.unique(pushes[pushes != 0], return_counts=True)
    assert 25 < len(lasts) < 55 and lasts.max() == 40 and 15 < abs(pushes).max() <= 20


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("jvrc_wlak", {}, "did you mean 'jvrc_walk'"),
        ("h1", {"command": [1, 0, 0]}, "unknown h1 argument 'command'"),
        ("h1_walk", {"command": 0.4}, "three speeds"),
        ("H1", {"rewards": {"hieght": 1}}, "did you mean 'height'"),
        ("h1", {"rewards": {"height": "high"}}, "must be a number"),
        ("h1", {"robot": "atlas"}, "unknown robot"),
        ("h1", {"motors": "nowhere.npz"}, "cannot read nowhere.npz"),
        ("h1", {"motors": __file__}, "not a file that"),
        ("jvrc_step", {"stair_height": 1}, "at most 0.2"),
    ],
)
def test_bad_arguments_are_named(name, arguments, cause):
    with pytest.raises(jaxrl.UsageError, match=cause):
        jaxrl.make_env(name, **arguments)
