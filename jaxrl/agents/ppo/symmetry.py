"""An extra loss for an environment's mirror symmetry."""

import dataclasses
from collections.abc import Mapping

import jax
import numpy as np
from jaxtyping import Array, PyTree

from jaxrl.agents.ppo.config import PPOConfig
from jaxrl.core.metrics import Metrics
from jaxrl.core.on_policy.extra_loss import ExtraLoss, Minibatch, Prepared
from jaxrl.core.on_policy.model import ActorCriticModel, Weights
from jaxrl.core.on_policy.rollout import Rollout
from jaxrl.losses import action_distance
from jaxrl.networks.memories import Memory
from jaxrl_envs import Env, Mirror, Reflection, UsageError, optional, spaces


@dataclasses.dataclass(frozen=True)
class MirrorLoss(ExtraLoss):
    """Penalises an asymmetric actor, and may learn from each step's mirror image as well.

    The mirror image of an episode has a memory of its own, and the normaliser sees both.
    """

    mirror: Mirror
    config: PPOConfig

    @classmethod
    def of(cls, env: Env, config: PPOConfig) -> "MirrorLoss | None":
        wanted = config.uses_mirror(optional.mirror(env) is not None)
        return cls(mirror_of(env, config), config) if wanted else None

    def initial_memory(self, model: ActorCriticModel, num_envs: int) -> Memory:
        return model.network.initial_memory(num_envs)

    def prepare(
        self,
        model: ActorCriticModel,
        weights: Weights,
        rollout: Rollout,
        memory: Memory,
        window: int,
    ) -> Prepared:
        def watch(memory: Memory, steps: tuple[Array, Array]) -> tuple[Memory, Memory]:
            return model.apply(weights, memory, *steps)[0], memory

        image: PyTree = self._image(rollout.observation)
        steps = jax.tree.map(lambda x: x.reshape(-1, window, *x.shape[1:]), (image, rollout.start))
        memory, windows = jax.lax.scan(watch, memory, steps)
        return Prepared(windows=windows, memory=memory, observations=image)

    def __call__(self, batch: Minibatch) -> tuple[Array, Metrics]:
        mirror = self.mirror
        image, value = batch.apply(self._image(batch.observation), batch.windows)
        asymmetry = action_distance(batch.distribution.mode(), mirror.action(image.mode()))
        loss, metrics = self.config.mirror_coef * asymmetry, {"mirror_loss": asymmetry}
        if self.config.mirror_augmentation:  # Mittal et al. 2024, arXiv:2403.04359.
            terms = batch.score(image, value, mirror.action(batch.sample))
            metrics |= jax.tree.map(lambda x, y: (x + y) / 2, batch.terms, terms)
            loss += metrics.pop("loss") - batch.terms["loss"]
        return loss, metrics

    def _image(self, observation: PyTree) -> PyTree:
        if isinstance(reflection := self.mirror.observation, Mapping):
            return {name: reflection[name](x) for name, x in observation.items()}
        return reflection(observation)


def mirror_of(env: Env, config: PPOConfig) -> Mirror:
    """The mirror of preprocessed observations and of samples. Refuses a false or missing one."""
    if (mirror := optional.mirror(env)) is None:
        raise UsageError(
            "this environment has no mirror symmetry: "
            "turn the mirror off, with mirror_coef 0 and no mirror_augmentation"
        )
    _check(mirror.action, env.action_space, "actions")
    if isinstance(mirror.observation, Mapping):
        parts = getattr(env.observation_space, "spaces", ())
        if set(parts) != set(mirror.observation):
            raise UsageError("the mirror needs a Reflection for each entry of a Dict observation")
        for name, reflection in mirror.observation.items():
            _check(reflection, env.observation_space[name], f"observations {name}")  # pyright: ignore
        return mirror
    _check(mirror.observation, env.observation_space, "observations")
    indices, signs = map(np.asarray, mirror.observation)
    if kept := list(config.keep_observations):
        if lost := set(indices[kept].tolist()) - set(kept):
            raise UsageError(f"to be mirrored, keep_observations must keep {min(lost)} as well")
        indices, signs = np.array([kept.index(i) for i in indices[kept]]), signs[kept]
    frames = len(indices) * np.arange(config.frame_stack)[:, None]
    stacked = Reflection((frames + indices).ravel().tolist(), signs.tolist() * config.frame_stack)
    return Mirror(stacked, mirror.action)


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
