"""The Q-network of `codegen`: one encoder for all slots, and advantages from moves and slots."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jaxrl.networks.layers import Dense
from jaxrl.networks.q_network import Streams
from jaxrl_envs import UsageError
from jaxrl_envs.codegen.docstrings import LEXICON
from jaxrl_envs.codegen.draft import MOVES, PUSH, SLOTS, UNARY

TEMPERATURE = 0.02
"""Times `scale`, the `teacher_temperature` at which the raw advantages are logits."""

_OPERATION_OF = np.array(np.arange(PUSH)[:, None] == MOVES, np.float32)


class CodeNetwork(nn.Module):
    """The Q-network for `dqn` on `codegen`, as `--network jaxrl:CodeNetwork`.

    No layer lists the actions: each is a move, scored together with a slot. It takes a batch of
    the environment's observations, and returns the `value` [B] and the `advantages` [B, A].

    Args:
        width: Of the context: the problem, the stack and the code so far.
        slot_width: Of the encoding of each value that the program has computed.
        depth: Residual layers of the context.
        scale: The return of a solved problem, roughly.

    Example:
        >>> env, network = jaxrl.make_env("codegen"), jaxrl.CodeNetwork(width=32, depth=1)
        >>> batch = {k: jnp.zeros((5, *x.shape)) for k, x in env.observation_space.items()}
        >>> streams, _ = jax.eval_shape(network.init_with_output, jax.random.key(0), batch)
        >>> streams.value.shape, streams.advantages.shape == (5, env.action_space.n)
        ((5,), True)
    """

    width: int = 256
    slot_width: int = 64
    depth: int = 2
    scale: float = 1.0

    @nn.compact
    def __call__(self, inputs: dict[str, Array]) -> Streams:
        if not isinstance(inputs, dict) or not {"values", "code", "docstring"} <= inputs.keys():
            raise UsageError("CodeNetwork reads the observations of the environment codegen")
        values, code, size = inputs["values"], inputs["code"], len(inputs["values"])

        def each_slot(width: int, gain: float, x: Array, name: str) -> Array:
            return Dense(width, gain, name=name)(x.reshape(size * SLOTS, -1)).reshape(
                size, SLOTS, -1
            )

        slots = nn.relu(each_slot(self.slot_width, 2**0.5, values, "slot"))
        stacked = (inputs["stack"][..., None] * values[:, None]).sum(2)
        named = jnp.minimum(inputs["docstring"] @ np.array(LEXICON, values.dtype), 2)
        unused = named * (1 - code[:, 0])
        parts = inputs["examples"], inputs["progress"], unused, code, stacked, slots[:, :2]
        x = jnp.concatenate([*(x.reshape(size, -1) for x in parts), slots.mean(1)], 1)
        x = Dense(self.width, name="context")(x)
        for layer in range(self.depth):
            x += Dense(self.width, 1.0, name=f"residual_{layer}")(nn.relu(_standardize(x)))
        x = nn.relu(_standardize(x))

        ends = np.cumsum([1, 1, len(MOVES)])
        outputs = Dense(int(ends[-1]) + self.slot_width, 0.3, name="output")(x.astype(jnp.float32))
        value, trust, moves, query = jnp.split(outputs, ends, 1)
        moves += (1 + trust) * (unused @ _OPERATION_OF)
        slots = nn.relu(each_slot(self.slot_width, 1.0, slots, "key") + query[:, None])  # float32
        pairs = each_slot(len(MOVES) - UNARY, 0.3, slots, "pair") + moves[:, None, UNARY:]
        advantages = jnp.concatenate([moves[:, :UNARY], pairs.reshape(size, -1)], 1)
        return Streams(0.25 * self.scale * value[:, 0], TEMPERATURE * self.scale * advantages)


def _standardize(x: Array) -> Array:
    return x * jax.lax.rsqrt((x * x).mean(-1, keepdims=True) + 1e-6)
