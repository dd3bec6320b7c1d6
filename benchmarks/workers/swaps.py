"""Each puts a library's function in the place of its hand-written twin, for `twins.py`."""

import sys

import flax.linen as nn
import jax
import jax.numpy as jnp

from jaxrl.networks import convolution, initialization, layers, memories
from jaxrl.primitives import random, shuffle


def replace(ours, theirs):
    """In every module that has imported it."""
    for name, module in list(sys.modules.items()):
        if name.startswith("jaxrl") and vars(module).get(ours.__name__) is ours:
            setattr(module, ours.__name__, theirs)


def threefry():
    replace(random.bits, lambda key, shape: random.draw(jax.random.bits, key, shape))
    replace(random.uniform, lambda key, shape: random.draw(jax.random.uniform, key, shape))


def dense():
    replace(layers.matmul, lambda x, kernel: x @ kernel.astype(x.dtype))


def conv():
    convolution.Conv._in_pieces = convolution.Conv._native


def permutation():
    def permutations(key, count, size):
        return jax.vmap(lambda key: jax.random.permutation(key, size))(jax.random.split(key, count))

    replace(shuffle.permutations, permutations)


def initializers():
    def orthogonal_param(module, name, shape, gain=1.0):
        first = nn.initializers.orthogonal(gain) if module.is_initializing() else None
        return module.param(name, first or nn.initializers.zeros, shape)

    replace(initialization.orthogonal_param, orthogonal_param)


class FlaxLSTM(memories.LSTM):
    @nn.compact
    def __call__(self, memory, inputs, starts):
        def step(cell, memory, now):
            return cell(jax.tree.map(lambda x: jnp.where(now[1][:, None], 0, x), memory), now[0])

        scan = nn.scan(step, variable_broadcast="params", split_rngs={"params": False}, unroll=4)
        return scan(nn.OptimizedLSTMCell(self.size), memory, (inputs, starts))


def lstm():
    replace(memories.LSTM, FlaxLSTM)


SWAPS = {x.__name__: x for x in (threefry, dense, conv, permutation, initializers, lstm)}
