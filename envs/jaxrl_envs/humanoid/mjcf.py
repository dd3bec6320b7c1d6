"""A maker's MJCF file, as a model of the robot alone."""

import os
from typing import Any

import numpy as np

from jaxrl_envs.findings import LOG
from jaxrl_envs.humanoid.engine import mujoco
from jaxrl_envs.support.errors import UsageError
from jaxrl_envs.support.files import local_path


def load(path: str | os.PathLike[str]) -> Any:
    """Body 1 of the model is the robot's root. Shapes that explicit pairs name are solid."""
    file = local_path(path).expanduser()
    if not file.is_file():
        raise UsageError(f"there is no robot file {path}")
    name = os.fspath(file.with_suffix(".xml"))  # MuJoCo knows no `.XML`.
    try:
        spec = mujoco.MjSpec.from_file(name, include={name: file.read_bytes()})
        return _compile(_robot_alone(spec), path)
    except ValueError as error:
        raise UsageError(f"{path}: {' '.join(str(error).split())}") from None


def ancestors(model: Any, link: int) -> list[int]:
    """From `link` up to the root."""
    return [int(link), *ancestors(model, model.body_parentid[link])] if link else []


def solid_geoms(model: Any, link: int) -> np.ndarray:
    """Those geoms of `link` that collide."""
    solid = (model.geom_contype | model.geom_conaffinity) != 0
    return np.flatnonzero(solid & (model.geom_bodyid == link))


def motors_of(model: Any, joint: int) -> np.ndarray:
    on_joint = model.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT
    return np.flatnonzero(on_joint & (model.actuator_trnid[:, 0] == joint))


def posed(model: Any, positions: dict[str, Any]) -> Any:
    """Data with the root level at the origin, and the named joints at their `positions`."""
    data = mujoco.MjData(model)
    data.qpos[:7] = 0, 0, 0, 1, 0, 0, 0
    for name, position in positions.items():
        data.joint(name).qpos = position
    for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_makeM, mujoco.mj_factorM):
        stage(model, data)
    return data


def rotation_matrix(quaternion: np.ndarray) -> np.ndarray:
    matrix = np.empty(9)
    mujoco.mju_quat2Mat(matrix, quaternion)
    return matrix.reshape(3, 3)


def _robot_alone(spec: Any) -> Any:
    paired = {name for pair in spec.pairs for name in (pair.geomname1, pair.geomname2)}
    for geom in spec.geoms:
        geom.contype |= geom.name in paired
    for i, joint in enumerate(spec.joints):
        joint.name = joint.name or f"joint_{i}"
    for i, body in enumerate(spec.bodies):
        body.name = body.name or f"body_{i}"
    free, bodies = mujoco.mjtJoint.mjJNT_FREE, spec.worldbody.bodies
    roots = [body for body in bodies if any(joint.type == free for joint in body.joints)]
    if len(roots) != 1:
        raise ValueError(
            f"it must hold one body with a free joint, the robot's; it has {len(roots)}"
        )
    for body in bodies:
        if body.name != roots[0].name:
            spec.delete(body)
    return spec


def _compile(spec: Any, path: str | os.PathLike[str]) -> Any:
    """Makers' files are often copied without their meshes, which the physics may not need."""
    try:
        return spec.compile()
    except ValueError as error:
        meshed = [geom for geom in spec.geoms if geom.meshname]
        weighed = all(geom.parent.explicitinertial for geom in meshed)
        if "Error opening file" not in str(error) or not weighed:
            raise
    LOG.warning("%s lacks some mesh or texture files, so all its meshes are left out", path)
    for geom in spec.geoms:
        geom.material = ""
    for element in (*meshed, *spec.meshes, *spec.materials, *spec.textures):
        spec.delete(element)
    return spec.compile()
