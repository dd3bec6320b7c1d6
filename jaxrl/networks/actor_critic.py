"""A policy and a value function, each a torso, a memory core and a head."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PyTree

from jaxrl.networks.layers import Dense, cast
from jaxrl.networks.memories import Core, Memory
from jaxrl.networks.torsos import as_features


class ActorCritic(nn.Module):
    """The actor and the critic get a copy each of `torso` and `core`, unless they are `shared`.

    Returns the next memory, the actor's outputs and the values. The outputs are logits or, if
    `gaussian`, means and log standard deviations. What a caller ignores is never computed.
    """

    torso: nn.Module
    core: Core
    num_outputs: int
    gaussian: bool
    shared: bool
    learn_std: bool = True
    head_size: int = 0
    """Of a ReLU layer in each head. 0: the heads are linear."""
    dtype: str = "float32"
    """Of the hidden layers."""

    @nn.nowrap
    def initial_memory(self, batch_size: int) -> Memory:
        trunks = ("shared",) if self.shared else ("actor", "critic")
        return {name: self.core.initial_memory(batch_size) for name in trunks}

    @nn.compact
    def __call__(
        self, memory: Memory, inputs: PyTree[Array], starts: Bool[Array, "T B"]
    ) -> tuple[Memory, Any, Float[Array, "T B"]]:
        inputs = jax.tree.map(lambda x: x.reshape(starts.size, *x.shape[2:]), inputs)
        inputs = cast(inputs, self.dtype)
        memory, features = dict(memory), []
        for name in sorted(memory):
            x = as_features(self.torso.copy(name=f"{name}_torso")(inputs), starts.size, self.dtype)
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
