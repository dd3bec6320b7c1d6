"""Running one operation on a batch of examples."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_batching import custom_vmap
from jaxtyping import Array, Int

from jaxrl_envs.codegen.language import OPERATIONS
from jaxrl_envs.codegen.operation import Operation
from jaxrl_envs.codegen.values import FINE, LENGTH, POSITIONS, Value, is_scalar, too_large
from jaxrl_envs.support import backend

ARITIES = np.array([len(operation.operands) for operation in OPERATIONS], np.int32)


@jax.jit
def execute(operation: Int[Array, ""], operands: Value, kind: Int[Array, ""]) -> Value:
    """The result, of type `kind`. `operands` lead with an axis of three; spare ones are ignored.

    An example's status is its operands' worst. Where it is not `FINE`, the value is blank.
    """
    raw = jax.lax.switch(operation, [partial(_run, op) for op in OPERATIONS], operands)
    length = jnp.where(is_scalar(kind), LENGTH, raw.length)
    live = length[:, None] > POSITIONS
    overflow = too_large(jnp.where(live, raw.items, 0).astype(jnp.float32))
    own = jnp.maximum(jnp.maximum(raw.status, overflow).max(-1), length > LENGTH)
    needed = jnp.arange(3)[:, None] < jnp.asarray(ARITIES)[operation]
    inherited = jnp.where(needed, operands.status, FINE).max(0)
    status = jnp.where(inherited == FINE, own, inherited)
    fine = status == FINE
    length = jnp.where(fine | is_scalar(kind), length, 0)
    return Value(jnp.where(live & fine[:, None], raw.items, 0), length, status)


def _run(operation: Operation, operands: Value) -> Value:
    used = (Value(*(x[i] for x in operands)) for i in range(len(operation.operands)))
    return jax.vmap(operation.run)(*used)


def branching(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a `function` that calls `execute`, in which `vmap` would run every operation.

    An accelerator does best with that. A CPU takes the batch in turn, and runs only those chosen.
    """
    function = backend.full_precision(jax.jit(function))
    wrapped = custom_vmap(function)

    @wrapped.def_vmap
    def batched(size: int, mapped: Any, *arguments: Any) -> tuple[Any, Any]:
        def spread(x: Array, has_axis: bool) -> Array:
            return x if has_axis else jnp.broadcast_to(x, (size, *x.shape))

        results = backend.by_platform(
            jax.tree.map(spread, list(arguments), mapped),
            cpu=lambda batch: jax.lax.map(lambda one: wrapped(*one), batch),
            default=lambda batch: jax.vmap(function)(*batch),
        )
        return results, jax.tree.map(lambda _: True, results)

    return wrapped
