"""Every choice between what suits a CPU and what suits an accelerator goes through here.

A CPU does best by skipping work, with branches and loops that end early. An accelerator does best
with a fixed run of few, large kernels, since the host must wait for it at each branch.

Inside a program the choice is made as it is lowered, so one trace serves any device.
"""

import contextlib
import functools
import math
from collections.abc import Callable
from typing import Any, Literal, ParamSpec, TypeVar

import jax
import jax.numpy as jnp
from jax.custom_batching import custom_vmap
from jax.typing import ArrayLike
from jaxtyping import Array

T = TypeVar("T")
P = ParamSpec("P")

Target = Literal["cpu", "accelerator", "portable"]
"""`portable` is another runtime than XLA, such as ONNX's, which cannot choose by platform."""

_target = jax.make_user_context(None)  # Part of the key of `jit`'s caches.


def assume(target: Target) -> contextlib.AbstractContextManager[None]:
    """Makes the choices for `target` on any device, so that a CPU can test an accelerator's."""
    return _target(target)


def on_accelerator() -> bool:
    """For the choices that the host makes: how to run several seeds, or several runs."""
    return (_target.value or jax.default_backend()) != "cpu"


def by_platform(
    *arguments: Any,
    cpu: Callable[..., T],
    default: Callable[..., T],
    portable: Callable[..., T] | None = None,
) -> T:
    """`cpu(*arguments)` or `default(*arguments)`. Both are traced, and one is compiled."""
    if _target.value is None:
        return jax.lax.platform_dependent(*arguments, cpu=cpu, default=default)
    return ({"cpu": cpu, "portable": portable}.get(_target.value) or default)(*arguments)


def while_loop(cond: Callable[[T], Array], body: Callable[[T], T], init: T, *, most: int) -> T:
    """`lax.while_loop`, for a loop that ends within `most` passes. An accelerator makes all."""
    body = jax.jit(body)  # Traced once for both.

    def masked(x: T) -> T:
        return jax.lax.fori_loop(0, most, lambda _, x: _where(cond(x), body(x), x), x)

    return by_platform(init, cpu=lambda x: jax.lax.while_loop(cond, body, x), default=masked)


def fori_loop(
    count: ArrayLike, body: Callable[[Array, T], T], init: T, *, most: int, unroll: int = 1
) -> T:
    """`lax.fori_loop` from 0 to a traced `count` of at `most` so many. An accelerator makes all.

    It also writes out `unroll` passes at a time, which fuses them if `body` is small.
    """
    body, zero = jax.jit(body), jnp.int32(0)

    def masked(x: T) -> T:
        def step(x: T, i: Array) -> tuple[T, None]:
            return _where(i < count, body(i, x), x), None

        return jax.lax.scan(step, x, jnp.arange(most), unroll=unroll)[0]

    return by_platform(init, cpu=lambda x: jax.lax.fori_loop(zero, count, body, x), default=masked)


def skip_unless(wanted: ArrayLike, function: Callable[..., T], *arguments: Any) -> T:
    """`function(*arguments)`. A CPU gives zeros instead, if the result is not `wanted`."""
    function = jax.jit(function)

    def branch(*arguments: Any) -> T:
        zeros = jax.tree.map(jnp.zeros_like, jax.eval_shape(function, *arguments))
        return jax.lax.cond(wanted, function, lambda *_: zeros, *arguments)

    return by_platform(*arguments, cpu=branch, default=function)


def scan(
    body: Callable[[T, Any], tuple[T, Any]],
    init: T,
    xs: Any = None,
    length: int | None = None,
    *,
    unroll: int | bool = True,
) -> tuple[T, Any]:
    """`lax.scan`, which only an accelerator unrolls, so that its passes fuse."""
    rolled = functools.partial(jax.lax.scan, body, length=length)
    return by_platform(init, xs, cpu=rolled, default=functools.partial(rolled, unroll=unroll))


def sum_over(term: Callable[[Array], Array], items: Array) -> Array:
    """The sum of `term(item)` over the first axis. A CPU's `sum` would first store them all."""

    def running(items: Array) -> Array:
        def add(total: Array, some: Array) -> tuple[Array, None]:
            return sum(map(term, some), total), None

        items = items.reshape(-1, math.gcd(len(items), 8), *items.shape[1:])
        first = term(items[0, 0])
        zeros = jnp.zeros_like(first, jnp.promote_types(first.dtype, jnp.float32))
        return jax.lax.scan(add, zeros, items)[0].astype(first.dtype)

    def at_once(items: Array) -> Array:
        return jax.vmap(term)(items).sum(0)

    return by_platform(items, cpu=running, default=at_once) if len(items) else at_once(items)


def materialize(tree: T) -> T:
    """The identity, but a CPU computes its arrays once, and not again inside each reader.

    XLA's GPU compiler weighs that for itself.
    """
    return _barrier(tree) if _target.value in (None, "cpu") else tree


def batch_last(function: Callable[..., T]) -> Callable[..., T]:
    """For one item, from a `function` whose arrays all end in a batch, which `vmap` then fills.

    XLA vectorises the last axis on a CPU, where `vmap` would leave a short one, such as x, y, z.
    """

    def alone(*arguments: Any) -> T:
        results = function(*jax.tree.map(lambda x: jnp.expand_dims(x, -1), arguments))
        return jax.tree.map(lambda x: x[..., 0], results)

    wrapped = custom_vmap(alone)

    @wrapped.def_vmap
    def together(size: int, mapped: Any, *arguments: Any) -> tuple[T, Any]:
        def move(x: Array, has_axis: bool) -> Array:
            return jnp.moveaxis(
                x if has_axis else jnp.broadcast_to(x, (size, *jnp.shape(x))), 0, -1
            )

        results = function(*materialize(jax.tree.map(move, list(arguments), list(mapped))))
        results = jax.tree.map(lambda x: jnp.moveaxis(x, -1, 0), materialize(results))
        return results, jax.tree.map(lambda _: True, results)

    differentiable = jax.custom_jvp(wrapped)  # `custom_vmap` has no reverse mode.
    differentiable.defjvp(functools.partial(jax.jvp, alone))
    return differentiable


def full_precision(function: Callable[P, T]) -> Callable[P, T]:
    """`function` with matrix products in float32, where a GPU would use TF32 and a TPU bfloat16."""

    @functools.wraps(function)
    def precise(*arguments: P.args, **keywords: P.kwargs) -> T:
        with jax.default_matmul_precision("highest"):
            return function(*arguments, **keywords)

    return precise


@jax.custom_jvp
def _barrier(tree: Any) -> Any:
    def loop(tree: Any) -> Any:
        # On a CPU, XLA fuses across its own barrier. It finds this loop empty only after fusing.
        hide = jax.lax.optimization_barrier
        start = hide(False), tree
        return jax.lax.while_loop(lambda x: x[0], lambda x: jax.tree.map(hide, x), start)[1]

    return by_platform(tree, cpu=loop, default=lambda tree: tree)


_barrier.defjvp(lambda primals, tangents: (_barrier(*primals), tangents[0]))


def _where(condition: ArrayLike, if_true: T, if_false: T) -> T:
    return jax.tree.map(functools.partial(jnp.where, condition), if_true, if_false)
