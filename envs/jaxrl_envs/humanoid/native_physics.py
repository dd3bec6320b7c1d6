"""Physics on the host: native MuJoCo with its own collisions and default solver settings.

A call carries the whole state in and out, so it is a pure function: it works under `vmap`, and
a run on it resumes exactly.
"""

import functools
import threading
from typing import Any

import jax
import numpy as np

from jaxrl_envs.humanoid.body import Body
from jaxrl_envs.humanoid.engine import mujoco
from jaxrl_envs.humanoid.ground import Ground
from jaxrl_envs.humanoid.physics import Drive, Dynamics, Motion, Physics, Terrain, count_steps
from jaxrl_envs.humanoid.scene import place_ground, scene, tilt_floor
from jaxrl_envs.humanoid.terrain import Stairs
from jaxrl_envs.support.imports import import_extra


def native_physics(body: Body, seconds: float, longest_step: float) -> Physics:
    steps = count_steps(seconds, longest_step)
    links, lock, model = slice(1, body.model.nbody), threading.Lock(), body.model

    @functools.cache
    def batch_of(size: int, level: bool) -> Any:
        batches = import_extra("mujoco.batch", extra="mujoco")
        return batches.Batch(_model(body, seconds / steps, level), size)

    def step_all(motion: Motion, drive: Drive, own: Dynamics, under: Terrain) -> Motion:
        batch = batch_of(len(motion.qpos), not isinstance(under, Stairs))
        batch.qpos, batch.qvel, batch.qacc_warmstart = motion[:3]
        batch.ctrl, batch.qfrc_applied, batch.warning[:] = drive.target, drive.force, 0
        if isinstance(under, Stairs):
            batch.mocap_pos = place_ground(under)
        elif isinstance(under, Ground):
            batch.mocap_quat = tilt_floor(under)
            batch.expand("geom_friction")[:, -1, 0] = under.friction
        batch.expand("actuator_gainprm")[..., 0] = drive.kp
        batch.expand("actuator_biasprm")[..., 1:3] = -np.stack([drive.kp, drive.kd], axis=-1)
        scale = own.mass_scale
        batch.expand("body_mass")[:, links] = model.body_mass[links] * scale
        batch.expand("body_inertia")[:, links] = model.body_inertia[links] * scale[..., None]
        batch.expand("body_ipos")[:, links] = model.body_ipos[links] + own.mass_shift
        batch.expand("dof_damping")[:, 6:] = own.damping
        batch.expand("dof_frictionloss")[:, 6:] = own.friction
        forces = batch.sensordata.reshape(-1, 2, 3)
        batch.step(nstep=steps)
        # MuJoCo restarts a simulation that blows up. The caller is to hear of it instead.
        failed = batch.warning.reshape(batch.nsim, -1).any(-1, keepdims=True)
        qvel: Any = np.where(failed, np.nan, batch.qvel)
        return Motion(batch.qpos, qvel, batch.qacc_warmstart, np.linalg.norm(forces, axis=-1))

    def callback(*inputs: Any) -> Motion:
        axes = inputs[0].qpos.shape[:-1]
        flat = jax.tree.map(lambda x: np.asarray(x).reshape(-1, *x.shape[len(axes) :]), inputs)
        with lock:
            return jax.tree.map(lambda x: x.astype("f4").reshape(*axes, -1), step_all(*flat))

    def advance(motion: Motion, drive: Drive, own: Dynamics, under: Terrain) -> Motion:
        inputs = motion, drive, own, under
        return jax.pure_callback(callback, motion, *inputs, vmap_method="broadcast_all")

    return advance


def _model(body: Body, timestep: float, level: bool) -> Any:
    spec = scene(body, level)
    spec.compiler.discardvisual, spec.geom("/floor").priority = True, 1
    spec.option.timestep = timestep
    # Its bounding volumes would not follow the shifted centres of mass.
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_MIDPHASE
    for joint in body.robot.joints:
        servo = spec.add_actuator(target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        servo.set_to_position(kp=joint.kp, kv=joint.kd)
    for foot in body.feet:
        force, net = 1 << mujoco.mjtConDataField.mjCONDATA_FORCE.value, 3
        spec.add_sensor(
            type=mujoco.mjtSensor.mjSENS_CONTACT,
            objtype=mujoco.mjtObj.mjOBJ_BODY,
            objname=body.model.body(foot).name,
            intprm=[force, net, 1],
        )
    model = spec.compile()
    # These shortcuts assume that the centres of mass stay where they are.
    model.body_sameframe[:] = model.geom_sameframe[:] = 0
    return model
