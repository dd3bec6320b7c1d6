"""Random keys as a pure function of the seed, the iteration and the environment.

Threefry is a block cipher, made to give independent streams for any two distinct keys (that
`jax.random.key(0)` and `key(1)` are unrelated rests on the same fact). So keys are numbered here
rather than split. Each split that this saves is a loop to compile and to run on a CPU, and an
environment gets the same keys on any number of devices.
"""

import hashlib
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from jaxtyping import Array, Key, UInt32

from jaxrl.primitives import parallel

MAX_KEYS = 2**28
"""The most keys that one stream can have in one iteration."""

NUMBERED_STREAMS = (
    *("weights", "data", "refresh", "start", "reset", "step"),
    *("action", "shuffle", "replay", "loss", "noise", "genes"),
)
"""Stored runs resume by these streams' places, so the list is closed. Other names are hashed."""


class Keys(NamedTuple):
    """The random keys of one iteration, by name. None is carried in the state, or split.

    Args:
        seed: [2], the state's.
        iteration: the clock's.

    Example:
        >>> keys = jaxrl.core.Keys.for_init(jax.random.key(0))
        >>> keys.key("dropout", jnp.arange(3)).shape
        (3,)
        >>> bool(keys.key("dropout") == keys.key("dropout")), bool(keys.key("a") == keys.key("b"))
        (True, False)
    """

    seed: UInt32[Array, " 2"]
    iteration: ArrayLike

    @classmethod
    def for_init(cls, key: Array, axis_name: str | None = None) -> "Keys":
        """Those of an agent's `init`, which counts as the iteration before the first.

        All devices take the first one's seed, so that their learners agree.
        """
        return cls(parallel.first(_bits(key)[:2], axis_name), jnp.int32(-1))

    def key(self, name: str, number: ArrayLike = 0) -> Key[Array, "..."]:
        """One key of the stream `name` for each entry of `number`, which is below 2^28.

        Any name will do, and the same arguments give the same key. Collecting uses `data`,
        `refresh`, `start`, `reset`, `step` and `action`. Every device gets the same keys, unless
        `number` involves `parallel.index`.
        """
        if name in NUMBERED_STREAMS:
            seed, place = self.seed, NUMBERED_STREAMS.index(name)
        else:
            digest = hashlib.blake2s(name.encode(), digest_size=8).digest()
            seed, place = self.seed + np.frombuffer(digest, "<u4"), len(NUMBERED_STREAMS)
        stream = 16 * jnp.asarray(number, jnp.uint32) + place
        offset = jnp.where(
            jnp.arange(2), jnp.asarray(self.iteration, jnp.uint32), stream[..., None]
        )
        return jax.random.wrap_key_data(seed + offset, impl="threefry2x32")


def evaluation_seed(key: Array) -> UInt32[Array, " 2"]:
    """Other bits, so that episodes are fresh even if the policy was trained from the same key."""
    return _bits(key)[2:]


def _bits(key: Array) -> UInt32[Array, " 4"]:
    return jax.random.bits(key, (4,), jnp.uint32)
