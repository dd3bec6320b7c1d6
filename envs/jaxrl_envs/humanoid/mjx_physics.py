"""Physics on the device: MJX's stages, arranged for a biped on stairs or rough ground.

It differs from `mjx.step` in three ways, each for speed:

- Only the soles touch the ground, and their contacts are found in closed form.
- Damping, the PD controller's included, is made implicit by adding it to the inertia, where the
  contact solver sees it too. That keeps long steps stable. Dry friction is one more damper,
  and so is the implicit part of a passive joint's spring.
- `solver` starts from the last acceleration, so each of its iterations is the only
  factorisation that it needs.

On a CPU, `chain_forward` takes the place of MJX's stages for the robots that it fits.
"""

from typing import Any

import jax
import jax.numpy as jnp

from jaxrl_envs.humanoid import chain_forward
from jaxrl_envs.humanoid.body import Body
from jaxrl_envs.humanoid.engine import mjx, mujoco
from jaxrl_envs.humanoid.mjx_forward import mjx_forward
from jaxrl_envs.humanoid.physics import (
    Drive,
    Dynamics,
    Joints,
    Motion,
    Physics,
    Terrain,
    count_steps,
)
from jaxrl_envs.support import backend

_CREEP = 0.1
"""Below this joint speed, dry friction fades in proportion."""

_NEWTON_STEPS = 2


def mjx_physics(body: Body, seconds: float, longest_step: float) -> Physics:
    steps = count_steps(seconds, longest_step)
    timestep = seconds / steps
    source = _model(body, timestep)
    here = {"impl": "jax", "device": jax.local_devices()[0]}  # MJX's default is process 0's.
    with jax.ensure_compile_time_eval():
        model, blank = mjx.put_model(source, **here), mjx.make_data(source, **here)
    general = fast = mjx_forward(body, model, blank, source, _NEWTON_STEPS)
    if chain_forward.fits(body):
        fast = chain_forward.chain_forward(body, source, _NEWTON_STEPS)
    springs = source.jnt_stiffness[source.dof_jntid].astype("f4")
    springs[body.speeds] = 0

    def step(motion: Motion, drive: Drive, own: Dynamics, under: Terrain) -> Motion:
        torque = drive.torque(motion, body)
        linear = (body.torque_range[0] < torque) & (torque < body.torque_range[1])
        damping = own.damping + own.friction / jnp.maximum(abs(motion.qvel[6:]), _CREEP)
        damping += timestep * springs[6:]
        inertia = timestep * (jnp.pad(damping, (6, 0)) + body.spread(linear * drive.kd))
        joints = Joints(drive.force + body.spread(torque), damping, inertia)
        qacc, loads = (general if backend.on_accelerator() else fast)(motion, joints, own, under)
        data = mjx.euler(model, blank.replace(qpos=motion.qpos, qvel=motion.qvel, qacc=qacc))
        return Motion(data.qpos, data.qvel, qacc, loads)

    def advance(motion: Motion, drive: Drive, own: Dynamics, under: Terrain) -> Motion:
        return jax.lax.fori_loop(0, steps, lambda _, x: step(x, drive, own, under), motion)

    return advance


def _model(body: Body, timestep: float) -> Any:
    """The robot with four contacts on each foot, and no others."""
    spec = body.spec()
    for geom in spec.geoms:
        geom.conaffinity = 0
    for joint in spec.joints:
        joint.frictionloss = 0
    unseen = {"contype": 0, "conaffinity": 0, "size": [1, 1, 1], "mass": 0}
    spec.worldbody.add_geom(name="/ground", type=mujoco.mjtGeom.mjGEOM_PLANE, **unseen)
    for foot in body.feet:
        spec.body(body.model.body(foot).name).add_geom(
            name=f"/{foot}", type=mujoco.mjtGeom.mjGEOM_BOX, **unseen
        )
        spec.add_pair(geomname1="/ground", geomname2=f"/{foot}")
    option, off = spec.option, mujoco.mjtDisableBit
    option.timestep, option.integrator = timestep, mujoco.mjtIntegrator.mjINT_EULER
    option.cone, option.jacobian = mujoco.mjtCone.mjCONE_PYRAMIDAL, mujoco.mjtJacobian.mjJAC_DENSE
    option.disableflags = off.mjDSBL_EULERDAMP
    for loop in spec.equalities:
        # A long step forces a long time constant. A higher impedance keeps the loop as stiff.
        slower = max(2 * timestep / loop.solref[0], 1) if loop.solref[0] > 0 else 1
        odds = loop.solimp[:2] / (1 - loop.solimp[:2]) * slower**2
        loop.solimp[:2] = odds / (1 + odds)
    return spec.compile()
