"""The CRC-32 of an array's bytes, whether it is on one host or split among several."""

import functools
import operator
import zlib
from typing import Any

import numpy as np

from jaxrl.runs import hosts
from jaxrl.runs.store.arrays import Arrays, is_split


def checksums(arrays: Arrays) -> dict[str, int]:
    """If any of the `arrays` is split among hosts, all of them must call this."""
    shares = {name: _share(x) for name, x in arrays.items() if is_split(x)}
    all_shares = hosts.gather(shares) if shares else []

    def checksum(name: str, x: np.ndarray) -> int:
        if name not in shares:
            return _crc(x)
        # A CRC is affine: that of the XOR of an odd number of messages is the XOR of theirs.
        crcs = [own[name] for own in all_shares]
        if len(crcs) % 2 == 0:
            crcs.append(_crc(np.zeros(x.shape, x.dtype)))
        return functools.reduce(operator.xor, crcs)

    return {name: checksum(name, x) for name, x in arrays.items()}


def _share(x: Any) -> int:
    """Of `x` with zeros, which take no memory until written, in place of other hosts' parts."""
    whole = np.zeros(x.shape, x.dtype)
    for shard in x.addressable_shards:
        whole[shard.index] = shard.data
    return _crc(whole)


def _crc(x: np.ndarray) -> int:
    return zlib.crc32(np.ravel(x).view(np.uint8).data)
