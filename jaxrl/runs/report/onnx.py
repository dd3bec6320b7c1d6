"""A policy as an ONNX model: `obs` to `action`, and `memory` to `next_memory` if it has any."""

import copy
import logging
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.core import eval_jaxpr
from jax.interpreters import partial_eval
from jaxtyping import Array, Float, PyTree

from jaxrl.core.policy import Policy
from jaxrl_envs import UsageError, spaces
from jaxrl_envs.support import backend
from jaxrl_envs.support.imports import import_extra

OPSET = 21
_BATCH, _CHECKED = "batch", 16


def convert(policy: Policy) -> Any:
    """The greedy policy as an `onnx.ModelProto`, for a batch of any size."""
    space = copy.deepcopy(policy.behavior.observation_space)
    space.seed(0)
    leaves, structure = jax.tree.flatten_with_path(spaces.zeros(space))
    names = [_name(path) for path, _ in leaves]

    def sample() -> dict[str, np.ndarray]:
        return dict(zip(names, jax.tree.leaves(spaces.conform(space, space.sample())), strict=True))

    def act(inputs: list[Array], memory: PyTree[Array]) -> tuple[Array, PyTree[Array]]:
        action, memory = policy.act(structure.unflatten(x[None] for x in inputs), memory)
        return action[0], memory

    return convert_step(act, sample, policy.initial_memory(1), "action")


def convert_step(
    step: Callable[[list[Array], PyTree[Array]], tuple[Array, PyTree[Array]]],
    sample: Callable[[], dict[str, np.ndarray]],
    initial_memory: PyTree[Array],
    output: str,
) -> Any:
    """A batch of `step`, which takes inputs like those that `sample` names, and a memory."""
    converter, memory = import_extra("jax2onnx", "onnx"), _Memory(initial_memory)
    inputs, outputs = sample(), [output]
    count = len(inputs)
    if memory.size:
        inputs["memory"] = np.zeros(memory.size, np.float32)
        outputs.append("next_memory")

    def flat_step(*arrays: Array) -> list[Array]:
        before = memory.unpack(arrays[-1]) if memory.size else memory.initial
        result, after = step(list(arrays[:count]), before)
        return [result, *([memory.pack(after)] if memory.size else [])]

    # The converter patches `jax.numpy` and Flax as it traces. Traced first, it sees only `lax`.
    with backend.assume("portable"):
        traced = jax.make_jaxpr(flat_step)(*inputs.values())
    jaxpr, _ = partial_eval.dce_jaxpr(traced.jaxpr, [True] * len(outputs), instantiate=True)
    batched = jax.vmap(lambda *x: eval_jaxpr(jaxpr, traced.consts, *x))
    shapes = [jax.ShapeDtypeStruct((_BATCH, *x.shape), x.dtype) for x in traced.in_avals]
    logging.getLogger("onnx_ir").setLevel(logging.ERROR)  # It warns of each untyped shape.
    cumsum = jnp.cumsum
    try:
        model = converter.to_onnx(
            batched,
            shapes,
            model_name="policy",
            opset=OPSET,
            input_names=list(inputs),
            output_names=outputs,
            return_mode="ir",
        )
    except NotImplementedError as error:
        raise UsageError(f"jax2onnx cannot convert this policy: {error}") from None
    finally:
        jnp.cumsum = cumsum  # The converter leaves its patch in place.
    model = _for_onnx_runtime(model)
    _check(model, jax.jit(batched), sample, memory.size)
    return model


def describe(model: Any) -> str:
    """A line for each input and output."""
    helper, lines = import_extra("onnx.helper", "onnx"), []
    for kind, values in (("input", model.graph.input), ("output", model.graph.output)):
        for value in values:
            tensor = value.type.tensor_type
            shape = ", ".join(axis.dim_param or str(axis.dim_value) for axis in tensor.shape.dim)
            dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type)
            lines.append(f"  {kind:8}{value.name}: {dtype}[{shape}]")
    return "\n".join(lines)


def _for_onnx_runtime(model: Any) -> Any:
    """It lacks `Where` for flags and for most integers, and warns of each unused constant."""
    ir, passes = (import_extra(name, "onnx") for name in ("onnx_ir", "onnx_ir.passes.common"))
    known = ir.DataType.FLOAT, ir.DataType.INT32, ir.DataType.INT64, None
    for node in list(model.graph.all_nodes()):
        if node.op_type == "Where" and (dtype := node.outputs[0].dtype) not in known:
            casts = [ir.node("Cast", [x], {"to": ir.DataType.INT64}) for x in node.inputs[1:]]
            wide = ir.node("Where", [node.inputs[0], *(cast.outputs[0] for cast in casts)])
            back = ir.node("Cast", wide.outputs, {"to": dtype})
            ir.convenience.replace_nodes_and_values(
                node.graph, node, [node], [*casts, wide, back], node.outputs, back.outputs
            )
    passes.LiftSubgraphInitializersToMainGraphPass()(model)
    passes.RemoveUnusedNodesPass()(model)
    passes.NameFixPass()(model)
    return ir.to_proto(model)


def _check(
    model: Any, act: Callable[..., list[Array]], sample: Callable[[], dict[str, Any]], size: int
) -> None:
    """Runs a few steps in ONNX Runtime. A user's network may hold what converts wrongly."""
    runtime, names = import_extra("onnxruntime", "onnx"), [x.name for x in model.graph.input]
    memory = [np.zeros((_CHECKED, size), np.float32)] if size else []
    quiet = runtime.SessionOptions()
    quiet.log_severity_level = 4
    try:
        session = runtime.InferenceSession(model.SerializeToString(), quiet)
        for _ in range(2):
            samples = [list(sample().values()) for _ in range(_CHECKED)]
            inputs = jax.tree.map(lambda *x: np.stack(x), *samples) + memory
            found = session.run(None, dict(zip(names, inputs, strict=True)))
            with jax.default_matmul_precision("highest"):
                expected = jax.device_get(act(*inputs))
            for x, y in zip(found, expected, strict=True):
                if np.isclose(x, y, 1e-3, 1e-3).mean() < 0.9:  # Rounding may break a tie.
                    raise ValueError("its results are not those of JAX")
            memory = expected[1:]
    except Exception as error:  # ONNX Runtime's errors share no other base.
        raise UsageError(f"the converted policy fails in ONNX Runtime: {error}") from None


class _Memory:
    """One episode's memory as a vector of floats: its difference from the `initial` one.

    So zeros begin an episode, whatever the memory holds.
    """

    def __init__(self, initial: PyTree[Array]) -> None:
        self.initial = initial
        self.leaves, self.structure = jax.tree.flatten(jax.device_get(initial))
        self.ends = np.cumsum([0, *(x.size for x in self.leaves)]).tolist()
        self.size = self.ends[-1]

    def pack(self, memory: PyTree[Array]) -> Float[Array, " M"]:
        pairs = zip(jax.tree.leaves(memory), self.leaves, strict=True)
        return jnp.concatenate([_shift(x.astype(jnp.float32), -1, y).ravel() for x, y in pairs])

    def unpack(self, vector: Float[Array, " M"]) -> PyTree[Array]:
        return self.structure.unflatten(
            _shift(vector[start:end].reshape(x.shape), 1, x).astype(x.dtype)
            for x, start, end in zip(self.leaves, self.ends, self.ends[1:], strict=False)
        )


def _shift(x: Array, sign: int, initial: np.ndarray) -> Array:
    return x + sign * initial.astype(np.float32) if initial.any() else x


def _name(path: Any) -> str:
    return ".".join(["obs", *(jax.tree_util.keystr((key,), simple=True) for key in path)])
