"""Scores of a draft. A step is paid the change in its score, so a return is the last score."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from jaxtyping import Array, Float, Int

from jaxrl_envs.codegen.draft import LEAVES, SLOTS, Draft
from jaxrl_envs.codegen.language import OPERATIONS
from jaxrl_envs.codegen.values import is_scalar


class Report(NamedTuple):
    """The function so far: how it did on the examples, and counts from its structure."""

    passed: Int[Array, ""]
    total: Int[Array, ""]
    errors: Int[Array, ""]
    """Examples on which it raised, or passed the interpreter's bounds."""
    operations: Int[Array, ""]
    lines: Int[Array, ""]
    loops: Int[Array, ""]
    branches: Int[Array, ""]
    """Each `if`, `and` and `or`."""
    idioms: Int[Array, ""]
    """How many it has of these three: `in`, `enumerate` and a comprehension."""
    step: Int[Array, ""]
    max_steps: int
    progress: Float[Array, ""]
    """The share of training that was done when the episode began."""


Score = Callable[[Report], ArrayLike | Mapping[str, ArrayLike]]
"""It gives a number, or named terms that add up to one."""


def sparse(report: Report) -> Array:
    return 1.0 * (report.passed == report.total)


def curriculum(report: Report) -> Array:
    """First for running without an error, then for each example, and at last for all of them."""
    stages = [1.0 * (report.errors == 0), 1.0 * report.passed]
    return jnp.select([report.progress < 0.3, report.progress < 0.7], stages, 10 * sparse(report))


def code_quality(report: Report) -> dict[str, Array]:
    """Before weighting. A draft always parses, and has a `def` and a `return`."""
    r, complexity = report, 1 + report.loops + report.branches
    return {
        "correctness": r.passed / r.total + 2 * sparse(r) - 0.1 * (r.total - r.passed),
        "quality": 0.8 + 0.2 * ((r.lines > 3) & (r.lines <= 21)) + 0.2 * (complexity < 5)
        - 0.1 * (complexity > 15),
        "efficiency": -0.1 * r.step / r.max_steps + 0.05 * r.idioms - 0.1 * (r.loops > 3),
        "progress": 0.3 + 0.05 * (r.operations > 0),
    }  # fmt: skip


def _count(pattern: str) -> np.ndarray:
    return np.array(
        [len(re.findall(pattern, op.python, re.MULTILINE)) for op in OPERATIONS], np.int32
    )


_EACH = np.array([[c.islower() for c in op.operands.ljust(3)] for op in OPERATIONS])


def structure(draft: Draft) -> tuple[Array, ...]:
    """The counts of a `Report`, from `operations` to `idioms`, for what the top depends on."""
    needed = draft.needed[LEAVES:]

    def having(pattern: str) -> Array:
        return needed * jnp.asarray(_count(pattern))[draft.operations]

    looped = jnp.asarray(_EACH)[draft.operations] & ~is_scalar(draft.types[draft.operands])
    streams = needed & looped.any(1) | (having(r"^\(.* for ") > 0)
    fused = (looped & jnp.pad(streams, (LEAVES, 0))[draft.operands]).any(1)
    loops = (needed & looped.any(1) & ~fused).sum() + having(r"\bfor\b").sum()
    readers = needed[:, None] & (draft.operands[..., None] == jnp.arange(LEAVES, SLOTS)).any(1)
    lines = 2 + having(r"\n").sum() + ((readers.sum(0) > 1) & ~streams).sum()
    counted = having(r"enumerate").any() | (
        having(r"^range\(len").any() & (looped.sum(1) > 1).any()
    )
    idioms = jnp.stack([having(r"\bin\b").any() | (loops > 0), counted, streams.any()]).sum()
    return needed.sum(), lines, loops, having(r"\b(?:if|and|or)\b").sum(), idioms
