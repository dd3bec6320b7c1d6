"""The dynamics of a root with two chains of hinges, by recursion and for a whole batch.

All is in the world's axes, about where the root is now. Arrays are those of `spatial`, and lead
with the links. Each chain begins with half of the root, on a joint that has no axis.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxrl_envs.humanoid import spatial
from jaxrl_envs.humanoid.mjcf import posed
from jaxrl_envs.humanoid.solver import PerJoint
from jaxrl_envs.humanoid.spatial import Matrix, Scalar, Vector, apply, cross, dot, join, outer
from jaxrl_envs.support.backend import materialize


class Links(NamedTuple):
    """The model's constants, with every joint at its reference angle."""

    bodies: np.ndarray
    """[link, leg]"""
    axis: Vector
    offset: Vector
    """From the joint before."""
    origin: Vector
    """Of the body, from its joint."""
    frame: Matrix
    centre: Vector
    """Of its mass, from its joint."""
    mass: Scalar
    inertia: Matrix

    @classmethod
    def of(cls, model: Any) -> "Links":
        """For a model in which link `i + 1` hangs on joint `i`, and one leg follows the other."""
        data, bodies = posed(model, {}), np.arange(2, model.nbody).reshape(2, -1).T
        bodies = np.vstack([[1, 1], bodies])
        anchor, share = data.xanchor[bodies - 1], np.where(bodies == 1, 0.5, 1)[..., None]
        axes = data.ximat[bodies].reshape(*bodies.shape, 3, 3)
        values = (
            data.xaxis[bodies - 1] * (share == 1),
            np.diff(anchor, axis=0, prepend=anchor[:1]),
            data.xpos[bodies] - anchor,
            data.xmat[bodies].reshape(axes.shape),
            data.xipos[bodies] - anchor,
            share * model.body_mass[bodies, None],
            axes * (share * model.body_inertia[bodies])[..., None, :] @ axes.swapaxes(2, 3),
        )
        return cls(bodies, *(np.moveaxis(x, 1, -1)[..., None].astype("f4") for x in values))


class Chains(NamedTuple):
    """The links in one pose. The root's first six coordinates are a spatial vector."""

    axes: Vector
    inertias: Matrix
    armature: Scalar

    def motions(self, rates: PerJoint) -> Vector:
        """Of each link, from the joints' velocities, or their accelerations from rest."""
        root, joints = split(rates)
        return _outwards(root, self.axes * joints)

    def gather(self, forces: Vector) -> PerJoint:
        """The joints' torques that equal a force on each link."""
        carried = _outwards(jnp.zeros_like(forces[0]), forces, reverse=True)
        return merge(_both(carried[0]), dot(self.axes, carried))

    def inertial_force(self, acceleration: PerJoint) -> PerJoint:
        rotors = merge(jnp.zeros_like(acceleration[:6, None]), self.armature) * acceleration
        return self.gather(apply(self.inertias, self.motions(acceleration))) + rotors

    def bias(self, velocity: PerJoint, gravity: np.ndarray) -> PerJoint:
        """The force that holds every coordinate's acceleration at 0."""
        (root, joints), velocities = split(velocity), self.motions(velocity)
        lift = cross(*spatial.halves(root)[::-1]) - gravity[:, None, None].astype("f4")
        turning = spatial.cross_motion(velocities, self.axes) * joints
        accelerations = _outwards(join(jnp.zeros_like(lift), lift), turning)
        momenta = materialize(apply(self.inertias, velocities))
        forces = apply(self.inertias, accelerations) + spatial.cross_force(velocities, momenta)
        return self.gather(forces)

    def accelerate(self, force: PerJoint, tip_inertia: Matrix, tip_force: Vector) -> PerJoint:
        """From rest, with more inertia and a force on each last link. It is Featherstone's ABA."""
        (root, torques), zeros = split(force), jnp.zeros_like(self.armature[:1])
        armature = jnp.concatenate([zeros + 1, self.armature[1:]])
        links = self.axes, self.inertias, armature, torques
        (inertia, load), legs = _scan(_absorb, (tip_inertia, tip_force), links, reverse=True)
        free = spatial.identity(6), *[np.zeros((6, 1, 1, 1), "f4")] * 3
        _, trunk = _scan(_absorb, (_both(inertia), _both(load) + root), free, reverse=True)
        root, _ = _scan(_release, jnp.zeros_like(root), (free[0], *trunk))
        _, joints = _scan(_release, root + jnp.zeros_like(load), (self.axes, *legs))
        return merge(root, joints)


def place(
    links: Links, rotation: Matrix, angles: Scalar, scale: Scalar, shift: Vector, armature: Scalar
) -> tuple[Chains, Matrix, Vector]:
    """The chains, and the turn and place of each last joint. `scale` and `shift` alter masses."""

    def extend(parent: tuple[Matrix, Vector], link: tuple[Matrix, Vector]) -> tuple[Any, Any]:
        (frame, anchor), (turn, offset) = parent, link
        child = spatial.product(frame, turn), anchor + apply(frame, offset)
        return child, child

    turns = spatial.turn(links.axis, angles)
    start = rotation + jnp.zeros_like(turns[0]), jnp.zeros_like(shift[0])
    last, (frames, anchors) = _scan(extend, start, (turns, links.offset))
    axes, centres, halfway = materialize(
        (
            apply(frames, links.axis),
            anchors + apply(frames, links.centre + apply(links.frame, shift)),
            spatial.product(frames, links.inertia * scale[:, None]),
        )
    )
    turned = materialize(spatial.product(halfway, spatial.transpose(frames)))
    inertias = spatial.inertia(links.mass * scale, centres, turned)
    return Chains(*materialize((join(axes, cross(anchors, axes)), inertias)), armature), *last


def split(x: PerJoint) -> tuple[Vector, Scalar]:
    """The root's part, and each link's joint's."""
    return x[:6, None], by_link(x[6:])


def by_link(x: Float[Array, "J B"]) -> Scalar:
    joints = x.reshape(2, -1, 1, x.shape[-1]).transpose(1, 2, 0, 3)
    return jnp.concatenate([jnp.zeros_like(joints[:1]), joints])


def merge(root: Vector, joints: Scalar) -> PerJoint:
    return jnp.concatenate([root[:, 0], joints[1:, 0, 0], joints[1:, 0, 1]])


def _scan(step: Callable[[Any, Any], Any], start: Any, links: Any, reverse: bool = False) -> Any:
    """XLA does not vectorise a loop that indexes `links` itself."""
    return jax.lax.scan(lambda x, link: step(x, materialize(link)), start, links, reverse=reverse)


def _outwards(start: Vector, steps: Vector, reverse: bool = False) -> Vector:
    """Running sums along each chain."""
    start += jnp.zeros_like(steps[0])
    return jax.lax.scan(lambda x, step: (x + step, x + step), start, steps, reverse=reverse)[1]


def _both(x: Array) -> Array:
    return x[..., :1, :] + x[..., 1:, :]


def _absorb(beyond: tuple[Matrix, Vector], link: tuple[Array, ...]) -> tuple[Any, Any]:
    """The inertia and force that pass through a joint, and how it answers its parent's motion."""
    (inertia, load), (axis, own, armature, torque) = beyond, link
    inertia += own
    resistance = materialize(apply(inertia, axis))
    mobility = 1 / (dot(axis, resistance) + armature)
    unforced, give = mobility * (torque + dot(axis, load)), mobility * resistance
    return (inertia - outer(give, resistance), load - unforced * resistance), (unforced, give)


def _release(acceleration: Vector, link: tuple[Array, ...]) -> tuple[Vector, Scalar]:
    axis, unforced, give = link
    joint = unforced - dot(give, acceleration)
    return acceleration + axis * joint, joint
