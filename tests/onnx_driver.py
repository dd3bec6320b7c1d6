"""Plays Gymnasium with an ONNX model and no JAX: `onnx_driver.py MODEL ID ARGUMENTS STEPS OUT`."""

import json
import sys

import gymnasium
import numpy as np
import onnxruntime

model, name, arguments, steps, out = sys.argv[1:]
session = onnxruntime.InferenceSession(model)
envs = gymnasium.make_vec(name, 3, "sync", **json.loads(arguments))
obs, _ = envs.reset(seed=0)
state = {x.name: np.zeros((3, x.shape[1]), np.float32) for x in session.get_inputs()[1:]}
start, ended, log = np.ones(3, bool), np.zeros(3, bool), []
for _ in range(int(steps)):
    for memory in state.values():
        memory[start] = 0
    action, *memories = session.run(None, {"obs": obs} | state)
    assert envs.action_space.contains(action)
    state = dict(zip(state, memories, strict=True))
    log.append((obs, start, action))
    obs, _, terminated, truncated, _ = envs.step(action)
    start, ended = ended, terminated | truncated  # Gymnasium resets on the step after an end.
assert "jax" not in sys.modules
np.savez(out, *map(np.stack, zip(*log, strict=True)))
