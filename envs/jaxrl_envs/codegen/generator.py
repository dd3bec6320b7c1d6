"""An endless supply of problems: random programs, with their examples and a docstring."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jaxrl_envs.codegen import board, inputs
from jaxrl_envs.codegen.board import ARGUMENT, ARGUMENTS, HINT, HINTS, Board, Typed, pick
from jaxrl_envs.codegen.docstrings import LEXICON
from jaxrl_envs.codegen.draft import (
    LEAVES,
    MOVE_ARITIES,
    MOVES,
    PUSH,
    RESULTS,
    SLOTS,
    UNARY,
    Draft,
    Plan,
    action_of,
)
from jaxrl_envs.codegen.inputs import draw
from jaxrl_envs.codegen.language import OPERATIONS
from jaxrl_envs.codegen.rejection import first_accepted
from jaxrl_envs.codegen.values import EXAMPLES, FINE, LENGTH, Type, Value, is_scalar
from jaxrl_envs.support.backend import materialize, while_loop

STEPS = 12
"""The most actions in a generated program."""

_TRIES, _ATTEMPTS = 18, 64
"""Actions tried in one walk, and walks for one problem."""

_SIZES = np.array([1, 2.5, 4, 4, 3, 1.5, 0.5, 0], np.float32)
"""How often a program has one operation, two, and so on, once the curriculum is over."""

_MOVED = [OPERATIONS[number] for number in MOVES[:-1]]
_FLIPPED = np.array([number in MOVES[:move] for move, number in enumerate(MOVES[:-1].tolist())])
_WEIGHTS = np.array([op.weight for op in _MOVED], np.float32) * np.where(_FLIPPED, 0.3, 1).astype(
    np.float32
)
_WEIGHTS[[op.python.startswith("if") for op in _MOVED]] *= 3  # Mostly taken flipped.
_ON_NUMBERS = np.array([op.operands[0] == "i" and op.signature[-1] == "i" for op in _MOVED])
_MEASURES = np.array([op.signature in ("Q>I", "Q>E") for op in _MOVED])
_TESTS = np.array([op.signature[-1] in "bB" for op in _MOVED])
_ZIPS = np.array([op.operands.islower() for op in _MOVED])
_LIKED = np.array([[k in op.likes for op in _MOVED] for k in range(12)])
_USUAL = np.array([0.25, 0.8, 0.8, 0.3, 0.15, 0.08, 0.1, 0.05, 0.06, 0.05, 0.15, 0.1], np.float32)
"""The appeal of each small constant. The last is that of any other."""

_SPOKEN = np.array(
    [0.3 if op.weight > 4 and op.signature == "ii>i" else 0.65 for op in OPERATIONS], np.float32
)
_WORD_CHANCES = LEXICON / LEXICON.sum(0).clip(1)
_CHATTER = _WORD_CHANCES @ np.sqrt([op.weight for op in OPERATIONS])


class Walk(NamedTuple):
    draft: Draft
    values: Value
    checksums: Int[Array, "SLOTS EXAMPLES"]
    actions: Int[Array, " STEPS"]
    """Then -1."""


class _Aim(NamedTuple):
    size: Int[Array, ""]
    """Operations, roughly."""
    predicate: Bool[Array, ""]
    required: Bool[Array, " SLOTS"]


def generate(key: Array, progress: Float[Array, ""]) -> tuple[Board, Int[Array, " STEPS"]]:
    """A problem, and the actions that solve it. Programs grow in the first fifth of `progress`."""
    walk, origins = random_program(key, progress)
    draft, values = walk.draft, walk.values
    leaves, expected = (pick(Typed(values, draft.types), i) for i in (np.s_[:LEAVES], draft.top))
    words = _docstring(jax.random.fold_in(key, _ATTEMPTS), draft)
    return Board.start(leaves, origins, expected, words), walk.actions


def random_program(key: Array, progress: Float[Array, ""]) -> tuple[Walk, Int[Array, " LEAVES"]]:
    """A random walk that ends in a whole program, and the origins of its leaves."""
    return first_accepted(_attempt, _ATTEMPTS)(key, progress)


def _attempt(number: Array, key: Array, progress: Array) -> tuple[Array, tuple[Walk, Array]]:
    sizes = _SIZES * (np.arange(RESULTS) < 2 + 30 * progress)
    ends = np.cumsum([inputs.NOISE_SIZE, 2 * HINTS, 3 * (_TRIES + 1)])
    noise = jnp.split(jax.random.uniform(jax.random.fold_in(key, number), (ends[-1],)), ends)
    arguments, required = inputs.random_arguments(noise[0])
    hints = inputs.random_hints(noise[1], (arguments.kind == Type.STR).any())
    leaves, origins = board.lay_out(arguments, hints)
    uniforms = noise[2].reshape(-1, 3)
    size = jnp.maximum(1 + draw(sizes, uniforms[-1, 0]), required.sum() - 1)
    aim = _Aim(size, uniforms[-1, 1] < 0.3, jnp.pad(required, (0, SLOTS - ARGUMENTS)))
    whole, walk = _walk(leaves, origins, aim, uniforms)
    return whole, (walk, origins)


def _walk(leaves: Typed, origins: Array, aim: _Aim, uniforms: Array) -> tuple[Array, Walk]:
    """Takes random actions that compute something new. Says whether a whole program came of it."""
    origins = jnp.pad(origins, (0, RESULTS), constant_values=-1)

    def extend(loop: tuple[Array, Array, Walk]) -> tuple[Array, Array, Walk]:
        tries, _, (draft, values, checksums, actions) = loop
        move_noise, slot_noise, stop_noise = uniforms[tries]
        chances = _chances(draft, values, origins, aim)
        move = draw(jnp.ones(SLOTS) @ chances, move_noise)
        slot = draw(chances[:, move], slot_noise)
        plan = draft.plan(action := action_of(move, slot))
        value, checksum, useful = _try(draft, values, checksums, plan)
        taken = (chances[slot, move] > 0) & (useful | (plan.operation == PUSH))
        # A rejected value is overwritten later.
        slots = board.store((values, checksums), (value, checksum), draft, plan)
        after = draft.apply(plan), jnp.where(jnp.arange(STEPS) == draft.steps, action, actions)
        draft, actions = jax.tree.map(lambda x, y: jnp.where(taken, x, y), after, (draft, actions))

        unused = (aim.required | (jnp.arange(SLOTS) >= LEAVES) & (draft.types > 0)) & ~draft.needed
        whole = taken & ~draft.pushed & ~unused.any() & (plan.kind != Type.MASK)
        balanced = (plan.kind != Type.BOOL) | (abs(value.first.sum() - EXAMPLES / 2) <= 2)
        whole &= balanced
        # Most functions end in a number, and little follows a truth value.
        ending = jnp.array([0, 1, 1, 0.75, 0.45, 0])[plan.kind]
        summed_up = jnp.where(is_scalar(leaves.kind[0]), 0.1, 0.4) * (draft.size > 1)
        early = jnp.array([0, summed_up, 0.7, 0.15, 0, 0])[plan.kind]
        stops = stop_noise < jnp.where(draft.size >= aim.size, ending, early)
        stops &= (plan.kind == Type.BOOL) | ~aim.predicate | (tries > _TRIES // 2)
        return tries + 1, whole & stops, Walk._make([draft, *slots, actions])

    def going(loop: tuple[Array, Array, Walk]) -> Array:
        tries, done, (draft, *_) = loop
        room = (draft.size < jnp.minimum(aim.size + 2, RESULTS)) & (draft.steps < STEPS)
        return ~done & room & (tries < _TRIES)

    draft = Draft.start(leaves.kind, origins[:LEAVES] != ARGUMENT)
    slots = board.with_room((leaves.value, leaves.value.checksum))
    walk = Walk._make([draft, *slots, jnp.full(STEPS, -1, jnp.int32)])
    return while_loop(going, extend, (jnp.int32(0), jnp.bool(False), walk), most=_TRIES)[1:]


def _try(draft: Draft, values: Value, checksums: Array, plan: Plan) -> tuple[Value, Array, Array]:
    """The result of `plan`, its checksum, and whether it is sound, varied, new and in need of the
    step before.
    """
    parent = draft.operands[(draft.top - LEAVES).clip(0), 0]
    skippable = (draft.top >= LEAVES) & (draft.types[parent] == draft.types[draft.top])
    skipping = jnp.where(skippable & (plan.operands == draft.top), parent, plan.operands)
    both = pick(values, jnp.stack([plan.operands, skipping], 1))
    both = jax.tree.map(lambda x: jax.lax.collapse(x, 1, 3), both)
    both = board.run(both, plan._replace(operands=jnp.arange(3)))
    value = pick(both, np.s_[:EXAMPLES])
    checksum, shortcut = materialize(both.checksum).reshape(2, EXAMPLES)

    filled = (draft.types == plan.kind) & (jnp.arange(SLOTS) < LEAVES + draft.size)
    stale = ((checksums == checksum).all(1) & filled).any()
    stale |= skippable & (checksum == shortcut).all()
    dull = ((checksum == checksum[0]).sum() >= EXAMPLES - 1) | ((value.length == 0).sum() > 3)
    return value, checksum, ~(stale | dull) & (value.status == FINE).all()


def _chances(draft: Draft, values: Value, origins: Array, aim: _Aim) -> Float[Array, "SLOTS moves"]:
    """Of each move with each slot, up to a factor. Loose ends and usual constants are favoured."""
    slots, (top, under, *_), options = jnp.arange(SLOTS), draft.stack, draft.options()
    kind, left = draft.types[top], aim.size - draft.size
    number = values.items[:, 0, 0]
    number = jnp.where((draft.types == Type.INT) & (number >= 0), number.clip(0, 11), 11)
    fresh = ~draft.used & (slots != top)
    loose = fresh & (aim.required | (slots >= LEAVES))
    usual = jnp.where(draft.types == Type.STR, 0.7, jnp.asarray(_USUAL)[number])
    appeal = jnp.where(draft.constant, usual, jnp.where(origins == ARGUMENT, 2.5, 1))
    appeal = jnp.where(loose, 16 + 30 * (left <= 1), appeal)
    appeal = jnp.where(fresh & (origins == HINT), 6, appeal)

    liked = jnp.asarray(_LIKED)[number] & draft.constant[:, None]
    aligned = (values.length == values.length[top]).all(1) | (values.length[:, 0] == LENGTH)
    mismatch = _ZIPS & ~(aligned | is_scalar(kind))[:, None]
    detour = _ZIPS & (MOVE_ARITIES[:-1] == 2) & (draft.pushed & (slots == under))[:, None]
    scores = options[:, :-1] * appeal[:, None] * (1 + 3 * liked) * (1 - 0.99 * (mismatch | detour))
    scores = jnp.where(np.arange(len(_MOVED)) < UNARY, options[:, :-1] * (6 / SLOTS), scores)
    scores *= jnp.where(_FLIPPED & _ON_NUMBERS & (slots[:, None] >= LEAVES), 3, 1)
    scores = materialize(scores)
    weights = _WEIGHTS * jnp.where(_ON_NUMBERS & (kind == Type.LIST), 0.18, 1)
    weights *= jnp.where(MOVE_ARITIES[:-1] == 3, 0.1 + 2 * draft.pushed, 1 - draft.constant[top])
    weights *= jnp.where(_MEASURES & draft.pushed & (draft.types[under] == Type.INT), 5, 1)
    testing = aim.predicate & (left <= 1) | (under >= LEAVES) & _is_truth(draft.types[under])
    weights *= jnp.where(_TESTS, jnp.where(testing, 8, 2 - is_scalar(kind)), 1)
    sums = jnp.ones(SLOTS) @ scores
    weights *= jax.lax.rsqrt(sums + 1e-9)
    weights /= weights @ sums + 1e-9

    # A push starts another chain, or lines up a third operand.
    summary = is_scalar(kind) & ~is_scalar(draft.types[0])
    chains = (0.3 + 0.5 * summary) * (left >= 2) + 0.3 * _is_truth(kind)
    chains = jnp.where(draft.steps == 0, 0.35 * loose.any(), chains)
    chains *= jnp.where(under >= LEAVES, 0.3, 1)
    thirds = jnp.array([0, 0.015, 0.5, 0.15, 0, 0.05])[kind]
    pushes = [options[:, -1] * appeal * x for x in (~draft.constant, draft.constant)]
    pushes = sum(p * x / (x.sum() + 1e-9) for p, x in zip((chains, thirds), pushes, strict=True))
    return jnp.concatenate([scores * materialize(weights), jnp.expand_dims(pushes, 1)], 1)


def _is_truth(kind: Array) -> Array:
    return (kind == Type.BOOL) | (kind == Type.MASK)


def _docstring(key: Array, draft: Draft) -> Bool[Array, " words"]:
    """Words for some of the operations, and a few that have nothing to do with them."""
    uniforms = jax.random.uniform(key, (len(LEXICON) + 1,))
    used = (draft.operations[:, None] == jnp.arange(PUSH)).any(0)
    apt = _WORD_CHANCES.astype(np.float32) @ (used * _SPOKEN)
    chances = 1.5 * apt * (uniforms[-1] > 0.15) + np.array(
        1.5 * _CHATTER / _CHATTER.sum(), np.float32
    )
    return uniforms[:-1] < chances.clip(0, 0.85)
