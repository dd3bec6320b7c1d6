"""Best-first search over drafts, in the order of the Q-function's belief in them."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxrl.agents.q_learning.policy import QPolicy
from jaxrl.core.policy import Policy
from jaxrl.synthesis.bank import Bank
from jaxrl.synthesis.view import BATCH, USELESS, View, padded, put, with_rows
from jaxrl_envs import spaces
from jaxrl_envs.codegen.board import Task, Traits, observe, pick
from jaxrl_envs.codegen.draft import LEAVES, PUSH, RESULTS, SLOTS, Draft, Plan


class Guide(NamedTuple):
    policy: Policy
    temperature: float
    """Of the softmax that turns a draft's action values into chances."""
    max_steps: int
    """Of the environment that it was trained in."""
    trust: float = 0.15
    """How far a draft's own value counts, beside the chances of the actions that led to it."""


def action_values(policy: Policy, observations: dict[str, Array]) -> Float[Array, "N A"]:
    assert isinstance(policy, QPolicy)
    conform = partial(spaces.conform, policy.behavior.observation_space)
    return policy.action_values(jax.vmap(conform)(observations))


@jax.jit
@jax.vmap
def _extend(draft: Draft, action: Array) -> tuple[Plan, Draft]:
    plan = draft.plan(action)
    return plan, draft.apply(plan)


@jax.jit
def _judge(guide: Guide, task: Task, drafts: Draft, traits: Traits) -> tuple[Array, Array]:
    """The log chance of each action, and a bonus for each draft."""
    seen = jax.vmap(partial(observe, task, max_steps=guide.max_steps))(drafts, traits)
    logits = action_values(guide.policy, seen) / guide.temperature
    chances = jnp.where(seen[spaces.ACTION_MASK], jax.nn.log_softmax(logits), -jnp.inf)
    return chances, guide.trust * logits.max(1)


class _Frontier:
    """The best `capacity` actions that are yet to be tried."""

    def __init__(self, capacity: int) -> None:
        self.capacity, self.floor = capacity, -np.inf
        self.ranks, self.chances = np.zeros((2, 0), np.float32)
        self.nodes, self.actions = np.zeros((2, 0), np.int32)

    def add(self, first: int, chances: Float[Any, "N A"], bonus: Float[Any, " N"]) -> None:
        """The actions of consecutive nodes, from `first` on."""
        places = np.flatnonzero(chances > (self.floor - bonus)[:, None])
        rows, actions = np.divmod(places.astype(np.int32), chances.shape[1])
        chances = chances.ravel()[places]
        new = chances + bonus[rows], chances, first + rows, actions
        self._set(np.concatenate(x) for x in zip(self._columns(), new, strict=True))
        if (excess := len(self.ranks) - self.capacity) > self.capacity // 4:
            self.floor = np.partition(self.ranks, excess)[excess]
            kept = self.ranks >= self.floor
            self._set([x[kept] for x in self._columns()])

    def take(self, count: int) -> list[np.ndarray]:
        """The log chances, nodes and actions of the best, in order."""
        rest = max(len(self.ranks) - count, 0)
        best = np.argpartition(self.ranks, rest)[rest:] if rest else np.arange(len(self.ranks))
        best = best[np.argsort(-self.ranks[best], kind="stable")]
        taken = [x[best] for x in self._columns()[1:]]
        holes, last = best[best < rest], np.setdiff1d(np.arange(rest, len(self.ranks)), best)
        for column in self._columns():
            column[holes] = column[last]
        self._set([x[:rest] for x in self._columns()])
        self.capacity -= len(best)
        return taken

    def _columns(self) -> list[np.ndarray]:
        return [self.ranks, self.chances, self.nodes, self.actions]

    def _set(self, columns: Any) -> None:
        self.ranks, self.chances, self.nodes, self.actions = columns


def guided(guide: Guide, bank: Bank, actions: int) -> Iterator[None]:
    """Enters in `bank` what up to so many `actions` compute. Pauses after each batch.

    Of drafts with the same values on their stacks, only the first is extended.
    """
    view, frontier, guide = View(bank, actions), _Frontier(actions), jax.device_put(guide)
    drafts, numbers = pick((view.board.draft, np.arange(SLOTS) % LEAVES), None, np)
    nodes, size, tried = with_rows((drafts, numbers), frontier.capacity + 1), 0, 0
    chances, stacks = np.zeros(1, np.float32), set()
    while True:
        if (count := len(chances)) and frontier.capacity:
            rows = padded(np.arange(count))
            inputs = pick(drafts, rows, np), pick(view.traits, numbers[rows], np)
            onward, bonus = pick(_judge(guide, view.task, *inputs), np.s_[:count], np)
            frontier.add(size, chances[:, None] + onward, bonus)
            put(nodes, np.s_[size : size + count], (drafts, numbers))
            size += count

        # Small steps at first, so that the best drafts' children need not wait for many others.
        count = min(BATCH, 4 + tried // 4, frontier.capacity)
        if count <= 0 or not len(frontier.ranks):
            return
        chances, parents, taken = frontier.take(count)
        tried += len(chances)
        drafts, numbers = _take_actions(view, *pick(nodes, padded(parents), np), taken)
        on_stack = np.take_along_axis(numbers, drafts.stack, 1)
        tops = on_stack[:, 0]
        for top, chance in zip(tops.tolist(), chances.tolist(), strict=True):
            if top >= LEAVES:
                bank.beliefs.setdefault(view.terms[top], chance)
        yield
        keys = np.column_stack([np.where(drafts.stack < 0, -1, on_stack), drafts.pushed])
        kept = []
        for row in np.flatnonzero((tops != USELESS) & (drafts.size < RESULTS)):
            if (key := keys[row].tobytes()) not in stacks:
                stacks.add(key)
                kept.append(row)
        drafts, numbers, chances = pick((drafts, numbers, chances), kept, np)


def _take_actions(view: View, drafts: Any, numbers: Any, actions: Any) -> tuple[Any, Any]:
    """The drafts that follow, and the numbers of their slots' values."""
    plans, after = pick(_extend(drafts, padded(actions)), np.s_[: len(actions)], np)
    rows = np.flatnonzero(plans.operation != PUSH)
    operands = np.take_along_axis(numbers[rows], plans.operands[rows], 1)
    results, slots = view.compute(plans.operation[rows], operands), LEAVES + drafts.size[rows]
    numbers[rows, slots], types = results, after.types.copy()
    types[rows, slots] = view.types(results)  # An entry of a list need not be an int here.
    return after._replace(types=types), numbers[: len(actions)]
