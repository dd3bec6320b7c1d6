"""A joystick policy as an ONNX model that a robot can run: sensor readings to joint targets."""

import json
from typing import Any

import numpy as np
from jaxtyping import Array, PyTree

from jaxrl.core.policy import Policy
from jaxrl.runs.report import onnx
from jaxrl_envs import Env, spaces
from jaxrl_envs.humanoid.catalog import joystick_of
from jaxrl_envs.humanoid.joystick.controller import SENSORS, Readings


def convert(policy: Policy, env: Env) -> Any:
    """An `onnx.ModelProto` with the gains in its metadata. `docs/export.md` has the format."""
    task = joystick_of(env)
    controller, rng = task.controller, np.random.default_rng(0)
    joints = len(controller.pose)
    sizes = dict(zip(Readings._fields, (3, 3, joints, joints), strict=True)) | {"command": 3}

    def sample() -> dict[str, np.ndarray]:
        return {name: rng.uniform(-1, 1, size).astype("f4") for name, size in sizes.items()}

    def step(inputs: list[Array], memory: PyTree[Array]) -> tuple[Array, PyTree[Array]]:
        (*readings, command), (own, policys) = inputs, memory
        own, sensed = controller.observe(own, Readings(*readings), command)
        observation = spaces.zeros(task.observation_space, 1) | {SENSORS: sensed[None]}
        action, policys = policy.act(observation, policys)
        own, targets = controller.act(own, action[0])
        return targets, (own, policys)

    memory = controller.initial_memory(), policy.initial_memory(1)
    model = onnx.convert_step(step, sample, memory, "joint_targets")
    for key, value in task.metadata().items():
        model.metadata_props.add(key=key, value=json.dumps(value))
    return model
