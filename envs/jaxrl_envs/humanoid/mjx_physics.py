"""Physics on the device: MJX's stages, arranged for a biped on stairs or rough ground.

It differs from `mjx.step` in three ways, each for speed:

- Only the soles touch the ground, and their contacts are found in closed form.
- Damping, the PD controller's included, is made implicit by adding it to the inertia, where the
  contact solver sees it too. That keeps long steps stable. Dry friction is one more damper,
  and so is the implicit part of a passive joint's spring.
- `solver` starts from the last acceleration, so each of its iterations is the only
  factorisation that it needs.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jaxrl_envs.humanoid import solver, terrain
from jaxrl_envs.humanoid.body import Body
from jaxrl_envs.humanoid.engine import mjx, mujoco
from jaxrl_envs.humanoid.ground import Ground
from jaxrl_envs.humanoid.physics import Drive, Dynamics, Motion, Physics, Terrain, count_steps

_CREEP = 0.1
"""Below this joint speed, dry friction fades in proportion."""

_NEWTON_STEPS = 2


def mjx_physics(body: Body, seconds: float, longest_step: float) -> Physics:
    steps = count_steps(seconds, longest_step)
    timestep = seconds / steps
    source = _model(body, timestep)
    here = {"impl": "jax", "device": jax.local_devices()[0]}  # MJX's default is process 0's.
    with jax.ensure_compile_time_eval():
        nominal, blank = mjx.put_model(source, **here), mjx.make_data(source, **here)
    springs = source.jnt_stiffness[source.dof_jntid].astype("f4")
    springs[body.speeds] = 0
    contacts = _blank_contacts(source, body.feet, blank)

    def step(motion: Motion, drive: Drive, own: Dynamics, under: Terrain) -> Motion:
        torque = drive.torque(motion, body)
        linear = (body.torque_range[0] < torque) & (torque < body.torque_range[1])
        damping = own.damping + own.friction / jnp.maximum(abs(motion.qvel[6:]), _CREEP)
        damping += timestep * springs[6:]
        inertia = timestep * (jnp.pad(damping, (6, 0)) + body.spread(linear * drive.kd))
        scale = jnp.pad(own.mass_scale, (1, 0))
        model = nominal.replace(
            body_mass=nominal.body_mass * scale,
            body_inertia=nominal.body_inertia * scale[:, None],
            body_ipos=nominal.body_ipos + jnp.pad(own.mass_shift, ((1, 0), (0, 0))),
            dof_damping=jnp.pad(damping, (6, 0)),
            dof_armature=nominal.dof_armature + inertia,
        )
        data = blank.replace(qpos=motion.qpos, qvel=motion.qvel, qacc=motion.qacc)
        for stage in (mjx.kinematics, mjx.com_pos, mjx.crb, mjx.fwd_velocity):
            data = stage(model, data)
        touching = _place(contacts, _sole_corners(body, data), under)
        data = data.tree_replace({"_impl.contact": touching})
        data = mjx.make_constraint(model, data)
        applied = drive.force + body.spread(torque)
        force, rows = applied + data.qfrc_passive - data.qfrc_bias, data._impl
        problem = solver.Problem(rows.M, force, rows.efc_J, rows.efc_D, rows.efc_aref)
        qacc, pushes = solver.solve(problem.pulling(3 * source.neq), motion.qacc, _NEWTON_STEPS)
        data = mjx.euler(model, data.replace(qacc=qacc))
        loads = _foot_forces(pushes, touching.frame, touching.friction[0, 0])
        return Motion(data.qpos, data.qvel, data.qacc, loads)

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


def _blank_contacts(model: Any, feet: np.ndarray, data: Any) -> Any:
    """All that does not change about the eight contacts. The left foot's come first."""
    geoms = [[model.geom("/ground").id, model.geom(f"/{foot}").id] for foot in feet]
    softness = {
        name: np.tile(getattr(model, f"pair_{name}")[0], (8, 1)).astype("f4")
        for name in ("friction", "solref", "solimp")
    }
    return data._impl.contact.replace(
        geom=np.repeat(geoms, 4, axis=0), includemargin=np.zeros(8, "f4"), **softness
    )


def _sole_corners(body: Body, data: Any) -> Array:
    """`body.soles` in the world."""
    frames, origins = data.xmat[body.feet, None, None], data.xpos[body.feet, None, None]
    x, y, z = (frames[..., i] * body.soles[..., i, None] for i in range(3))
    return origins + x + y + z


def _place(contacts: Any, corners: Array, under: Terrain) -> Any:
    if isinstance(under, Ground):
        gap, frame = under.touch(points := corners.reshape(8, 3))
        friction = jnp.asarray(contacts.friction).at[:, :2].set(under.friction)
        return contacts.replace(dist=gap, pos=points, frame=frame, friction=friction)
    touch = terrain.touch(corners, under)
    x = touch.normal_x.reshape(8, 1, 1)
    tread, riser = np.array([[0, 0, 1], [0, 1, 0], [-1, 0, 0]]), np.diag([1, 0, 1])
    frame = jnp.where(x == 0, tread, x * riser + np.diag([0, 1, 0]))
    return contacts.replace(dist=touch.gap.ravel(), pos=touch.point.reshape(8, 3), frame=frame)


def _foot_forces(pushes: Array, frames: Array, friction: Array) -> Array:
    """The last rows of the solution are the four edges of each contact's friction pyramid."""
    a, b, c, d = pushes[-32:].reshape(8, 4).T[..., None]
    normal, first, second = jnp.unstack(frames, axis=1)
    forces = (a + b + c + d) * normal + friction * ((a - b) * first + (c - d) * second)
    return jnp.linalg.norm(sum(jnp.unstack(forces.reshape(2, 4, 3), axis=1), jnp.zeros(3)), axis=1)
