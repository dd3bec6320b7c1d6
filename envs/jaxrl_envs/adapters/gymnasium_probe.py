"""What only running a Gymnasium environment can tell, found out before training."""

import contextlib
import copy
import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium
import numpy as np
from gymnasium import wrappers

from jaxrl_envs import spaces
from jaxrl_envs.findings import Finding, is_users
from jaxrl_envs.hosting.generators import Generators, borrowed
from jaxrl_envs.spaces import ACTION_MASK
from jaxrl_envs.support.errors import UsageError
from jaxrl_envs.support.trees import same

_WRAPPED_STEPS = 8
"""That are watched, to see what a user's wrapper does."""

_KEEPS_STATE = (
    "keeps state from one episode to the next, which no checkpoint holds, so evaluation and "
    "resumed runs see other observations than training did"
)
_OWN_SCORE = "so the returns that are logged and evaluated are not the task's own"


@dataclasses.dataclass
class Probe:
    first: Any
    """An observation."""
    mask: Any = None
    """The first that `info` gave, if any did."""
    mask_is_late: bool = False
    """Whether `reset` gave none."""
    exclusive: str | None = None
    """What building a second instance raised, while the first was open."""
    findings: list[Finding] = dataclasses.field(default_factory=list)


def unpack_reset(name: str, result: Any) -> tuple[Any, dict[str, Any]]:
    if not isinstance(result, tuple) or len(result) != 2 or not isinstance(result[1], dict):
        raise UsageError(f"{name}: reset must return (observation, info)")
    return result


def unpack_step(name: str, result: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
    if not isinstance(result, tuple | list) or len(result) != 5 or not isinstance(result[4], dict):
        raise UsageError(
            f"{name}: step must return (observation, reward, terminated, truncated, info)"
        )
    observation, reward, terminated, truncated, info = result
    if type(terminated) is not bool or type(truncated) is not bool:
        terminated, truncated = (
            _flag(name, "terminated", terminated),
            _flag(name, "truncated", truncated),
        )
    reward = reward if isinstance(reward, float) else _number(name, "the reward", reward)
    return observation, reward, terminated, truncated, info


def _number(name: str, what: str, value: Any) -> float:
    if (x := np.asarray(value)).size != 1 or x.dtype.kind not in "biuf":
        raise UsageError(f"{name}: {what} must be one number, not {value!r:.80}")
    return x.item()


def _flag(name: str, what: str, value: Any) -> bool:
    if (number := _number(name, what, value)) not in (0, 1):
        raise UsageError(f"{name}: {what} must be true or false, not {value!r}")
    return bool(number)


def layers(env: gymnasium.Env) -> list[Any]:
    """From the bare environment to its outermost wrapper."""
    return [*layers(env.env), env] if isinstance(env, gymnasium.Wrapper) else [env]


def examine(
    name: str, factory: Callable[[], gymnasium.Env], instance: gymnasium.Env, own: bool
) -> Probe:
    """Closes `instance`. Unless it is the user's `own`, it is only reset."""
    with borrowed(), contextlib.ExitStack() as stack:
        stack.enter_context(instance)
        first, info = unpack_reset(name, Generators(0).call(instance.reset, seed=0))
        probe = Probe(copy.deepcopy(first), info.get(ACTION_MASK), findings=[*_known(instance)])
        try:
            second = Generators(0).call(factory)
        except Exception as error:
            probe.exclusive, second = repr(error), None
        if second is not None:
            if second.unwrapped is instance.unwrapped:
                raise UsageError(f"{name} must build a new environment on every call")
            stack.enter_context(second)
        if own:
            _watch_steps(name, instance, probe, info)
            probe.findings += _unrepeatable(instance, second, probe.first)
    if probe.exclusive:
        factory().close()  # If this fails too, the first instance was not the cause.
    return probe


def _known(instance: gymnasium.Env) -> Iterator[Finding]:
    for layer in layers(instance):
        name = type(layer).__name__
        if isinstance(layer, wrappers.NormalizeObservation):
            advice = "leave it out, since the agents normalise observations themselves"
            yield Finding(name, f"the wrapper {name} {_KEEPS_STATE}; {advice}", serious=True)
        elif isinstance(layer, gymnasium.RewardWrapper | wrappers.NormalizeReward):
            yield Finding(name, f"the wrapper {name} changes rewards, {_OWN_SCORE}")
        elif "EpisodicLife" in name or vars(layer).get("terminal_on_life_loss"):
            yield Finding(name, f"the wrapper {name} ends episodes at a lost life, {_OWN_SCORE}")


def _watch_steps(name: str, instance: gymnasium.Env, probe: Probe, info: dict[str, Any]) -> None:
    """Looks for a mask that only `step` gives, and for a wrapper that changes rewards."""
    stack, actions = layers(instance), copy.deepcopy(instance.action_space)
    seeks_mask = probe.mask is None and not isinstance(actions, spaces.Box)
    steps = _WRAPPED_STEPS if any(map(is_users, stack[1:])) else int(seeks_mask)
    totals, ends, generators = np.zeros(len(stack)), np.zeros(len(stack), bool), Generators(1)

    def watched(index: int, step: Callable[[Any], Any]) -> Callable[[Any], Any]:
        def wrapper(action: Any) -> Any:
            result = step(action)
            try:
                _, reward, ends[index], *_ = unpack_step(name, result)
            except UsageError:  # A wrapper further out may give it the right form.
                reward, ends[index] = np.nan, True
            totals[index] += reward
            return result

        return wrapper

    for index, layer in enumerate(stack):
        layer.step = watched(index, layer.step)
    actions.seed(0)
    for _ in range(steps):
        result = generators.call(instance.step, _legal(actions, info))
        *_, terminated, truncated, info = unpack_step(name, result)
        if probe.mask is None and info.get(ACTION_MASK) is not None:
            probe.mask, probe.mask_is_late = info[ACTION_MASK], True
        if terminated or truncated:
            break
    for index, wrapper in enumerate((type(layer).__name__ for layer in stack[1:]), 1):
        changes = abs(totals[index] - totals[index - 1]) > 1e-5 * abs(totals[index - 1])
        if changes or ends[index] > ends[index - 1]:
            deed = "changes rewards" if changes else "ends episodes early"
            probe.findings.append(Finding(wrapper, f"the wrapper {wrapper} {deed}, {_OWN_SCORE}"))


def _legal(actions: spaces.Space, info: dict[str, Any]) -> Any:
    if (mask := info.get(ACTION_MASK)) is None:
        return actions.sample()
    flags = np.hstack(mask).astype(bool).astype(np.int8)
    if isinstance(actions, spaces.Discrete) and flags.size == actions.n:
        return actions.sample(flags)
    if isinstance(actions, spaces.MultiDiscrete) and flags.shape == (actions.nvec.sum(),):
        parts = np.split(flags, np.cumsum(actions.nvec)[:-1])
        return actions.start + np.reshape([part.argmax() for part in parts], actions.shape)
    return actions.sample()


def _unrepeatable(
    used: gymnasium.Env, fresh: gymnasium.Env | None, first: Any
) -> Iterator[Finding]:
    """Names the innermost layer that begins seed 0's episode differently, having been used."""

    def start(env: Any) -> Any:
        return copy.deepcopy(Generators(0).call(env.reset, seed=0)[0])

    if same(start(used), first):
        return
    pairs = zip(layers(used), layers(fresh), strict=False) if fresh is not None else ()
    culprit = next((a for a, b in pairs if not same(start(a), start(b))), used.unwrapped)
    if (name := type(culprit).__name__) != type(used.unwrapped).__name__:
        text = f"the wrapper {name} ignores the seed, or {_KEEPS_STATE}"
        yield Finding(name, text, serious=True)
    else:
        yield Finding(
            "seed",
            "two resets with one seed give different observations, so runs will not repeat; "
            "call super().reset(seed=seed), and draw from self.np_random",
        )
