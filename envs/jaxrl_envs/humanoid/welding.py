"""A plain copy of a robot's model, with only the joints that move.

It is built from the compiled model, so that none of the file's defaults, options, actuators or
contact settings reach either simulator.
"""

from typing import Any

import numpy as np

from jaxrl_envs.humanoid.engine import mujoco
from jaxrl_envs.humanoid.mjcf import ancestors, motors_of


def welded_spec(model: Any, data: Any, kept: list[int]) -> Any:
    """The other joints stay as they are in `data`, where the `kept` ones must be at rest.

    Geoms are named by their numbers in `model`. Solid ones touch only what has `contype` 1.
    """
    spec = mujoco.MjSpec()
    spec.compiler.degree, spec.compiler.fusestatic = False, True
    links = [spec.worldbody]
    for i in range(1, model.nbody):
        old, parent = model.body(i), model.body_parentid[i]
        inverse, quaternion = data.xquat[parent] * (1, -1, -1, -1), np.empty(4)
        mujoco.mju_mulQuat(quaternion, inverse, data.xquat[i])
        position = (data.xpos[i] - data.xpos[parent]) @ data.xmat[parent].reshape(3, 3)
        link = links[parent].add_body(name=old.name, pos=position, quat=quaternion)
        link.mass, link.inertia, link.ipos, link.iquat = (
            old.mass[0],
            old.inertia,
            old.ipos,
            old.iquat,
        )
        link.explicitinertial = True
        links.append(link)
    links[1].add_freejoint()
    for i in kept:
        _add_joint(links[model.jnt_bodyid[i]], model, i)
    for i in np.flatnonzero(model.eq_active0).tolist():
        _add_loop(spec, model, i, kept)
    for i in np.flatnonzero(model.geom_bodyid).tolist():
        _add_geom(spec, links[model.geom_bodyid[i]], model, i)
    spec.compile()
    return spec


def torque_range(model: Any, joint: int) -> tuple[float, float]:
    """Within every range that the joint or its motors set."""
    limits = [model.jnt_actfrcrange[joint] if model.jnt_actfrclimited[joint] else [-np.inf, np.inf]]
    for motor in map(model.actuator, motors_of(model, joint)):
        if motor.forcelimited[0]:
            limits.append(motor.forcerange * motor.gear[0])
        if motor.ctrllimited[0] and not motor.biastype[0]:  # Its control is a torque.
            limits.append(motor.ctrlrange * motor.gainprm[0] * motor.gear[0])
    lows, highs = np.sort(limits).T
    return lows.max(), highs.min()


def _add_joint(link: Any, model: Any, index: int) -> None:
    old = model.joint(index)
    joint = link.add_joint(name=old.name, pos=old.pos, axis=old.axis)
    joint.type, joint.range = mujoco.mjtJoint(old.type[0]), old.range * old.limited
    if len(old.qpos0) == 1:
        joint.ref, joint.springref = old.qpos0[0], old.qpos_spring[0]
    joint.damping[0], joint.stiffness[0] = old.damping[0], old.stiffness[0]
    joint.armature, joint.frictionloss = old.armature[0], old.frictionloss[0]
    if np.isfinite(limits := torque_range(model, index)).all():
        joint.actfrcrange = limits


def _add_loop(spec: Any, model: Any, index: int, kept: list[int]) -> None:
    """A `connect` constraint, if there is a joint in its loop that moves."""
    old, kinds = model.equality(index), mujoco.mjtEq
    ends, anchor = [old.obj1id[0], old.obj2id[0]], old.data[:3]
    if old.type[0] == kinds.mjEQ_JOINT and set(ends) & set(kept):
        raise ValueError("joints that move may be tied by <connect>, but not by a <joint> equality")
    if old.type[0] != kinds.mjEQ_CONNECT:
        return
    if model.eq_objtype[index] == mujoco.mjtObj.mjOBJ_SITE:
        ends, anchor = model.site_bodyid[ends], model.site_pos[ends[0]]
    loop = set(ancestors(model, ends[0])) ^ set(ancestors(model, ends[1]))
    if all(ends) and loop & set(model.jnt_bodyid[kept]):
        new = spec.add_equality(type=kinds.mjEQ_CONNECT, objtype=mujoco.mjtObj.mjOBJ_BODY)
        new.name1, new.name2 = (model.body(end).name for end in ends)
        new.data[:3], new.solref, new.solimp = anchor, old.solref, old.solimp


def _add_geom(spec: Any, link: Any, model: Any, index: int) -> None:
    old = model.geom(index)
    geom = link.add_geom(name=str(index), size=old.size, pos=old.pos, quat=old.quat, density=0)
    geom.type, geom.group = mujoco.mjtGeom(old.type[0]), old.group[0]
    geom.contype, geom.conaffinity = 0, int(bool(old.contype[0] | old.conaffinity[0]))
    geom.rgba = old.rgba if old.matid[0] < 0 else model.mat_rgba[old.matid[0]]
    if geom.type == mujoco.mjtGeom.mjGEOM_MESH:
        mesh = model.mesh(old.dataid[0])
        vertices = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]]
        faces = model.mesh_face[mesh.faceadr[0] :][: mesh.facenum[0]]
        copy = spec.add_mesh(name=geom.name, uservert=vertices.ravel(), userface=faces.ravel())
        copy.inertia, geom.meshname = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL, geom.name
