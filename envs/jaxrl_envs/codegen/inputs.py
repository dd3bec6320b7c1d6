"""Random arguments and constants for generated problems, like those that people test with."""

import string

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxrl_envs.codegen.board import ARGUMENTS, HINTS, Typed, pick
from jaxrl_envs.codegen.values import EXAMPLES, LENGTH, POSITIONS, Type, Value, is_scalar

_WIDTH = 20
"""The longest sequence that is drawn."""

NOISE_SIZE = (1 + 4 * (EXAMPLES + 1)) * (_WIDTH + 4)
"""Random numbers behind one set of arguments."""

# I, B, S and L are types. N is the first argument's length, K an index into it, and E an entry.
_SIGNATURES = {
    "I": 24,
    "II": 12,
    "III": 5,
    "IIII": 1,
    "IB": 0.2,
    "L": 14,
    "LN": 8,
    "LK": 2.5,
    "LE": 2,
}
_SIGNATURES |= {"LI": 1, "LNE": 1.5, "LNK": 1.5, "LNI": 1, "LL": 4, "LLN": 0.5, "LKK": 1, "KL": 0.5}
_SIGNATURES |= {"S": 40, "SS": 5, "SE": 4, "SK": 3, "SN": 0.5, "SES": 0.5, "SI": 0.5}
_ROLES = " IBSLNKE"
_PATTERNS = np.array([[_ROLES.index(c) for c in s.ljust(ARGUMENTS)] for s in _SIGNATURES], np.int32)

_LETTERS = string.ascii_lowercase + "aeiou"
_ALPHABETS = {
    _LETTERS: 3,
    _LETTERS + " " * 8: 3,
    _LETTERS + "ABCDEIOPTUXZ": 2,
    _LETTERS + "ABEOPT" + " " * 8: 2,
    _LETTERS + "ABEOPT0123456789" + "  ,._-!@": 4,
    "abc": 2,
    "abcdest": 1.5,
    "01": 1.5,
    string.digits: 1,
}
_CHARACTERS = np.array(
    [[ord(s[i * len(s) // 128]) for i in range(128)] for s in _ALPHABETS], np.int32
)
_SCALES = {2: 0.4, 6: 2, 10: 4, 16: 3, 30: 3, 60: 2, 120: 2, 1000: 1, 20000: 0.7}
_NUMBERS = [0, 1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 16, 60, 100]
_TEXTS = [" ", " ", "aeiou", "aeiou", "aeiou", ",", "_", ".", "-", "a", "b", "0", "1", "ab"]


def draw(weights: Array | np.ndarray | list[float], uniform: Array) -> Array:
    """An index, with chances in proportion to `weights`."""
    bounds = jnp.cumsum(jnp.asarray(weights, jnp.float32))
    return (bounds <= uniform * bounds[-1]).sum().clip(0, len(bounds) - 1)


def random_arguments(uniforms: Float[Array, " NOISE_SIZE"]) -> tuple[Typed, Array]:
    """The arguments, and which of them a program has to use: all but a length."""
    uniforms = uniforms.reshape(-1, _WIDTH + 4)
    shared, own = uniforms[0], uniforms[1:].reshape(4, EXAMPLES + 1, -1)
    roles = jnp.asarray(_PATTERNS)[draw(list(_SIGNATURES.values()), shared[0])]
    items, lengths = jax.vmap(_argument, (0, None, 0))(roles[:4], shared, own)

    # Later arguments may follow the first. Some examples repeat it, so that comparisons can hold.
    chance, first = own[:, 1:, -1], (items[0], lengths[0])
    place = (chance * first[1]).astype(jnp.int32)
    entry = jnp.take_along_axis(first[0], place.T, 1).T
    role = {c: (roles[:4] == i)[:, None] for i, c in enumerate(_ROLES)}
    alike = (roles[:4] == roles[0])[:, None] & (shared[5] < 0.3) & (chance < 0.35)
    number = jnp.where(role["N"], first[1], jnp.where(role["K"], place + (shared[6] < 0.5), entry))
    derived = role["N"] | role["E"] | (role["K"] & (roles[0] != _ROLES.index("K")))
    items = jnp.where(derived[..., None], number[..., None], items)
    items = jnp.where(alike[..., None], first[0], items)
    lengths = jnp.where(role["E"], 1, jnp.where(alike | (shared[7] < 0.6), first[1], lengths))

    texts = roles[0] == _ROLES.index("S")
    kinds = jnp.int32([0, Type.INT, Type.BOOL, Type.STR, Type.LIST, *[Type.INT] * 3])[roles]
    kinds = jnp.where(texts & (roles == _ROLES.index("E")), Type.STR, kinds)
    items = jnp.pad(items, ((0, ARGUMENTS - 4), (0, 0), (0, LENGTH - _WIDTH)), "edge")
    lengths = jnp.pad(lengths, ((0, ARGUMENTS - 4), (0, 0)))
    lengths = jnp.where(is_scalar(kinds)[:, None], LENGTH, lengths)
    value = Value(items * (lengths[..., None] > POSITIONS), lengths, jnp.zeros_like(lengths))
    return Typed(value, kinds), (kinds != Type.NONE) & (roles != _ROLES.index("N"))


def _argument(role: Array, shared: Array, uniforms: Array) -> tuple[Array, Array]:
    """The entries and lengths of one argument. The first row of `uniforms` sets its style."""
    style, entries, (spread, mood, form, _) = uniforms[0], uniforms[1:, :-4], uniforms[1:, -4:].T
    places = POSITIONS[:_WIDTH]
    scale = draw(list(_SCALES.values()), jnp.where(style[0] < 0.6, shared[1], style[1]))
    high = jnp.float32(list(_SCALES))[scale]
    is_text, is_list = role == _ROLES.index("S"), role == _ROLES.index("L")
    low = jnp.where(shared[2] < 0.1 + 0.15 * is_list, -high / 2, (shared[2] > 0.35) & (high > 2))
    numbers = jnp.floor(low + (high - low) * entries ** jnp.where(high > 100, 2, 1))
    text = jnp.asarray(_CHARACTERS)[draw(list(_ALPHABETS.values()), shared[3])]
    items = jnp.where(is_text, text[(128 * entries).astype(jnp.int32)], numbers.astype(jnp.int32))
    longest = 5 + style[2] * jnp.where(is_text, _WIDTH - 4, 7)
    lengths = (2 + spread * (longest - 2)).astype(jnp.int32)

    # Predicates are rarely true by chance, so some examples may be given a special form.
    special = ((shared[4] < 0.3) & (mood < 0.5))[:, None]
    live = lengths[:, None] > places
    mirrored = jnp.take_along_axis(items, jnp.minimum(places, lengths[:, None] - 1 - places), 1)
    ordered = jnp.where(live, jnp.sort(jnp.where(live, items, 2**31 - 1), stable=False), items)
    forms = [mirrored, ordered, items[:, :1], items & -2]
    changed = jnp.select([shared[8] < p for p in (0.35, 0.75, 0.9, 2)], forms)
    items = jnp.where(special, changed, jnp.where(is_list & (shared[9] < 0.15), ordered, items))

    small = (1 + form * jnp.sqrt(high)).astype(jnp.int32)
    neat = jnp.where(shared[8] < 0.5, small**2, 1 << (form * jnp.log2(high)).astype(jnp.int32))
    number = jnp.where(special[:, 0], neat, numbers[:, 0].astype(jnp.int32))
    number = jnp.where(role == _ROLES.index("K"), 1 + (4 * form).astype(jnp.int32), number)
    number = jnp.where(role == _ROLES.index("B"), form < 0.5, number)
    return jnp.where(is_text | is_list, items, number[:, None]), lengths


def random_hints(uniforms: Float[Array, " 2*HINTS"], texts: Array) -> Typed:
    """Constants such as a docstring might name. Strings only if the problem has `texts`."""
    which, coins = uniforms.reshape(2, HINTS)
    index = jnp.where(
        np.arange(HINTS) < 2, len(_NUMBERS) + which * len(_TEXTS), which * len(_NUMBERS)
    )
    hints = pick(Typed.of([[x] for x in _NUMBERS + _TEXTS]), index.astype(jnp.int32))
    chances = jnp.array([0.4 * texts, 0.12 * texts, 0.22, 0.05])
    return hints._replace(kind=hints.kind * (coins < chances))
