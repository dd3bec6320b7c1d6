"""The interpreter of `codegen` against CPython, on random programs and awkward inputs.

Each program is printed and run. Wherever the interpreter gives a value, CPython must give it too.
"""

import argparse
import collections
import random
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxrl_envs.codegen import board
from jaxrl_envs.codegen.board import ARGUMENT, ARGUMENTS, HINTS, Typed, pick
from jaxrl_envs.codegen.draft import LEAVES, PUSH, RESULTS, Draft, action_of
from jaxrl_envs.codegen.language import OPERATIONS
from jaxrl_envs.codegen.printer import Header, to_python
from jaxrl_envs.codegen.values import EXAMPLES, FAILED, FINE, decode

BATCH = 50
EDGES = [0, 1, -1, 31, 32, 64, 65, 128, 4225, 46340, 46341, 66049, 2**30, 2_147_000_000, 2**31 - 1]
ALPHABETS = ["ab", "01", "-0123456789", "aeiouBCD  ", "aZ9 \t\n_+'\\\x1c\x00\x7f"]
NAMES = ["a", "x", "sum", "len", "math", "i", "c", "total", "range", "str", "list", "d", "b"]


def number(r):
    if r.random() < 0.12:
        return r.choice([edge := r.choice(EDGES), -edge, ~edge])
    return r.randint(-(high := r.choice([3, 8, 8, 40, 3000])) // 2, high)


def length(r):
    return r.choice([0, 1, 2, 3, 4, 5, 6, 8, 11, 12, r.randint(0, 64)])


def column(r, kind):
    alphabet, few = r.choice(ALPHABETS), r.random() < 0.5
    draws = {
        "I": lambda: number(r),
        "B": lambda: r.random() < 0.5,
        "S": lambda: "".join(r.choices(alphabet, k=length(r))),
        "L": lambda: [r.randint(-2, 5) if few else number(r) for _ in range(length(r))],
    }
    return [draws[kind]() for _ in range(EXAMPLES)]


def walk(arguments, hints, key, steps):
    """Each step is a legal move, all alike in chance, with one of its slots."""

    def step(number, loop):
        draft, values = loop
        move_key, slot_key = jax.random.split(jax.random.fold_in(key, number))
        options = draft.options()
        move = jax.random.categorical(move_key, jnp.log(chances(options)))
        appeal = options[:, move] * jnp.where(draft.constant, 1, 4)
        plan = draft.plan(action_of(move, jax.random.categorical(slot_key, jnp.log(appeal))))
        after = draft.apply(plan), board.store(values, board.run(values, plan), draft, plan)
        return jax.tree.map(lambda x, y: jnp.where(options.any(), x, y), after, loop)

    def chances(options):
        return options.any(0).astype(float).at[-1].multiply(8)  # Pushes make branches.

    leaves, origins = board.lay_out(arguments, hints)
    start = Draft.start(leaves.kind, origins != ARGUMENT), board.with_room(leaves.value)
    return jax.lax.fori_loop(0, steps, step, start)


walks = jax.jit(lambda *batch: jax.lax.map(lambda one: walk(*one), batch))


class Program(NamedTuple):
    code: str
    operations: list[int]
    inputs: list[tuple[Any, ...]]
    results: list[Any]
    statuses: list[int]


def printed(names, draft, values):
    """The Python of a draft, and its arguments on each example."""
    columns = [decode(pick(values, i, np), draft.types[i]) for i in range(LEAVES)]
    code = to_python(Header("f", names), draft, [x[0] for x in columns])
    return code, list(zip(*columns[: len(names)], strict=True))


def programs(seed):
    r = random.Random(seed)
    while True:
        kinds = [r.choices("IIISSLLB", k=r.randint(1, 3)) for _ in range(BATCH)]
        rows = []
        for own in kinds:
            hints = [[number(r)], column(r, "S")[:1], [r.choice(["a", "ab", "1", " "])]]
            typed = Typed.of([column(r, k) for k in own], ARGUMENTS), Typed.of(hints, HINTS)
            rows.append((*typed, np.uint32([0, r.getrandbits(32)]), r.randint(1, RESULTS - 2)))
        done = jax.device_get(walks(*jax.tree.map(lambda *xs: np.stack(xs), *rows)))
        for row, own in enumerate(kinds):
            draft, values = pick(done, row, np)
            if (top := draft.stack[0]) >= LEAVES:
                code, inputs = printed(r.sample(NAMES, len(own)), draft, values)
                result = pick(values, top, np)
                used = draft.operations[: top - LEAVES + 1].tolist()
                yield Program(
                    code, used, inputs, decode(result, draft.types[top]), result.status.tolist()
                )


def outcome(function, arguments):
    try:
        return function(*arguments)
    except Exception as error:
        return error


def compare(count, seed=0):
    """Counts of outcomes, the operations that were checked last in a program, and the faults."""
    counts, checked, faults = collections.Counter(), collections.Counter(), []
    for _, program in zip(range(count), programs(seed), strict=False):
        exec(program.code, namespace := {})
        for arguments, result, status in zip(*program[2:], strict=True):
            counts[["equal", "past the bounds", "flagged as an error"][status]] += 1
            # Past the bounds CPython may never finish; in a chain, it may skip the failing step.
            lone = len(program.operations) == 1 and not isinstance(result, list)
            if status == FINE or (status == FAILED and lone):
                truth = outcome(namespace["f"], arguments)
                checked[OPERATIONS[program.operations[-1]].name] += status == FINE
                failed = isinstance(truth, Exception | float)
                if not (failed if status else repr(truth) == repr(result)):
                    faults.append(
                        f"{program.code}on {arguments}: {truth!r}, not {result!r} ({status})"
                    )
    return counts, +checked, faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=100_000)
    count = parser.parse_args().programs
    counts, checked, faults = compare(count)
    print(*faults[:20], sep="\n\n")
    print(f"{count:,} programs, on {EXAMPLES} inputs each: {len(faults)} differ from CPython")
    print(", ".join(f"{n:,} {name}" for name, n in counts.most_common()))
    print(f"{len(checked)} of {PUSH} operations ended one; the rarest:", checked.most_common()[-1])


if __name__ == "__main__":
    main()
