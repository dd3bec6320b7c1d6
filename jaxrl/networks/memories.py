"""Memory cores: what a network keeps from one step of an episode to the next.

A core maps `(memory, inputs [T, B, F], starts [T, B])` to `(memory, outputs [T, B, G])`.
Acting is the case T = 1, so acting and learning run the same code.
"""

import functools
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PyTree

from jaxrl.networks.initialization import orthogonal_param
from jaxrl.networks.layers import Dense, matmul
from jaxrl.primitives import checks
from jaxrl_envs.episodes import select
from jaxrl_envs.support import backend

Memory = PyTree[Array]
"""Every leaf has the batch as its first axis."""


def check_sequences(where: str, memory: Memory, inputs: Array, starts: Array) -> None:
    checks.shape(where, (None, None), starts=starts)
    checks.shape(where, (*starts.shape, None), inputs=inputs)
    for leaf in jax.tree.leaves(memory):
        checks.shape(where, (starts.shape[1], ...), memory=leaf)


def unroll(
    cell: Callable[[Memory, Array], tuple[Memory, Array]],
    memory: Memory,
    inputs: Float[Array, "T B ..."],
    starts: Bool[Array, "T B"],
) -> tuple[Memory, Array]:
    """Scans `cell` over time, zeroing the memory before each episode's first step."""

    def step(memory: Memory, now: tuple[Array, Array]) -> tuple[Memory, Array]:
        x, start = now
        return cell(select(start, jax.tree.map(jnp.zeros_like, memory), memory), x)

    if len(starts) == 1:  # So that an exported policy has no loop.
        memory, output = step(memory, (inputs[0], starts[0]))
        return memory, output[None]
    return backend.scan(step, memory, (inputs, starts), unroll=4)


class Memoryless(nn.Module):
    """The core of a feed-forward network. It is called as an `LSTM` is, and changes nothing.

    Example:
        >>> jaxrl.networks.Memoryless().apply({}, (), jnp.ones((1, 1, 1)), None)[1].shape
        (1, 1, 1)
    """

    @nn.nowrap
    def initial_memory(self, batch_size: int) -> Memory:
        return ()

    def __call__(self, memory: Memory, inputs: Array, starts: Array) -> tuple[Memory, Array]:
        return memory, inputs


class LSTM(nn.Module):
    """One LSTM layer. The input's share of the gates is one product over all of time.

    That gains `ppo-lstm` 42% over Flax's cell (benchmarks/twins.py).

    Args:
        size: of its cell and its output.

    Example:
        >>> lstm, x, starts = jaxrl.networks.LSTM(8), jnp.ones((5, 2, 3)), jnp.ones((5, 2), bool)
        >>> memory = lstm.initial_memory(2)
        >>> (memory, y), variables = lstm.init_with_output(jax.random.key(0), memory, x, starts)
        >>> y.shape, bool((y[0] == y[4]).all())  # Every step started an episode.
        ((5, 2, 8), True)
    """

    size: int

    @nn.nowrap
    def initial_memory(self, batch_size: int) -> Memory:
        """Zeros: the cell and the output, each [batch_size, size]."""
        return jnp.zeros((batch_size, self.size)), jnp.zeros((batch_size, self.size))

    @nn.compact
    def __call__(self, memory: Memory, inputs: Array, starts: Array) -> tuple[Memory, Array]:
        """From `inputs` [T, B, F] to the last memory and the outputs [T, B, size].

        The memory is cleared before each step where `starts` [T, B] is true.
        """
        check_sequences("LSTM", memory, inputs, starts)
        driven = Dense(4 * self.size, gain=1.0, name="input")(inputs.reshape(starts.size, -1))
        kernel = orthogonal_param(self, "recurrent", (self.size, 4 * self.size))
        driven = driven.reshape(*starts.shape, -1)
        run = _recur if len(starts) == 1 else _recur_for_learning
        return run(memory, driven, starts, kernel.astype(driven.dtype))


def _recur(memory: Memory, driven: Array, starts: Array, kernel: Array) -> tuple[Memory, Array]:
    def cell(memory: Memory, driven: Array) -> tuple[Memory, Array]:
        c, h = memory
        gates = driven + h.astype(kernel.dtype) @ kernel
        write, forget, candidate, read = jnp.split(gates.astype(c.dtype), 4, axis=-1)
        c = nn.sigmoid(forget) * c + nn.sigmoid(write) * jnp.tanh(candidate)
        h = nn.sigmoid(read) * jnp.tanh(c)
        return (c, h), h.astype(kernel.dtype)

    return unroll(cell, memory, driven, starts)


_recur_for_learning = jax.custom_jvp(_recur)


@_recur_for_learning.defjvp
def _recur_jvp(primals: Any, tangents: Any) -> tuple[Any, Any]:
    """A change of the kernel acts as one of `driven`, so its gradient is one product, not T."""
    (memory, driven, starts, kernel), (d_memory, d_driven, _, d_kernel) = primals, tangents
    run = functools.partial(_recur, starts=starts, kernel=kernel)
    (last, outputs), linear = jax.linearize(run, memory, driven)
    before = jnp.concatenate([memory[1][None].astype(outputs.dtype), outputs[:-1]])
    before = jnp.where(starts[..., None], 0, before).reshape(starts.size, -1)
    _, change = jax.jvp(functools.partial(matmul, before), (kernel,), (d_kernel,))
    return (last, outputs), linear(d_memory, d_driven + change.reshape(driven.shape))


class Stack(nn.Module):
    """`depth` copies of a core, each reading the one before."""

    core: LSTM
    depth: int

    @nn.nowrap
    def initial_memory(self, batch_size: int) -> Memory:
        return [self.core.initial_memory(batch_size) for _ in range(self.depth)]

    @nn.compact
    def __call__(self, memory: Memory, inputs: Array, starts: Array) -> tuple[Memory, Array]:
        memory = list(memory)
        for i in range(self.depth):
            memory[i], inputs = self.core.copy(name=f"layer_{i}")(memory[i], inputs, starts)
        return memory, inputs


Core = Any
"""A Linen module with `initial_memory`, called as an `LSTM` is."""


def lstm(size: int, layers: int) -> Core:
    """A size of 0 is no memory."""
    if not size:
        return Memoryless()
    return LSTM(size) if layers == 1 else Stack(LSTM(size), layers)
