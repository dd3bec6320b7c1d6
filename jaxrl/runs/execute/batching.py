"""Several runs of one program in one call, which is how a sweep fills an accelerator."""

import operator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jaxrl.core.agent import State
from jaxrl.primitives import memory
from jaxrl.runs.execute.limits import REPLAY_COPIES
from jaxrl.runs.execute.program import Program, Report, over_seeds, side_by_side

_MOST_RUNS, _MOST_SEEDS, _MOST_ENVS = 32, 512, 2048
"""Of runs that train at once. Each run and seed holds files open, and more environments than these
keep an accelerator busy by themselves."""

_RUNS = "runs"


def most_together(program: Program) -> int:
    """How many runs of `program` to train at once. Only an accelerator gains by several."""
    config = program.config
    if not side_by_side(program.env) or config.devices > 1:
        return 1
    envs = config.seeds * program.num_envs
    room = memory.on_devices(1) // ((REPLAY_COPIES + 1) * memory.size_of(program.template))
    return max(1, min(_MOST_RUNS, _MOST_ENVS // envs, _MOST_SEEDS // config.seeds, room))


class Batch:
    """Advances up to `width` runs whose programs come from `program.with_floats_of`."""

    def __init__(self, program: Program, width: int) -> None:
        self.program, self.width = program, width

    def compile(self, state: State) -> None:
        program, width = self.program, self.width
        if width == 1:
            return program.compile(state)
        with program.compiling_evaluation(state):
            if width not in program.compiled:
                carry = state, program.blank_report().pack(np)
                arguments = [carry] * width, [program.floats] * width, np.int32(0)
                program.compiled[width] = jax.jit(self._advance).lower(*arguments).compile()

    def advance(
        self, runs: list[tuple[Program, State, Report]], iterations: int
    ) -> list[tuple[State, Report]]:
        """`Program.advance` for runs that are at one iteration.

        A failure in one stops them all. Copies of the first fill any places that are left.
        """
        if self.width == 1:
            return [program.advance(state, report, iterations) for program, state, report in runs]
        padded = runs + runs[:1] * (self.width - len(runs))
        carries = [(state, report.pack(np)) for _, state, report in padded]
        floats = [program.floats for program, *_ in padded]
        results = self.program.compiled[self.width](carries, floats, np.int32(iterations))
        blank: Any = self.program.blank_report()
        return [(state, blank.unpack(np.array(packed))) for state, packed in results[: len(runs)]]

    def _advance(
        self, carries: list[tuple[State, Array]], floats: list[dict[str, Any]], count: Array
    ) -> list[tuple[State, Array]]:
        program = self.program

        def advance(carry: tuple[State, Array], floats: dict[str, Any]) -> tuple[State, Array]:
            agent = program.agent_with(floats)

            def one_seed(carry: tuple[State, Array]) -> tuple[State, Array]:
                return program.iterate(agent, carry, count, axes=(_RUNS,))

            return over_seeds(one_seed, program.config.seeds, program.env)(carry)

        stacked = (jax.tree.map(lambda *x: jnp.stack(x), *trees) for trees in (carries, floats))
        results = jax.vmap(advance, axis_name=_RUNS)(*stacked)
        return [jax.tree.map(operator.itemgetter(i), results) for i in range(len(carries))]
