"""A problem on the device, the values of a draft on it, and the observation of both."""

from types import ModuleType
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int, UInt8

from jaxrl_envs import spaces
from jaxrl_envs.codegen.docstrings import WORDS
from jaxrl_envs.codegen.draft import ACTIONS, LEAVES, PUSH, RESULTS, SLOTS, Draft, Plan
from jaxrl_envs.codegen.interpreter import execute
from jaxrl_envs.codegen.signatures import Digest, digest, grade, signature, signature_size, to_bytes
from jaxrl_envs.codegen.values import Type, Value, encode, type_of

ARGUMENTS, HINTS = 6, 4
"""The most arguments, and the most constants that come from a problem."""

ARGUMENT, HINT, USUAL = range(3)
_USUAL = (1, 2, 0, 3, " ", "", 10, "aeiou", 4, -1, 6, 5, 8, 7, 9)
_SLOT_FEATURES = 16
"""Beside its signature: a slot's roles, and how it compares with the top."""


class Typed(NamedTuple):
    value: Value
    kind: Int[Array, "..."]

    @classmethod
    def of(cls, columns: list[list[Any]], count: int = 0) -> "Typed":
        """From each one's Python values on the examples, padded to `count` with `NONE`."""
        kinds = [type_of(column[0]) for column in columns] + [0] * (count - len(columns))
        values = map(encode, columns + [[0]] * (count - len(columns)))
        return cls._make(
            [jax.tree.map(lambda *xs: np.stack(xs), *values), np.array(kinds, np.int32)]
        )


def pick(tree: Any, index: Any, xp: ModuleType = jnp) -> Any:
    """Indexes every array of `tree`."""
    return jax.tree.map(lambda x: xp.asarray(x)[index], tree)


def lay_out(arguments: Typed, hints: Typed) -> tuple[Typed, Int[Array, " LEAVES"]]:
    """The leaves and their origins: the arguments, the hints, then the usual constants that fit."""
    usual = Typed.of([[x] for x in _USUAL])
    same = jax.vmap(pick(usual.value, np.s_[:, 0]).matches)(pick(hints.value, np.s_[:, 0]))
    hinted = (same & (hints.kind[:, None] == usual.kind)).any(0)
    wanted = ~hinted & ((usual.kind != Type.STR) | (arguments.kind == Type.STR).any())
    parts = arguments, hints, usual._replace(kind=usual.kind * wanted)
    every = jax.tree.map(lambda *xs: jnp.concatenate(xs), *parts)
    order = jnp.argsort(every.kind == Type.NONE, stable=True)[:LEAVES]
    origins = np.repeat([ARGUMENT, HINT, USUAL], [len(part.kind) for part in parts])
    return pick((every, jnp.where(every.kind == Type.NONE, USUAL, origins)), order)


class Traits(NamedTuple):
    """All that an observation needs of a value."""

    signature: UInt8[Array, "... F"]
    size: Int[Array, "... E"]
    length: Int[Array, "... E"]


class Task(NamedTuple):
    expected: Typed
    goal: Digest
    source: Digest
    """Of the expected value, and of the first argument."""
    examples: UInt8[Array, " F"]
    words: Bool[Array, " words"]
    origins: Int[Array, " LEAVES"]

    def traits(self, value: Value, kind: Array) -> Traits:
        own = digest(value, kind)
        return Traits(signature(own, kind, self.goal, self.source), own.size, own.length)

    def passes(self, value: Value, kind: Array) -> Bool[Array, " E"]:
        return value.matches(self.expected.value) & (kind == self.expected.kind)


class Board(NamedTuple):
    task: Task
    draft: Draft
    values: Value
    traits: Traits
    """Like `values`, for each slot."""

    @classmethod
    def start(cls, leaves: Typed, origins: Array, expected: Typed, words: Array) -> "Board":
        goal, source = digest(*expected), digest(*pick(leaves, 0))
        examples = signature(goal, expected.kind, goal, source)
        task = Task(expected, goal, source, examples, words, origins)
        slots = leaves.value, jax.vmap(task.traits)(*leaves)
        return cls(task, Draft.start(leaves.kind, origins != ARGUMENT), *with_room(slots))

    def play(self, action: Array) -> "Board":
        plan = self.draft.plan(action)
        value = run(self.values, plan)
        slots = (self.values, self.traits), (value, self.task.traits(value, plan.kind))
        return Board(self.task, self.draft.apply(plan), *store(*slots, self.draft, plan))


def with_room(leaves: Any) -> Any:
    """Appends a blank slot for each result."""
    return jax.tree.map(lambda x: jnp.concatenate([x, jnp.zeros_like(x[:RESULTS])]), leaves)


def run(values: Value, plan: Plan) -> Value:
    """The result of `plan`, which is meaningless for a push."""
    return execute(plan.operation % PUSH, pick(values, plan.operands), plan.kind)


def store(slots: Any, result: Any, draft: Draft, plan: Plan) -> Any:
    """Puts the `result` of `plan` in its slot, if it has one."""
    slot = jnp.where(plan.operation == PUSH, SLOTS, LEAVES + draft.size)
    return jax.tree.map(lambda x, y: x.at[slot].set(y, mode="drop"), slots, result)


def observation_spaces() -> dict[str, spaces.Space]:
    features = signature_size()
    return {
        "examples": spaces.Box(0, 255, (features,), np.uint8),
        "docstring": spaces.MultiBinary(len(WORDS)),
        "values": spaces.Box(0, 255, (SLOTS, features + _SLOT_FEATURES), np.uint8),
        "code": spaces.MultiBinary((2, PUSH)),
        "stack": spaces.MultiBinary((2, SLOTS)),
        "progress": spaces.Box(0, 1, (4,)),
        spaces.ACTION_MASK: spaces.MultiBinary(ACTIONS),
        spaces.TEACHER_ACTION: spaces.Box(-1, ACTIONS - 1, (), np.int32),
    }


def observe(
    task: Task, draft: Draft, traits: Traits, max_steps: int, advice: Array | int = -1
) -> dict[str, Array]:
    slots, top = jnp.arange(SLOTS), pick(traits, draft.top)
    origins = jnp.pad(task.origins, (0, RESULTS), constant_values=-1)
    newest = (draft.top - LEAVES).clip(0)
    parents = (slots[:, None] == draft.operands[newest]).any(1) & (draft.top >= LEAVES)
    roles = [
        *(slots == draft.top, slots == draft.stack[1], slots == draft.stack[2]),
        *(draft.used, parents, draft.needed, slots >= LEAVES),
        *(origins == ARGUMENT, origins == HINT),
        *((origins == ARGUMENT) & (slots == i) for i in range(3)),
    ]
    beside_top = [
        traits.length == top.length,
        traits.size < top.size,
        traits.size == top.size,
        jax.lax.rem(top.size[None], traits.size) == 0,
    ]
    beside_top = grade(jnp.stack(beside_top, 1).astype(jnp.float32).mean(-1))
    seen = traits.signature, to_bytes(jnp.concatenate([jnp.stack(roles, 1), beside_top], 1))
    done = draft.operations[:, None] == jnp.arange(PUSH)
    code = jnp.stack([done.any(0), done[newest] & (draft.top >= LEAVES)])
    progress = [draft.size / RESULTS, draft.steps / max_steps, draft.steps == 0, draft.pushed]
    return {
        "examples": task.examples,
        "docstring": task.words,
        "values": jnp.concatenate(seen, 1) * (draft.types[:, None] != Type.NONE),
        "code": code,
        "stack": (slots == draft.stack[:2, None]),
        "progress": jnp.array(progress, jnp.float32),
        spaces.ACTION_MASK: draft.legal(),
        spaces.TEACHER_ACTION: jnp.int32(advice),
    }
