"""The speed of `codegen` beside CPython's `exec`, on the same generated programs and examples."""

import argparse
import statistics
import time

import jax
import jax.numpy as jnp
import numpy as np

import jaxrl
from code_fidelity import printed
from jaxrl_envs.codegen import board
from jaxrl_envs.codegen.board import ARGUMENT, pick
from jaxrl_envs.codegen.draft import LEAVES

PROGRAMS = 512


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    repeats = parser.parse_args().repeats
    env, key = jaxrl.make_env("codegen", reward="sparse").for_training(), jax.random.key(0)
    generate = jax.jit(jax.vmap(lambda key: env.reset(key, jnp.float32(1))))

    def finish(start):
        def step(loop):
            return env.step(key, loop[0], loop[0].script[0], None)[:2]

        return jax.lax.while_loop(lambda loop: loop[0].script[0] >= 0, step, start)

    def interpret(state):
        def step(loop):
            plan = (draft := loop[0]).plan(state.script[loop[0].steps])
            return draft.apply(plan), board.store(loop[1], board.run(loop[1], plan), draft, plan)

        start, steps = (state.board.draft, state.board.values), (state.script >= 0).sum()
        draft, values = jax.lax.while_loop(lambda loop: loop[0].steps < steps, step, start)
        return pick(values, draft.top)

    starts = generate(keys := jax.random.split(key, PROGRAMS))
    play, run = (jax.jit(lambda xs, f=f: jax.lax.map(f, xs)) for f in (finish, interpret))
    boards, jobs = jax.device_get(play(starts)[0].board), []
    for own in (pick(boards, i, np) for i in range(PROGRAMS)):
        count = (own.task.origins[:LEAVES] == ARGUMENT).sum()
        jobs.append(printed("abcdef"[:count], own.draft, own.values))

    def cpython():
        for code, inputs in jobs:
            exec(code, namespace := {})
            for arguments in inputs:
                namespace["f"](*arguments)

    steps = int(boards.draft.steps.sum())
    works = {
        "`exec`, and 8 calls: programs/s": (cpython, PROGRAMS),
        "The interpreter, on 8 examples: programs/s": (lambda: run(starts[0]), PROGRAMS),
        "The interpreter: candidates/s": (lambda: run(starts[0]), int(boards.draft.size.sum())),
        "The environment, with observations: steps/s": (lambda: play(starts), steps),
        "The generator: problems/s": (lambda: generate(keys), PROGRAMS),
    }
    rates = {name: [] for name in works}
    for _ in range(1 + repeats):
        for name, (work, count) in works.items():
            began = time.perf_counter()
            jax.block_until_ready(work())
            rates[name].append(count / (time.perf_counter() - began))
    print(f"{steps / PROGRAMS:.1f} steps a program\n\n| | Median |\n|---|---|")
    for name, own in rates.items():
        print(f"| {name} | {statistics.median(own[1:]):,.0f} |")


if __name__ == "__main__":
    main()
