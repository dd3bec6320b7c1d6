import dataclasses
import os
from pathlib import Path

import jax
import numpy as np
import pytest

import jaxrl

mujoco = pytest.importorskip("mujoco")

from jaxrl_envs.humanoid.body import Body  # noqa: E402
from jaxrl_envs.humanoid.kinematics import Kinematics, segment_distance  # noqa: E402
from jaxrl_envs.humanoid.robots import H1, ROBOTS  # noqa: E402
from published import FILES, published  # noqa: E402

PUBLISHED = Path(os.environ.get("PUBLISHED_ROBOTS", Path(__file__).parents[4] / "shared/robots"))


def random_poses(model, count):
    rng = np.random.default_rng(0)
    quaternions = rng.normal(size=(count, 4))
    quaternions /= np.linalg.norm(quaternions, axis=1, keepdims=True)
    joints = rng.uniform(*model.jnt_range[1:].T, (count, model.njnt - 1))
    return np.hstack([rng.normal(size=(count, 3)), quaternions, joints])


def posed(model, qpos):
    data = mujoco.MjData(model)
    data.qpos = qpos
    mujoco.mj_fwdPosition(model, data)
    return data


def mass_matrix(model, data):
    columns = np.zeros((model.nv, model.nv))
    for column, unit in zip(columns, np.eye(model.nv), strict=True):
        mujoco.mj_mulM(model, data, column, unit)
    return columns


@pytest.mark.parametrize(
    ("name", "mass", "height", "ankle"),
    [("h1", 51.437, 0.98, (-0.0368, 0.2029, 0.0453)), ("jvrc", 62.4, 0.81, (0.0927, 0.096, 0.114))],
)
def test_the_published_mass_and_standing_pose(name, mass, height, ankle):
    body = Body(ROBOTS[name])
    assert body.model.body_mass.sum() == pytest.approx(mass)
    data = posed(body.model, [0, 0, height, 1, 0, 0, 0, *body.pose])
    np.testing.assert_allclose(data.xpos[body.feet[0]], ankle, atol=1e-4)


@pytest.mark.parametrize("name", ROBOTS)
def test_our_models_move_as_the_published_ones_do(name, tmp_path):
    if not (PUBLISHED / FILES[name]).exists():
        pytest.skip("PUBLISHED_ROBOTS does not name a folder with the published models")
    ours, theirs = Body(ROBOTS[name]), Body(published(name, PUBLISHED, tmp_path))
    np.testing.assert_allclose(ours.model.jnt_range, theirs.model.jnt_range, atol=1e-5)
    np.testing.assert_array_equal(ours.torque_range, theirs.torque_range)
    for qpos in random_poses(ours.model, 100):
        a, b = posed(ours.model, qpos), posed(theirs.model, qpos)
        np.testing.assert_allclose(a.xpos[ours.feet], b.xpos[theirs.feet], atol=1e-6)
        matrices = mass_matrix(ours.model, a), mass_matrix(theirs.model, b)
        np.testing.assert_allclose(*matrices, atol=1e-4)


def test_welding_equals_holding_the_joints_still():
    robot = ROBOTS["jvrc"]
    body, whole = Body(robot), mujoco.MjModel.from_xml_path(str(robot.model))
    qpos, held = random_poses(body.model, 1)[0], mujoco.MjData(whole)
    held.qpos[: len(qpos)] = qpos
    for name, angle in robot.welded.items():
        held.joint(name).qpos = angle
    expected = mass_matrix(whole, posed(whole, held.qpos))[:18, :18]
    np.testing.assert_allclose(
        mass_matrix(body.model, posed(body.model, qpos)), expected, atol=1e-5
    )


@pytest.mark.parametrize("name", ROBOTS)
def test_kinematics_agree_with_mujoco(name):
    body = Body(ROBOTS[name])
    poses = random_poses(body.model, 1000)
    found = jax.device_get(jax.jit(jax.vmap(Kinematics(body)))(poses))
    touching, spec = [], body.spec()
    for geom in spec.geoms:
        geom.contype = geom.conaffinity
    model = spec.compile()
    for i, qpos in enumerate(poses):
        data = posed(model, qpos)
        frames = data.xmat[body.feet].reshape(2, 3, 3)
        corners = data.xpos[body.feet, None] + body.soles.reshape(2, 4, 3) @ frames.swapaxes(1, 2)
        np.testing.assert_allclose(found.rotation[i].ravel(), data.xmat[1], atol=1e-5)
        np.testing.assert_allclose(found.feet[i], corners.mean(1), atol=1e-5)
        np.testing.assert_allclose(found.lowest[i], corners[..., 2].min(), atol=1e-5)
        yaws = np.arctan2(frames[:, 1, 0], frames[:, 0, 0])
        np.testing.assert_allclose(np.cos(found.foot_yaws[i] - yaws), 1, atol=1e-4)
        links = body.model.geom_bodyid[data.contact.geom]
        sides = [{body.model.body(link).name.split("_")[0] for link in pair} for pair in links]
        touching.append({"left", "right"} in sides)
    # A foot is a box to MuJoCo and a capsule to us.
    assert found.tangled[touching].mean() > 0.75 and (found.tangled != touching).mean() < 0.02


def test_segment_distance_matches_a_search():
    a, b = np.random.default_rng(0).normal(size=(2, 50, 2, 3))
    b[0], a[1, 1] = a[0] + 0.3, a[1, 0]  # Parallel, and a point.
    along = np.linspace(0, 1, 200)[:, None]
    x, y = (z[:, :1] + along * (z[:, 1:] - z[:, :1]) for z in (a, b))
    searched = np.linalg.norm(x[:, :, None] - y[:, None], axis=-1).min((1, 2))
    np.testing.assert_allclose(segment_distance(a, b), searched, atol=5e-3)


@pytest.mark.parametrize("name", ROBOTS)
def test_mirrored_joints_give_the_mirrored_feet(name):
    body = Body(ROBOTS[name])
    for angles in random_poses(body.model, 20)[:, 7:]:
        a, b = (
            posed(body.model, [0, 0, 0, 1, 0, 0, 0, *q]) for q in (angles, body.reflection(angles))
        )
        np.testing.assert_allclose(
            a.xpos[body.feet[::-1]] * (1, -1, 1), b.xpos[body.feet], atol=1e-9
        )
        flipped = a.xquat[body.feet[::-1]] * (1, -1, 1, -1)
        np.testing.assert_allclose(flipped, b.xquat[body.feet], atol=1e-9)


def first_joint(**changes):
    return {"joints": [H1.joints[0]._replace(**changes), *H1.joints[1:]]}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"model": "nowhere.xml"}, "nowhere.xml"),
        (first_joint(name="left_hip_jaw"), "did you mean 'left_hip_yaw'"),
        (first_joint(mirror="right_hip_yaw"), "does not mirror it alike"),
        (first_joint(kp=-1), "left_hip_yaw needs"),
        ({"joints": H1.joints[::-1]}, "in the model's order"),
        ({"feet": ("left_ankle", "left_knee")}, "does not move the other"),
        ({"feet": ("left_foot", "right_ankle")}, "unknown body 'left_foot'"),
        ({"feet": ("right_ankle", "left_ankle")}, "left foot comes first"),
        ({"fall_height": 1.1}, "standing root's height, 1.005"),
        ({"joints": []}, "list of Joint"),
        ({"feet": ("left_ankle", "left_ankle")}, "two feet"),
        ({"feet": ("left_hip_yaw", "right_ankle")}, "no geom that collides"),
        ({"welded": {"left_knee": 1}}, "unknown undriven hinge"),
    ],
)
def test_a_wrong_description_gets_one_line(changes, cause):
    with pytest.raises(jaxrl.UsageError, match=cause) as error:
        jaxrl.make_env("mujoco/h1", robot=dataclasses.replace(H1, **changes))
    assert "\n" not in str(error.value)


LEG = """
<body name="{side}_thigh" pos="0 {y} 0">
  <joint name="{side}_hip_roll" axis="1 0 0"/><joint name="{side}_hip_pitch" axis="0 1 0"/>
  <geom type="box" size=".08 .02 .2" pos="0 0 -.2"/>
  <body pos="0 0 -.4">
    <joint name="{side}_knee" axis="0 1 0"/><geom type="capsule" size=".03" fromto="0 0 0 0 0 -.4"/>
    <frame pos="0 0 -.4"><body name="{side}_foot"><geom type="mesh" mesh="wedge"/></body></frame>
  </body>
</body>"""

BIPED = f"""
<mujoco>
  <compiler settotalmass="30"/>
  <option integrator="RK4" iterations="1"><flag energy="enable"/></option>
  <default>
    <geom conaffinity="0" friction=".01"/><motor gear="50"/><pair condim="1"/><joint armature=".1"/>
  </default>
  <asset>
    <mesh name="wedge" vertex="-.1 -.05 -.05  .2 -.05 -.05  -.1 .05 -.05  .2 .05 -.05  0 0 .02"/>
  </asset>
  <worldbody>
    <body pos="0 0 1">
      <freejoint/><geom size=".15"/>
      {LEG.format(side="left", y=0.1)}{LEG.format(side="right", y=-0.1)}
      <body pos="0 .2 0"><joint name="left_elbow" axis="0 1 0"/><geom size=".04"/></body>
      <body pos="0 -.2 0"><joint name="right_elbow" axis="0 1 0"/><geom size=".04"/></body>
    </body>
  </worldbody>
  <actuator>
    <motor joint="left_hip_roll" ctrlrange="-2 2"/>
    <position joint="left_hip_pitch" gear="1" ctrlrange="-1 1" forcerange="-90 80"/>
  </actuator>
</mujoco>"""


@pytest.mark.usefixtures("full_precision")
def test_the_manuals_robot_stands_whatever_its_file_sets(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[3] / "docs/humanoid.md").read_text()
    monkeypatch.chdir(tmp_path)
    Path("my_robot.py").write_text(manual.split("```py\n")[1].split("```")[0])
    Path("biped.xml").write_text(BIPED)
    env = jaxrl.make_env("mujoco/h1", robot="my_robot:robot", randomization=0, pushes=0).env
    np.testing.assert_allclose(
        env.body.soles[0, 0], [[-0.1, -0.05, -0.45], [0.2, -0.05, -0.45]], atol=1e-6
    )
    assert env.body.torque_range[:, :3].tolist() == [[-100, -90, -np.inf], [100, 80, np.inf]]

    key, step = jax.random.key(0), jax.jit(env.step)
    state, _ = jax.jit(env.reset)(key, 1.0)
    for _ in range(8):
        state, _, _, fell, _ = step(key, state, np.zeros(6, "f"), 1.0)
    assert not fell and abs(state.posture.lowest) < 0.01
    assert state.motion.foot_forces.sum() == pytest.approx(30 * 9.81, rel=0.15)
    on_mjx = jaxrl.make_env("h1", robot="my_robot:robot").env
    assert jax.eval_shape(on_mjx.step, key, state, np.zeros(6, "f"), 1.0)[1].shape == (17,)
