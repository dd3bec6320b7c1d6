"""A robot's acceleration from MJX's stages, with the soles' contacts and `solver`."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jaxrl_envs.humanoid import solver
from jaxrl_envs.humanoid.body import Body
from jaxrl_envs.humanoid.contacts import EDGES, Contacts, touch
from jaxrl_envs.humanoid.engine import mjx
from jaxrl_envs.humanoid.physics import Dynamics, Forward, Joints, Motion, Terrain


def mjx_forward(body: Body, nominal: Any, blank: Any, source: Any, newton_steps: int) -> Forward:
    """`nominal` and `blank` are MJX's model and data for `source`, MuJoCo's model of `body`."""
    contacts = _blank_contacts(source, body.feet, blank)

    def forward(motion: Motion, joints: Joints, own: Dynamics, under: Terrain) -> Any:
        scale = jnp.pad(own.mass_scale, (1, 0))
        model = nominal.replace(
            body_mass=nominal.body_mass * scale,
            body_inertia=nominal.body_inertia * scale[:, None],
            body_ipos=nominal.body_ipos + jnp.pad(own.mass_shift, ((1, 0), (0, 0))),
            dof_damping=jnp.pad(joints.damping, (6, 0)),
            dof_armature=nominal.dof_armature + joints.inertia,
        )
        data = blank.replace(qpos=motion.qpos, qvel=motion.qvel, qacc=motion.qacc)
        for stage in (mjx.kinematics, mjx.com_pos, mjx.crb, mjx.fwd_velocity):
            data = stage(model, data)
        found = touch(_sole_corners(body, data).reshape(8, 3), under)
        friction = jnp.asarray(contacts.friction).at[:, :2].set(found.friction)
        placed = contacts.replace(
            dist=found.gap, pos=found.point, frame=found.frame, friction=friction
        )
        data = mjx.make_constraint(model, data.tree_replace({"_impl.contact": placed}))
        force = joints.force + data.qfrc_passive - data.qfrc_bias
        problem = _problem(data._impl, force, 3 * source.neq)
        qacc, pushes = solver.solve(problem, motion.qacc, newton_steps)
        return qacc, _foot_forces(pushes, found)

    return forward


def _problem(rows: Any, force: Array, equalities: int) -> solver.Problem:
    """The first rows are `equalities`: each gains a twin that pushes the other way."""
    signed = (rows.efc_J, -1), (rows.efc_D, 1), (rows.efc_aref, -1)
    jacobian, *softness = (jnp.concatenate([sign * x[:equalities], x]) for x, sign in signed)
    return solver.Problem(solver.Matrices(rows.M, jacobian), force, *softness)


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


def _foot_forces(pushes: Array, contacts: Contacts) -> Array:
    """The last rows of the solution are the four edges of each contact's friction pyramid."""
    normal, tangents = contacts.frame[:, :1], contacts.frame[:, 1:]
    edges = normal + contacts.friction * EDGES @ tangents
    return jnp.linalg.norm(
        (pushes[-32:, None] * edges.reshape(32, 3)).reshape(2, 16, 3).sum(1), axis=1
    )
