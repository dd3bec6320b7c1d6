"""An environment's mirror symmetry, as a policy sees it."""

import jax
import numpy as np
from jaxtyping import Array, PyTree

from jaxrl.core.config import AgentConfig
from jaxrl.core.on_policy.model import Model, Weights
from jaxrl.core.on_policy.rollout import Rollout
from jaxrl.networks.memories import Memory
from jaxrl_envs import Env, Mirror, Reflection, UsageError, spaces


def mirror_of(env: Env, config: AgentConfig) -> Mirror:
    """The mirror of preprocessed observations and of samples. Refuses a false or missing one."""
    if env.mirror is None:
        raise UsageError(
            "this environment has no mirror symmetry: "
            "turn the mirror off, with mirror_coef 0 and no mirror_augmentation"
        )
    _check(env.mirror.observation, env.observation_space, "observations")
    _check(env.mirror.action, env.action_space, "actions")
    indices, signs = map(np.asarray, env.mirror.observation)
    if kept := list(config.keep_observations):
        if lost := set(indices[kept].tolist()) - set(kept):
            raise UsageError(f"to be mirrored, keep_observations must keep {min(lost)} as well")
        indices, signs = np.array([kept.index(i) for i in indices[kept]]), signs[kept]
    frames = len(indices) * np.arange(config.frame_stack)[:, None]
    stacked = Reflection((frames + indices).ravel().tolist(), signs.tolist() * config.frame_stack)
    return Mirror(stacked, env.mirror.action)


def mirrored_memories(
    model: Model, weights: Weights, mirror: Mirror, memory: Memory, rollout: Rollout, window: int
) -> tuple[Memory, Memory]:
    """What the network remembers of the rollout's mirror image: at its end and at each window."""

    def watch(memory: Memory, steps: tuple[Array, Array]) -> tuple[Memory, Memory]:
        return model.apply(weights, memory, *steps)[0], memory

    steps: PyTree = mirror.observation(rollout.observation), rollout.start
    windows = jax.tree.map(lambda x: x.reshape(-1, window, *x.shape[1:]), steps)
    return jax.lax.scan(watch, memory, windows)


def _check(reflection: Reflection, space: spaces.Space, kind: str) -> None:
    indices, signs = map(np.asarray, reflection)
    if not isinstance(space, spaces.Box) or not space.shape == indices.shape == signs.shape:
        raise UsageError(
            f"the mirror has {indices.size} indices and {signs.size} signs, "
            f"which do not fit the {kind}, {spaces.describe(space)}"
        )
    entries = np.arange(1, indices.size + 1)
    if not np.isin(indices, entries - 1).all() or any(reflection(reflection(entries)) != entries):
        raise UsageError(f"mirroring the {kind} twice must leave them as they were")
    if any(np.minimum(reflection(space.low), reflection(space.high)) != space.low):
        raise UsageError(f"the bounds of the {kind} are not those of their mirror image")
