"""Flax Linen modules: layers, torsos, memories, and the heads on top of them.

Each works under a plain `.init` and `.apply`, alone or inside a module of yours. Parameters are
float32, and a layer computes in the float type of its input.

Traps:

- A torso takes one batch axis and flattens the rest. Merge time into the batch first.
- A memory takes time first, `[T, B, ...]`, with the `starts` that clear it. Acting is T = 1.
- An agent's network may hold only parameters, so no batch statistics and no dropout.
"""

from jaxrl.networks.actor_critic import ActorCritic
from jaxrl.networks.bridge import as_linen
from jaxrl.networks.convolution import Conv
from jaxrl.networks.layers import Dense, NoisyDense
from jaxrl.networks.memories import LSTM, Memoryless
from jaxrl.networks.q_network import QNetwork
from jaxrl.networks.torsos import MLP, ConvMLP, flatten
from jaxrl.networks.transformer import Transformer

__all__ = [
    "LSTM",
    "MLP",
    "ActorCritic",
    "Conv",
    "ConvMLP",
    "Dense",
    "Memoryless",
    "NoisyDense",
    "QNetwork",
    "Transformer",
    "as_linen",
    "flatten",
]
