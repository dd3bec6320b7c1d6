"""Robots from their files, against what their makers state."""

import os
from pathlib import Path

import jax
import numpy as np
import pytest

import jaxrl

mujoco = pytest.importorskip("mujoco")

from jaxrl_envs.humanoid import mjcf  # noqa: E402
from jaxrl_envs.humanoid.body import Body  # noqa: E402
from jaxrl_envs.humanoid.discovery import discover  # noqa: E402
from jaxrl_envs.humanoid.kinematics import Kinematics  # noqa: E402
from jaxrl_envs.humanoid.mjx_physics import mjx_physics  # noqa: E402
from jaxrl_envs.humanoid.native_physics import native_physics  # noqa: E402
from jaxrl_envs.humanoid.overrides import Overrides  # noqa: E402
from jaxrl_envs.humanoid.physics import Drive, Dynamics, Motion  # noqa: E402
from jaxrl_envs.humanoid.robots import FILES, ROBOTS  # noqa: E402
from published import menagerie  # noqa: E402

PUBLISHED = Path(os.environ.get("PUBLISHED_ROBOTS", Path(__file__).parents[4] / "shared/robots"))
LEG = """
<body pos="0 {y} 0">
  <joint name="{side}_roll" axis="1 0 0"/><joint name="{side}_pitch" axis="0 {turn} 0"/>
  <geom type="capsule" size=".03" fromto="0 0 0 0 0 -.3"/>
  <body pos="0 0 -.3">
    <joint name="{side}_knee" axis="0 1 0"/>
    <geom type="capsule" size=".03" fromto="0 0 0 0 0 -.25"/>
    <body name="{side}_foot" pos="0 0 -.3" euler="0 90 0">
      <joint name="{side}_ankle" axis="0 1 0"/>
      <geom name="{side}" type="box" size=".01 .04 .1" pos=".04 0 .02" contype="0" conaffinity="0"/>
    </body>
  </body>
</body>"""
MOTORS = "".join(
    f'<position joint="{side}_{name}" kp="900" forcerange="-70 70"/>'
    for side in "lr"
    for name in ("roll", "pitch", "knee", "ankle")
)
SCENE = f"""
<mujoco>
  <default><joint armature=".02"/></default>
  <worldbody>
    <geom name="floor" type="plane" size="0 0 1"/>
    <body name="crate" pos="2 0 0"><geom size=".1"/></body>
    <body pos="0 0 1">
      <freejoint/><geom size=".15" pos="0 0 .2"/>
      {LEG.format(side="r", y=-0.1, turn=-1)}{LEG.format(side="l", y=0.1, turn=1)}
      <body pos="0 0 .4"><joint name="neck" axis="0 0 1"/><geom size=".04"/></body>
    </body>
  </worldbody>
  <contact><pair geom1="l" geom2="floor"/><pair geom1="r" geom2="floor"/></contact>
  <actuator>{MOTORS}<position joint="neck"/></actuator>
</mujoco>"""


@pytest.fixture
def scene(tmp_path):
    (path := tmp_path / "Scene.XML").write_bytes(SCENE.replace("\n", "\r\n").encode("utf-8-sig"))
    return path


def makers(name):
    folder = PUBLISHED if name.startswith("cassie") else menagerie()
    if not (folder and (folder / name).exists()):
        pytest.skip(f"needs {name}, from the extra envpool or PUBLISHED_ROBOTS")
    return folder / name


def test_a_floor_servos_pairs_and_turned_feet_are_all_fine(scene, capfd):
    body = jaxrl.make_env("mujoco/joystick", robot=str(scene)).env.body
    robot = body.robot
    assert robot.feet == ("l_foot", "r_foot") and list(robot.welded) == ["neck"]
    assert [x.mirror for x in robot.joints[:4]] == ["-l_roll", "-l_pitch", "l_knee", "l_ankle"]
    assert (abs(body.torque_range) == 70).all() and body.pose[2] == 0.5
    frame, place = body.standing.xmat[body.feet[0]].reshape(3, 3), body.standing.xpos[body.feet[0]]
    corners = place + body.soles[0].reshape(4, 3) @ frame.T
    np.testing.assert_allclose(corners[:, 2], -robot.height, atol=1e-3)
    np.testing.assert_allclose(np.ptp(corners[:, :2], axis=0), [0.2, 0.08], atol=1e-3)
    assert abs(body.standing.subtree_com[1, 0] - corners[:, 0].mean()) < 0.005
    printed = capfd.readouterr().err
    assert "feet: l_foot, r_foot" in printed and "held: neck" in printed


def test_the_legs_measures_ignore_other_driven_joints():
    legs, more = (
        jaxrl.make_env("mujoco/g1_joystick", joints=["*hip*", "*knee*", "*ankle*", *x]).env
        for x in ([], ["waist*", "*shoulder*"])
    )
    assert more.build[:3] == pytest.approx(legs.build[:3]) and len(more.body.kp) == 21
    assert more.body.robot.fall_height == legs.body.robot.fall_height
    assert legs.metadata()["held"]["waist_roll_joint"]["torque_limit"] == 50


def test_the_user_overrides_what_was_found(scene):
    given = {"kp": {"*": 50, "*KNEE": 90}, "torque_limits": {"?_ankle": 9}, "pose": {"neck": 0.3}}
    body = jaxrl.make_env("mujoco/joystick", robot=scene, height=0.6, **given).env.body
    assert body.kp.tolist() == [50, 50, 90, 50] * 2
    assert body.torque_range[1].tolist() == [70, 70, 70, 9] * 2
    assert (body.robot.height, body.robot.welded) == (0.6, {"neck": 0.3})


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"mirror": {"l_roll": "r_roll", "r_roll": "l_roll"}}, "the mirror of r_roll is -l_roll"),
        (
            {"mirror": {"l_knee": "r_ankle", "r_ankle": "l_knee"}},
            "does not mirror",
        ),
        ({"mirror": {"l_knee": "l_knee", "r_knee": "r_knee"}}, "does not mirror"),
        ({"pose": {"*knee": 0.8}}, "tilts l_foot"),
        ({"robot": FILES["g1"][0], "pose": {"*knee*": 30}}, "radians, not to 30"),
        ({"kp": {"*": 0}}, "above 0"),
        ({"fall_height": 0.9}, "below the standing height"),
        ({"kp": {"*elbow": 1}}, "unknown joint"),
        ({"kp": {"*": "stiff"}}, "must be a number"),
        ({"kd": {"*": -1}}, "gains of 0 or more"),
        ({"feet": ["r_foot", "l_foot"]}, "left foot comes first"),
        ({"keyframe": "home"}, "keyframe"),
        ({"robot": "nowhere.xml"}, "no robot file nowhere.xml"),
        ({"robot": ROBOTS["h1"], "height": 1}, "give robot=FILE.xml"),
        ({"command": [1]}, "three speeds"),
    ],
)
def test_a_wrong_argument_gets_one_line(scene, given, cause):
    with pytest.raises(jaxrl.UsageError, match=cause) as error:
        jaxrl.make_env("mujoco/joystick", **{"robot": scene} | given)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize("name", ROBOTS)
def test_it_finds_the_legs_and_mirror_that_were_written_by_hand(name):
    written, found = ROBOTS[name], discover(ROBOTS[name].model, Overrides())
    assert found.feet == written.feet
    assert [(x.name, x.mirror) for x in found.joints] == [
        (x.name, x.mirror) for x in written.joints
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "joints", "foot"),
    [
        ("berkeley_humanoid/scene.xml", 12, "ll_faa"),
        ("cassie/scene.xml", 10, "left-foot"),
        pytest.param(
            "unitree_g1/scene_mjx.xml", 12, "left_ankle_roll_link", marks=pytest.mark.extended
        ),
        pytest.param("booster_t1/scene.xml", 12, "left_foot_link", marks=pytest.mark.extended),
        pytest.param("robotis_op3/scene.xml", 12, "l_ank_roll_link", marks=pytest.mark.extended),
        pytest.param("unitree_h1/scene.xml", 10, "left_ankle_link", marks=pytest.mark.extended),
    ],
)
def test_menageries_bipeds_open_and_carry_their_weight(file, joints, foot):
    quiet = dict.fromkeys(("randomization", "shoves", "payload", "slope", "delay"), 0)
    env = jaxrl.make_env("mujoco/joystick", robot=makers(file), **quiet).env
    assert (len(env.body.pose), env.body.robot.feet[0]) == (joints, foot)
    key, step = jax.random.key(0), jax.jit(env.step)
    state, loads = jax.jit(env.reset)(key, 1.0)[0], []
    for _ in range(10):
        state, _, _, fell, _ = step(key, state, np.zeros(joints, "f"), 1.0)
        loads.append(state.truth.foot_loads.sum())
    assert not fell and 0.5 < np.mean(loads) < 1.2


@pytest.mark.slow
def test_our_g1_moves_as_the_makers_does():
    ours, theirs = mjcf.load(FILES["g1"][0]), mjcf.load(makers("unitree_g1/scene.xml"))
    for field in ("jnt_range", "jnt_actfrcrange", "dof_armature", "dof_frictionloss"):
        np.testing.assert_allclose(getattr(ours, field), getattr(theirs, field), atol=1e-4)
    rng, names = np.random.default_rng(0), [theirs.joint(i).name for i in range(1, theirs.njnt)]
    for _ in range(20):
        angles = dict(zip(names, rng.uniform(*theirs.jnt_range[1:].T), strict=True))
        a, b = (mjcf.posed(model, angles) for model in (ours, theirs))
        np.testing.assert_allclose(a.xanchor, b.xanchor, atol=1e-5)
        np.testing.assert_allclose(a.M, b.M, atol=1e-4)


@pytest.mark.slow
@pytest.mark.extended
def test_cassies_loops_stay_closed_on_mjx_as_in_native_mujoco():
    body = Body(discover(makers("cassie/scene.xml"), Overrides()))
    model, qpos, rest = body.model, body.standing.qpos.copy(), np.zeros(body.model.nv)
    qpos[2] = -Kinematics(body)(qpos).lowest
    links = model.nbody - 1
    dynamics = Dynamics(np.ones(links), np.zeros((links, 3)), model.dof_damping[6:], rest[6:])
    drive = Drive(body.pose + 0.1, body.kp, body.kd, rest)
    start = jax.tree.map(np.float32, (Motion(qpos, rest, rest, np.zeros(2)), drive, dynamics))
    ours, native = (
        jax.jit(physics(body, 0.2, step))(*start, None).qpos
        for physics, step in [(mjx_physics, 0.01), (native_physics, 0.001)]
    )
    np.testing.assert_allclose(ours[:3], native[:3], atol=0.02)
    np.testing.assert_allclose(ours[body.angles], native[body.angles], atol=0.05)
    data = mujoco.MjData(model)
    data.qpos = ours
    mujoco.mj_fwdPosition(model, data)
    assert model.neq == 4 and abs(data.efc_pos[:12]).max() < 0.005


@pytest.mark.parametrize("name", FILES)
def test_our_files_open_in_mujoco_without_colliding_with_themselves(name):
    model = mujoco.MjModel.from_xml_path(str(FILES[name][0]))
    data = mujoco.MjData(model)
    if model.nkey:
        mujoco.mj_resetDataKeyframe(model, data, 0)
    mujoco.mj_forward(model, data)
    assert data.ncon == 0
