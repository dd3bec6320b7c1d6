"""What `mjx_forward` computes, several times faster on a CPU, for legs that are chains of hinges.

A contact's stiffness is inertia added to a foot, and a limit's is armature. So a Newton step is
one pass along each leg, with no mass matrix or Jacobian to build and factorise.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jaxrl_envs.humanoid import chains, solver, spatial
from jaxrl_envs.humanoid.body import Body
from jaxrl_envs.humanoid.contacts import EDGES, touch
from jaxrl_envs.humanoid.kinematics import to_matrix
from jaxrl_envs.humanoid.physics import Dynamics, Forward, Joints, Motion, Terrain
from jaxrl_envs.humanoid.solver import PerJoint, PerRow
from jaxrl_envs.humanoid.spatial import Vector, apply, cross, dot, join, total
from jaxrl_envs.support import backend


def fits(body: Body) -> bool:
    """Whether the robot is a root and two legs, with as many links on a hinge each."""
    model, length = body.model, len(body.legs[0])
    chain = np.arange(1, length + 1)
    parents = [0, 0, *chain, 1, *chain[1:] + length]
    return (
        not (body.robot.passive or model.neq)
        and model.body_parentid.tolist() == parents
        and model.jnt_bodyid.tolist() == list(range(1, model.nbody))
        and sorted(body.feet) == [length + 1, 2 * length + 1]
    )


class _System(NamedTuple):
    """The rows are the joints' limits, then [corner, edge of its friction pyramid, leg]."""

    legs: chains.Chains
    limits: Array
    """Which way each pushes."""
    edges: Vector

    def inertial_force(self, acceleration: PerJoint) -> PerJoint:
        return self.legs.inertial_force(acceleration)

    def rows(self, acceleration: PerJoint) -> PerRow:
        contacts = dot(self.edges, self.legs.motions(acceleration)[-1])
        return jnp.concatenate([self.limits * acceleration[6:], jax.lax.collapse(contacts, 0, 3)])

    def response(self, stiffness: PerRow, force: PerJoint, pushes: PerRow) -> PerJoint:
        count = len(self.limits)
        firm, pushed = (x[count:].reshape(16, 1, 2, -1) * self.edges for x in (stiffness, pushes))
        legs = self.legs._replace(armature=self.legs.armature + chains.by_link(stiffness[:count]))
        force += jnp.pad(self.limits * pushes[:count], ((6, 0), (0, 0)))
        return legs.accelerate(force, total(map(spatial.outer, firm, self.edges)), total(pushed))


def chain_forward(body: Body, model: Any, newton_steps: int) -> Forward:
    """`model` is `body`'s, with the time step and the contacts' settings."""
    links, order = chains.Links.of(model), np.argsort(body.feet)
    soles = np.moveaxis(body.soles[order].reshape(2, 4, 3), 0, -1)[..., None]
    with jax.ensure_compile_time_eval():
        soles = np.asarray(links.origin[-1] + apply(links.frame[-1], jnp.asarray(soles)))
    hinge = model.jnt_qposadr[1:]
    rest, slack, springs, limited, low, high, weights = (
        x[:, None].astype("f4")
        for x in (
            *(model.qpos0[hinge], model.qpos_spring[hinge], model.jnt_stiffness[1:]),
            *(model.jnt_limited[1:], *model.jnt_range[1:].T, model.dof_invweight0[6:]),
        )
    )
    feet = model.body_invweight0[links.bodies[-1], :1].astype("f4")
    armature = model.dof_armature[6:, None].astype("f4")

    def forward(motion: Motion, joints: Joints, own: Dynamics, under: Terrain) -> Any:
        angles, rotation = motion.qpos[7:], _rotation(motion.qpos[3:7])
        velocity, guess, applied = (_to_world(rotation, x) for x in (*motion[1:3], joints.force))
        scale, shift = (jnp.moveaxis(x[links.bodies - 1], 1, -2) for x in own[:2])
        legs, frames, ankles = chains.place(
            links,
            rotation,
            chains.by_link(angles - rest),
            scale[:, None],
            shift,
            chains.by_link(armature + joints.inertia[6:]),
        )
        bias = legs.bias(velocity, model.opt.gravity)
        passive = joints.damping * velocity[6:] + springs * (angles - slack)
        force = applied - bias - jnp.pad(passive, ((6, 0), (0, 0)))

        origin = motion.qpos[:3, None]
        corners = backend.materialize(origin + ankles + apply(frames, soles))  # pyright: ignore
        gaps, points, axes, friction = backend.materialize(touch(corners, under))
        normal, first, second = (axes[:, None, i] for i in range(3))
        along, across = EDGES.T[..., None, None, None]
        directions = backend.materialize(normal + friction * (along * first + across * second))
        edges = join(cross((points - origin)[:, None], directions), directions)
        below, above = angles - low, high - angles
        system = _System(legs, jnp.where(below < above, 1.0, -1.0), jax.lax.collapse(edges, 0, 2))
        system = backend.materialize(system)

        def each_edge(x: Array) -> Array:
            return jnp.broadcast_to(x, (4, 4, *gaps.shape[1:])).reshape(32, -1)

        depth = jnp.concatenate([limited * jnp.minimum(below, above), each_edge(gaps[:, None])])
        weight = each_edge(feet * 2 * friction**2 * (1 + friction**2))
        weight = jnp.concatenate([jnp.broadcast_to(weights, angles.shape), weight])
        softness = _soft_rows(model, depth, system.rows(velocity), weight)
        qacc, pushes = solver.solve(solver.Problem(system, force, *softness), guess, newton_steps)
        load = total(pushes[-32:].reshape(16, 1, 2, -1) * spatial.halves(system.edges)[1])
        return _from_world(rotation, qacc), jnp.sqrt(dot(load, load))[0, order]

    return backend.batch_last(forward)


def _soft_rows(model: Any, gap: PerRow, speed: PerRow, weight: PerRow) -> tuple[PerRow, PerRow]:
    """MuJoCo's D and aref. Contacts and limits both have its default `solref` and `solimp`."""
    (time, ratio), (least, most, width, _, _) = (
        x[0].tolist() for x in (model.pair_solref, model.pair_solimp)
    )
    time, x = max(time, 2 * model.opt.timestep), jnp.minimum(abs(gap) / width, 1)
    impedance = least + (most - least) * jnp.where(x < 0.5, 2 * x**2, 1 - 2 * (1 - x) ** 2)
    reference = -2 / (most * time) * speed - impedance * gap / (most * time * ratio) ** 2
    return jnp.where(gap < 0, impedance / (weight * (1 - impedance)), 0), reference


def _rotation(quaternion: Array) -> spatial.Matrix:
    unit = quaternion / jnp.sqrt(total(quaternion**2))
    return backend.materialize(jax.vmap(to_matrix, -1, -1)(unit)[:, :, None])


def _to_world(rotation: spatial.Matrix, x: PerJoint) -> PerJoint:
    """MuJoCo's root has its linear part first, and its angular part in its own frame."""
    return jnp.concatenate([apply(rotation, x[3:6, None])[:, 0], x[:3], x[6:]])


def _from_world(rotation: spatial.Matrix, x: PerJoint) -> PerJoint:
    angular = apply(spatial.transpose(rotation), x[:3, None])[:, 0]
    return jnp.concatenate([x[3:6], angular, x[6:]])
