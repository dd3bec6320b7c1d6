"""Where the feet are, and whether the legs touch each other."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from jaxrl_envs.humanoid.body import Body
from jaxrl_envs.humanoid.engine import mujoco
from jaxrl_envs.humanoid.mjcf import ancestors, posed, rotation_matrix, solid_geoms
from jaxrl_envs.support import backend
from jaxrl_envs.support.errors import UsageError


class Posture(NamedTuple):
    rotation: Float[Array, "3 3"]
    """From the root's frame to the world's."""
    feet: Float[Array, "2 3"]
    """The middle of each sole."""
    foot_yaws: Float[Array, " 2"]
    lowest: Float[Array, ""]
    """The height of the lowest corner of a sole."""
    tangled: Bool[Array, ""]
    """Whether the legs touch each other."""


class Kinematics:
    """From joint coordinates to a `Posture`, for both simulators.

    It follows only the points that matter: the soles' corners and the ends of capsules along the
    legs. Each turns about its hinges, the farthest from the root first.
    """

    def __init__(self, body: Body) -> None:
        model, data = body.model, posed(body.model, {})
        legs = [_capsules(model, leg) for leg in body.legs]
        links = np.concatenate([body.feet.repeat(4), *(owners.repeat(2) for owners, _, _ in legs)])
        local = np.concatenate([x.reshape(-1, 3) for x in (body.soles, legs[0][1], legs[1][1])])
        frames = data.xmat[links].reshape(-1, 3, 3)
        self._points = (data.xpos[links] + np.einsum("pij,pj->pi", frames, local)).T.astype("f4")

        chains = [_hinges(model, link) for link in links]
        for joint in map(model.joint, set().union(*chains)):
            if joint.type[0] != mujoco.mjtJoint.mjJNT_HINGE:
                raise UsageError(f"{joint.name} carries a foot, so it must be a hinge")
        # Joint 0 is the root's. It pads the shorter chains, and never turns.
        self._joints = np.array(list(itertools.zip_longest(*chains, fillvalue=0)))
        self._anchors, self._axes = (
            x[self._joints].swapaxes(1, 2).astype("f4") for x in (data.xanchor, data.xaxis)
        )
        self._rest = model.qpos0[7:].astype("f4")
        self._places = np.maximum(model.jnt_qposadr - 6, 0)[self._joints]

        frames = body.standing.xmat[links].reshape(-1, 3, 3)
        standing = body.standing.xpos[links] + np.einsum("pij,pj->pi", frames, local)
        _check_stance(body, standing[:8].reshape(2, 4, 3))
        self._reach = _reach(body, standing[8:].reshape(-1, 2, 3), legs[0][2], legs[1][2])

    def __call__(self, qpos: Array) -> Posture:
        x, y, z = backend.batch_last(self._turned)(qpos[7:] - self._rest)
        rotation = to_matrix(qpos[3:7])
        forward, leftward, upward = rotation.T
        points = qpos[:3] + x[:, None] * forward + y[:, None] * leftward + z[:, None] * upward

        corners, ends = points[:8].reshape(2, 4, 3), points[8:].reshape(-1, 2, 3)
        heel, toe = (corners[:, 0] + corners[:, 2]) / 2, (corners[:, 1] + corners[:, 3]) / 2
        split = len(self._reach)
        distances = segment_distance(ends[:split, None], ends[None, split:])
        return Posture(
            rotation,
            (heel + toe) / 2,
            jnp.arctan2((toe - heel)[:, 1], (toe - heel)[:, 0]),
            corners[..., 2].min(),
            (distances < self._reach).any(),
        )

    def _turned(self, angles: Float[Array, "J B"]) -> tuple[Float[Array, "P B"], ...]:
        """The points' x, y and z in the root's frame."""

        def turn(points: tuple[Array, ...], hinge: tuple[Array, ...]) -> tuple[Any, None]:
            anchor, axis, places = hinge
            anchor, axis, sin, cos = backend.materialize(
                (tuple(anchor[..., None]), tuple(axis[..., None]), sines[places], cosines[places])
            )
            sideways = _cross(axis, [x - a for x, a in zip(points, anchor, strict=True)])
            parts = zip(points, sideways, _cross(axis, sideways), strict=True)
            return tuple(x + sin * across + (1 - cos) * inward for x, across, inward in parts), None

        angles = jnp.pad(angles, ((1, 0), (0, 0)))
        sines, cosines = jnp.sin(angles), jnp.cos(angles)
        points = tuple(
            jnp.broadcast_to(x[:, None], (len(x), angles.shape[1])) for x in self._points
        )
        return backend.scan(turn, points, (self._anchors, self._axes, self._places))[0]


def yaw_of(rotation: Float[Array, "... 3 3"]) -> Float[Array, "..."]:
    return jnp.arctan2(rotation[..., 1, 0], rotation[..., 0, 0])


def along_heading(vector: Float[Array, "... 3"], yaw: Array) -> Float[Array, "... 3"]:
    """From the world's x and y to forwards and leftwards. The third entry stays."""
    (x, y, z), cos, sin = jnp.unstack(vector, axis=-1), jnp.cos(yaw), jnp.sin(yaw)
    return jnp.stack([cos * x + sin * y, cos * y - sin * x, z], axis=-1)


def wrap(angle: Array) -> Array:
    """Into [-pi, pi)."""
    return (angle + np.pi) % (2 * np.pi) - np.pi


def segment_distance(a: Float[Array, "... 2 3"], b: Float[Array, "... 2 3"]) -> Array:
    """The least distance between two line segments, each given by its ends."""
    u, v, w = a[..., 1, :] - a[..., 0, :], b[..., 1, :] - b[..., 0, :], a[..., 0, :] - b[..., 0, :]
    uu, uv, vv, uw, vw = (_dot(*pair) for pair in ((u, u), (u, v), (v, v), (u, w), (v, w)))

    def share(top: Array, bottom: Array) -> Array:
        return jnp.clip(top / jnp.maximum(bottom, 1e-12), 0, 1)

    s = share(uv * vw - vv * uw, uu * vv - uv**2)
    t = share(uv * s + vw, vv)
    s = share(uv * t - uw, uu)
    gap = w + s[..., None] * u - t[..., None] * v
    return jnp.sqrt(_dot(gap, gap))


def _dot(a: Float[Array, "... 3"], b: Float[Array, "... 3"]) -> Float[Array, "..."]:
    """Written out, since XLA's sums over a short axis are slow on a CPU."""
    return a[..., 0] * b[..., 0] + a[..., 1] * b[..., 1] + a[..., 2] * b[..., 2]


def _cross(a: Sequence[Array], b: Sequence[Array]) -> list[Array]:
    return [a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2] for i in range(3)]


def to_matrix(quaternion: Float[Array, " 4"]) -> Float[Array, "3 3"]:
    w, v = quaternion[0], quaternion[1:]
    spin = jnp.cross(np.eye(3, dtype="f4"), v)
    return (2 * w * w - 1) * np.eye(3, dtype="f4") + 2 * (jnp.outer(v, v) + w * spin)


def _hinges(model: Any, link: int) -> list[int]:
    """Those that move `link`, from the nearest to it."""
    moving = np.flatnonzero(np.isin(model.jnt_bodyid, ancestors(model, link)))
    return moving[:0:-1].tolist()


def _check_stance(body: Body, corners: np.ndarray) -> None:
    """Refuses a robot whose episodes would end as they begin."""
    if corners[0, :, 1].mean() <= corners[1, :, 1].mean():
        raise UsageError("the left foot comes first in feet, and the robot must face +x")
    if (height := -corners[..., 2].min()) <= body.robot.fall_height:
        raise UsageError(f"fall_height must be below the standing root's height, {height:.3f}")


def _reach(body: Body, ends: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """How near each pair of capsules may come, from their radii and standing `ends`.

    A capsule can be fatter than its shape. A pair keeps at least half of the shapes' true gap.
    """
    model, geoms = body.model, [_geoms(body.model, leg) for leg in body.legs]
    gaps = np.array(
        [
            [mujoco.mj_geomDistance(model, body.standing, a, b, 10, None) for b in geoms[1]]
            for a in geoms[0]
        ]
    )
    if gaps.min() <= 0:
        raise UsageError("the robot's legs touch in its standing pose")
    with jax.ensure_compile_time_eval():
        pairs = np.float32(ends[: len(left), None]), np.float32(ends[None, len(left) :])
        distances = np.asarray(jax.jit(segment_distance).lower(*pairs).compile()(*pairs))
    return np.minimum(left[:, None] + right, distances - gaps / 2).astype("f4")


def _geoms(model: Any, links: list[int]) -> np.ndarray:
    return np.concatenate([solid_geoms(model, link) for link in links])


def _capsules(model: Any, links: list[int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The link, ends and radius of a capsule for each solid geom, fitted to its bounding box."""
    found = []
    for geom in _geoms(model, links):
        centre, half = model.geom_aabb[geom].reshape(2, 3)
        _, radius, length = np.sort(half)
        reach = (length - radius) * np.eye(3)[half.argmax()]
        ends = np.array([centre - reach, centre + reach]) @ rotation_matrix(model.geom_quat[geom]).T
        found.append((model.geom_bodyid[geom], model.geom_pos[geom] + ends, radius))
    owners, ends, radii = zip(*found, strict=True)
    return np.array(owners), np.array(ends, "f4"), np.array(radii, "f4")
