"""Replay that lives on the device, so that a whole off-policy agent is one compiled program.

`Uniform`, `Prioritized` and `Sequences` hold any pytree of transitions. `Ring` is DQN's own: it
stores each frame once, and builds stacks and n-step returns as they are drawn. Each is an object
with no state and pure methods. Every leaf of a state leads with the axis of environments, so it
splits over devices, and a state of zeros is empty.

Traps:

- `size` counts rows for each environment, not in all.
- An empty buffer gives zeros, since compiled code cannot raise. Ask `count` before learning.
- Inside a loop, add first and sample from the result, and keep the state out of `lax.cond`.
  Otherwise XLA copies the whole buffer on each pass. Outside one, donate the state to `jit`.
- A window of `Sequences` may span the end of an episode. Store the flags that say so.
"""

from jaxrl.replay.buffers import BufferState, Prioritized, PrioritizedBatch, Sequences, Uniform
from jaxrl.replay.ring import Ring, Transitions

__all__ = [
    "BufferState",
    "Prioritized",
    "PrioritizedBatch",
    "Ring",
    "Sequences",
    "Transitions",
    "Uniform",
]
