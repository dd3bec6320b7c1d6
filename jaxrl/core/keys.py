"""Random keys as a pure function of the seed, the iteration and the environment.

Threefry is a block cipher, made to give independent streams for any two distinct keys (that
`jax.random.key(0)` and `key(1)` are unrelated rests on the same fact). So keys are numbered here
rather than split. Each split that this saves is a loop to compile and to run on a CPU, and an
environment gets the same keys on any number of devices.
"""

import enum
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Key, UInt32

from jaxrl.primitives import parallel

MAX_KEYS = 2**28
"""The most keys that one use can have in one iteration."""


class Use(enum.IntEnum):
    """What keys are for. There is room for 16."""

    WEIGHTS = 0
    DATA = 1
    REFRESH = 2
    START = 3
    RESET = 4
    STEP = 5
    ACTION = 6
    SHUFFLE = 7
    REPLAY = 8
    LOSS = 9
    NOISE = 10
    GENES = 11


def training_seed(key: Array, axis_name: str | None) -> UInt32[Array, " 2"]:
    """64 random bits. All devices take the first one's, so that their learners agree."""
    return parallel.first(jax.random.bits(key, (4,), jnp.uint32)[:2], axis_name)


def evaluation_seed(key: Array) -> UInt32[Array, " 2"]:
    """Other bits, so that episodes are fresh even if the policy was trained from the same key."""
    return jax.random.bits(key, (4,), jnp.uint32)[2:]


class Keys(NamedTuple):
    """The keys of one iteration."""

    seed: UInt32[Array, " 2"]
    iteration: ArrayLike

    @classmethod
    def for_init(cls, key: Array, axis_name: str | None) -> "Keys":
        """Those of an agent's `init`, which counts as the iteration before the first."""
        return cls(training_seed(key, axis_name), jnp.int32(-1))

    def key(self, use: Use, number: ArrayLike = 0) -> Key[Array, "..."]:
        """One key for each entry of `number`."""
        stream = 16 * jnp.asarray(number, jnp.uint32) + int(use)
        offset = jnp.where(
            jnp.arange(2), jnp.asarray(self.iteration, jnp.uint32), stream[..., None]
        )
        return jax.random.wrap_key_data(self.seed + offset, impl="threefry2x32")
