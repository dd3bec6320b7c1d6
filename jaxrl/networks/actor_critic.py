"""A policy and a value function, each a torso, a memory core and a head."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PyTree

from jaxrl.networks.layers import Dense, cast
from jaxrl.networks.memories import Core, Memory
from jaxrl.networks.torsos import as_features
from jaxrl.primitives import checks
from jaxrl_envs.spaces import CRITIC_ONLY


class ActorCritic(nn.Module):
    """An actor and a critic, each a torso, a memory core and a head.

    Args:
        torso: from observations [B, ...] to features [B, F].
        core: a `Memoryless`, an `LSTM` or a `Transformer`.
        num_outputs: A, the logits or the means.
        gaussian: whether the actor gives means and log standard deviations, in place of logits.
        shared: whether both use one torso and core, or get a copy each.
        learn_std: whether the standard deviations get a gradient.
        head_size: of a ReLU layer in each head. With 0 the heads are linear.
        dtype: of the hidden layers.

    Example:
        >>> from jaxrl.networks import LSTM, MLP, ActorCritic
        >>> network = ActorCritic(MLP((16,)), LSTM(8), num_outputs=3)
        >>> inputs = network.initial_memory(2), jnp.ones((5, 2, 4)), jnp.zeros((5, 2), bool)
        >>> (memory, logits, values), _ = network.init_with_output(jax.random.key(0), *inputs)
        >>> logits.shape, values.shape
        ((5, 2, 3), (5, 2))
    """

    torso: nn.Module
    core: Core
    num_outputs: int
    gaussian: bool = False
    shared: bool = False
    learn_std: bool = True
    head_size: int = 0
    dtype: str = "float32"

    @nn.nowrap
    def initial_memory(self, batch_size: int) -> Memory:
        """That of each core, for `batch_size` sequences."""
        trunks = ("shared",) if self.shared else ("actor", "critic")
        return {name: self.core.initial_memory(batch_size) for name in trunks}

    @nn.compact
    def __call__(
        self, memory: Memory, inputs: PyTree[Array], starts: Bool[Array, "T B"]
    ) -> tuple[Memory, Any, Float[Array, "T B"]]:
        """From `inputs` [T, B, ...] to the last memory, the outputs [T, B, A] and values [T, B].

        What a caller ignores is never computed. Only a critic with its own torso is shown a
        dict's entry `critic_only`.
        """
        checks.shape("ActorCritic", (None, None), starts=starts)
        for x in jax.tree.leaves(inputs):
            checks.shape("ActorCritic", (*starts.shape, ...), inputs=x)
        inputs = jax.tree.map(lambda x: x.reshape(starts.size, *x.shape[2:]), inputs)
        inputs = cast(inputs, self.dtype)
        memory, features = dict(memory), []
        for name in sorted(memory):
            seen = inputs if name == "critic" else _for_actor(inputs)
            x = as_features(self.torso.copy(name=f"{name}_torso")(seen), starts.size, self.dtype)
            core = self.core.copy(name=f"{name}_core")
            memory[name], x = core(memory[name], x.reshape(*starts.shape, -1), starts)
            features.append(x.reshape(starts.size, -1))

        actor, critic = features[0], features[-1]
        if self.head_size:
            actor = nn.relu(Dense(self.head_size, name="actor_hidden")(cast(actor, self.dtype)))
            critic = nn.relu(Dense(self.head_size, name="critic_hidden")(cast(critic, self.dtype)))
        actor, critic = cast((actor, critic), jnp.float32)
        outputs = Dense(self.num_outputs, gain=0.01, name="actor_head")(actor)
        outputs = outputs.reshape(*starts.shape, -1)
        if self.gaussian:
            log_std = self.param("log_std", nn.initializers.zeros, (self.num_outputs,))
            log_std = log_std if self.learn_std else jax.lax.stop_gradient(log_std)
            outputs = outputs, jnp.broadcast_to(log_std, outputs.shape)
        values = Dense(1, gain=1.0, name="critic_head")(critic)
        return memory, outputs, values.reshape(starts.shape)


def _for_actor(inputs: PyTree[Array]) -> PyTree[Array]:
    if not isinstance(inputs, dict) or CRITIC_ONLY not in inputs:
        return inputs
    return {name: x for name, x in inputs.items() if name != CRITIC_ONLY}
