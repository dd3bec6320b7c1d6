"""A JAX operation inside a host callback can deadlock."""

import jax
import jax.numpy as jnp
import numpy as np

import jaxrl
from jaxrl_envs.host import _Bridge


def test_the_callbacks_compute_nothing_with_jax():
    bridge = _Bridge(jaxrl.make_env("gymnasium/CartPole-v1"), repeat=2)
    # For these types no operation is cached, so any would have to be traced.
    handle, seeds = jnp.int8(0), jnp.arange(7, dtype=jnp.uint16)
    actions, began_badly = jnp.ones(7, jnp.int8), jnp.zeros(7, bool)
    with jax.no_tracing():
        bridge._open(seeds)
        ends = [bridge._step(handle, actions, began_badly)[4] for _ in range(10)]
        bridge._close(handle)
    assert np.any(ends) and not bridge.pools
