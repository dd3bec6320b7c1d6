"""MJX as we arrange it, against native MuJoCo with its own collisions and integrator."""

import jax
import numpy as np
import pytest

pytest.importorskip("mujoco.mjx")

from jaxrl_envs.humanoid import chain_forward
from jaxrl_envs.humanoid.body import Body
from jaxrl_envs.humanoid.discovery import discover
from jaxrl_envs.humanoid.ground import Ground
from jaxrl_envs.humanoid.mjx_physics import mjx_physics
from jaxrl_envs.humanoid.native_physics import native_physics
from jaxrl_envs.humanoid.overrides import Overrides
from jaxrl_envs.humanoid.physics import Drive, Dynamics, Motion
from jaxrl_envs.humanoid.robots import FILES, H1, JVRC
from jaxrl_envs.humanoid.terrain import Stairs, touch
from jaxrl_envs.support import backend

BODY, RNG = Body(JVRC), np.random.default_rng(0)
STANDING, TOE = 0.804, 0.222
"""The root's height, and how far ahead of it the toes are."""


def scenario(body=BODY, height=STANDING, stairs=(9, 0), push=0, bend=0, odd=False):
    joints, links = len(body.pose), body.model.nbody - 1
    rest = np.zeros(joints + 6)
    dynamics = Dynamics(np.ones(links), np.zeros((links, 3)), body.model.dof_damping[6:], rest[6:])
    if odd:
        ranges = (0.5, 1.5), (-0.1, 0.1), (0, 20), (0, 10)
        dynamics = Dynamics(
            *(RNG.uniform(*r, x.shape) for r, x in zip(ranges, dynamics, strict=True))
        )
    motion = Motion(np.r_[0, 0, height, 1, 0, 0, 0, body.pose], rest, rest, np.zeros(2))
    drive = Drive(body.pose + bend, body.kp, body.kd, np.r_[push * np.ones(6), rest[6:]])
    return jax.tree.map(np.float32, (motion, drive, dynamics, Stairs(*stairs)))


BEND, PUSH = RNG.normal(0, 0.2, 12), np.array([30, 40, 0, 5, -5, 10])
SCENARIOS = {
    "level": scenario(),
    "on a stair": scenario(height=STANDING + 0.2, stairs=(-0.33, 0.1)),
    "down a stair": scenario(height=STANDING - 0.2, stairs=(-0.33, -0.1)),
    "heels over a nose": scenario(height=STANDING + 0.1, stairs=(0.05, 0.1)),
    "toes over a nose": scenario(stairs=(0.19, -0.1)),
    "in flight": scenario(height=3, push=PUSH, bend=BEND, odd=True),
    "pushed": scenario(push=PUSH, bend=BEND / 2),
    "mirrored": scenario(push=PUSH * (1, -1, 1, -1, 1, -1), bend=BODY.reflection(BEND) / 2),
}


def run(physics, scenarios, steps):
    def simulate(motion, *inputs):
        return jax.lax.scan(lambda x, _: (physics(x, *inputs),) * 2, motion, length=steps)[1]

    batch = jax.tree.map(lambda *xs: np.stack(xs), *scenarios.values())
    paths = jax.device_get(jax.jit(jax.vmap(simulate))(*batch))
    return {name: Motion(*(x[i] for x in paths)) for i, name in enumerate(scenarios)}


def test_mjx_and_native_mujoco_agree():
    """One test, since MJX is slow to compile."""
    ours = run(mjx_physics(BODY, 0.025, 0.009), SCENARIOS, 52)
    native = run(native_physics(BODY, 0.025, 0.001), SCENARIOS, 52)
    for name in SCENARIOS:
        np.testing.assert_allclose(
            ours[name].qpos[12], native[name].qpos[12], atol=0.02, err_msg=name
        )
    for paths in (ours, native):
        assert 0.025 * (1 + np.argmax(paths["level"].qpos[:, 2] < 0.6)) == pytest.approx(
            1.21, abs=0.04
        )
        for name in list(SCENARIOS)[:5]:
            assert paths[name].foot_forces[10].sum() == pytest.approx(BODY.weight, rel=0.05), name
        assert not paths["in flight"].foot_forces[:12].any()
        a, b = paths["pushed"], paths["mirrored"]
        root = a.qpos[12, :7] * (1, -1, 1, 1, -1, 1, -1)
        np.testing.assert_allclose([*root, *BODY.reflection(a.qpos[12, 7:])], b.qpos[12], atol=2e-3)
        np.testing.assert_allclose(a.foot_forces[12, ::-1], b.foot_forces[12], atol=10)
    np.testing.assert_allclose(
        ours["pushed"].foot_forces[12], native["pushed"].foot_forces[12], atol=40
    )


@pytest.mark.parametrize("rough", [False, True], ids=["jvrc on stairs", "g1 on rough ground"])
def test_a_cpus_recursion_gives_the_accelerations_of_mjx(rough):
    body = Body(discover(FILES["g1"][0], Overrides())) if rough else BODY
    assert chain_forward.fits(body)
    rng, count, (low, high) = np.random.default_rng(1), 64, body.model.jnt_range[1:].T
    batch = jax.tree.map(lambda *x: np.stack(x), *[scenario(body, odd=True) for _ in range(count)])
    motion, drive, dynamics, _ = batch
    qpos = motion.qpos + rng.normal(0, 0.05, motion.qpos.shape)
    qpos[:, 2] += body.robot.height - STANDING - 0.02
    qpos[:8, 7:] = np.where(rng.random((8, 12)) < 0.5, low - 0.01, high + 0.01)
    motion = Motion(qpos, *rng.normal(0, 1, (2, *motion.qvel.shape)), motion.foot_forces)
    drive = drive._replace(force=rng.normal(0, 20, drive.force.shape))
    under = Stairs(rng.uniform(-0.1, 0.3, count), rng.uniform(-0.05, 0.05, count))
    if rough:
        bump, spacing, friction = rng.uniform((0, 0.1, 0.2), (0.02, 0.3, 1.2), (count, 3)).T
        seeds = np.arange(count, dtype="u4")
        under = Ground(rng.normal(0, 0.1, (count, 2)), bump, spacing, seeds, friction)
    step = jax.jit(jax.vmap(mjx_physics(body, 0.01, 0.01)))
    ours = step(motion, drive, dynamics, under)
    with backend.assume("accelerator"):
        theirs = step(motion, drive, dynamics, under)
    assert (ours.qacc != theirs.qacc).any() and (theirs.foot_forces > 0).mean() > 0.4
    for a, b in zip(ours, theirs, strict=True):
        assert (abs(a - b).max(1) <= 2e-3 * abs(b).max(1)).all()


def test_torque_limits_hold_and_a_blow_up_is_reported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # MuJoCo logs the blow-up there.
    body = Body(H1)
    ankle = np.eye(10)[4]
    cases = {bend: scenario(body, 3, bend=bend * ankle) for bend in (-1, -5, -50)}
    cases["blown"] = scenario(body, 3, push=1e30)
    paths = run(native_physics(body, 0.025, 0.001), cases, 1)
    np.testing.assert_allclose(paths[-5].qvel, paths[-50].qvel, atol=1e-6)
    assert paths[-5].qvel[0, 10] < 2 * paths[-1].qvel[0, 10] < 0
    assert np.isnan(paths["blown"].qvel).all()


@pytest.mark.parametrize(
    ("rise", "heel", "toe", "gaps", "normals", "xs"),
    [
        (0.1, (0.7, 0.02), (0.9, -0.01), (0.02, -0.01), (0, 0), (0.7, 0.9)),
        (0.1, (0.81, 0.03), (1.01, 0.03), (0.03, -0.01), (0, -1), (0.81, 1.01)),  # A kick.
        (0.1, (0.81, -0.02), (1.01, -0.02), (-0.02, -0.02), (0, 0), (0.81, 1.01)),  # The corner.
        (0.1, (0.9, 0.11), (1.1, 0.09), (0, -0.01), (0, 0), (1, 1.1)),  # The heel hangs.
        (-0.1, (0.9, -0.01), (1.1, -0.01), (-0.01, -0.01), (0, 0), (0.9, 1)),  # The toe hangs.
        (-0.1, (0.99, -0.08), (1.19, -0.08), (-0.01, 0.02), (1, 0), (0.99, 1.19)),
        (0, (0.81, -0.02), (1.001, -0.02), (-0.02, -0.02), (0, 0), (0.81, 1.001)),
        (0.1, (6.01, 1.59), (6.101, 1.59), (-0.01, -0.01), (0, 0), (6.01, 6.101)),  # The landing.
    ],
)
def test_contacts_with_stairs_from_x_1(rise, heel, toe, gaps, normals, xs):
    edge = np.float32([[x, 0, z] for x, z in (heel, toe)])
    found = touch(edge, Stairs(np.float32(1), np.float32(rise)))
    np.testing.assert_allclose(
        [found.gap, found.normal_x, found.point[:, 0]], [gaps, normals, xs], atol=1e-5
    )
