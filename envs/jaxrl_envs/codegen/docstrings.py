"""What is read from a function's name and docstring: known words, and constants."""

import re

import numpy as np
from jaxtyping import Bool

from jaxrl_envs.codegen.language import OPERATIONS
from jaxrl_envs.codegen.values import LENGTH

WORDS = sorted({word for operation in OPERATIONS for word in operation.words.split()})
LEXICON = np.array([[word in op.words.split() for op in OPERATIONS] for word in WORDS])
"""Whether each word may stand for each operation."""

_NAMED = {"zero": 0, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7, "eight": 8, "nine": 9}
_NAMED |= {"ten": 10, "second": 2, "third": 3, "fourth": 4, "fifth": 5, "half": 2, "twice": 2}
_NAMED |= {"double": 2, "triple": 3, "octal": 8, "hundred": 100, "vowel": "aeiou", "space": " "}
_NAMED |= {"comma": ",", "dot": ".", "underscore": "_", "hyphen": "-", "dash": "-", "colon": ":"}


def spoken(text: str) -> str:
    """In small letters, with `snake_case` and `camelCase` as separate words."""
    return " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", text)).lower()


def mentions(said: str, word: str) -> bool:
    """A short word must be whole, but for a plural."""
    ending = "" if len(word) > 4 else r"(e?s|ed|ing)?\b"
    return re.search(rf"\b{word.replace('_', ' ')}{ending}", said) is not None


def without_examples(text: str) -> str:
    return re.sub(r">>>.*\n?.*", "", text)


def words_in(text: str) -> Bool[np.ndarray, " words"]:
    said = spoken(text)
    return np.array([mentions(said, word) for word in WORDS])


def literals_in(text: str) -> list[int | str]:
    """Quoted strings and numbers. Those of doctests are mere examples."""
    text = without_examples(text)
    quoted = re.findall(rf"""(?<!\w)(['"`])([ -~]{{1,{LENGTH}}}?)\1(?!\w)""", text)
    numbers = re.findall(r"(?:(?<!\w)-)?(?<!\d)\d{1,9}(?!\d)", text)
    return [*(x for _, x in quoted), *map(int, numbers)]


def constants_in(text: str) -> list[int | str]:
    """The literals, and those that words name."""
    said = spoken(without_examples(text))
    return [*literals_in(text), *(x for word, x in _NAMED.items() if mentions(said, word))]
