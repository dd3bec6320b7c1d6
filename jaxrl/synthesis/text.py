"""How well each word of a problem's text speaks for each operation.

The word vectors are those of the frozen encoder all-MiniLM-L6-v2, which
`benchmarks/code_vectors.py` distils into `vectors.npz`.
"""

import functools
import itertools
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxrl.synthesis.library import LIBRARY
from jaxrl_envs.codegen.docstrings import mentions, spoken, without_examples

VECTORS = Path(__file__).with_name("vectors.npz")

_FILLER = """a an the of to in on at by for from with and or is are be as it its that this which
whether if not into than then their there them each given write function python program return
returns find get calculate compute takes take using use list lists array string strings number
numbers element elements value values item items input output result two n x k tuple tuples
check f"""

_UNRELATED, _SYNONYM = 0.38, 0.72
"""Cosines between two words."""


class Reading(NamedTuple):
    words: list[str]
    affinity: Float[np.ndarray, "words operations"]
    """From 0 to 1, where a word is among those that `LIBRARY` lists for the operation."""


def read(text: str) -> Reading:
    said = spoken(without_examples(text))
    words = [x for x in dict.fromkeys(said.split()) if x not in _FILLER.split()][:60]
    rows = list(map(_affinity, words))
    for phrase in _phrases():
        if mentions(said, phrase):
            words.append(phrase)
            rows.append(_users()[phrase])
    return Reading(words, np.reshape(rows, (len(words), len(LIBRARY))))


@functools.lru_cache(maxsize=2**12)
def _affinity(word: str) -> Float[np.ndarray, " operations"]:
    stems, near = _users(), np.zeros(len(LIBRARY))
    listed = [users for stem, users in stems.items() if "_" not in stem and mentions(word, stem)]
    if (vector := _vector(word)) is not None:
        vectors, users = _keywords()
        likeness = ((vectors @ vector - _UNRELATED) / (_SYNONYM - _UNRELATED)).clip(0, 1)
        near = (0.3 if listed else 0.9) * (likeness[:, None] * users).max(0)
    return np.max([near, *listed], axis=0)


@functools.cache
def _users() -> dict[str, np.ndarray]:
    """For each word or stem in the library, the operations that list it."""
    stems = sorted({stem for x in LIBRARY for stem in x.words.split()})
    return {stem: np.array([stem in x.words.split() for x in LIBRARY], float) for stem in stems}


def _phrases() -> list[str]:
    return [stem for stem in _users() if "_" in stem]


@functools.cache
def _table() -> tuple[dict[str, int], np.ndarray]:
    """The words come from the commonest."""
    with np.load(VECTORS) as saved:
        words, vectors = saved["words"].tobytes().decode().split(), saved["vectors"]
    return dict(zip(words, itertools.count(), strict=False)), vectors


def _vector(word: str) -> np.ndarray | None:
    """Of `word`, or of it without an ending."""
    rows, vectors = _table()
    for known in (word, word[:-1], word[:-2], word[:-3]):
        if known in rows and (known == word or len(known) > 3):
            vector = vectors[rows[known]].astype(np.float32)
            return vector / np.linalg.norm(vector)
    return None


@functools.cache
def _keywords() -> tuple[np.ndarray, np.ndarray]:
    """The vector of each stem, or of the commonest word that it begins, and its operations."""
    known, found = _table()[0], []
    for stem, users in _users().items():
        word = stem if stem in known else next((x for x in known if x.startswith(stem)), None)
        if word is not None:
            found.append((_vector(word), users))
    vectors, users = map(np.array, zip(*found, strict=True))
    return vectors, users
