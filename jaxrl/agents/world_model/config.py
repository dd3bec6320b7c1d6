"""The settings of the model that both agents use, and those of `world_model`."""

import dataclasses
from typing import Literal

from jaxrl.core.config import unless
from jaxrl.core.on_policy.config import OnPolicyConfig
from jaxrl.genes import GeneConfig
from jaxrl_envs import Env, UsageError
from jaxrl_envs.support.settings import setting

GENE_FIELDS = " ".join(field.name for field in dataclasses.fields(GeneConfig))


@dataclasses.dataclass(frozen=True, kw_only=True)
class ModelConfig(GeneConfig, OnPolicyConfig):
    width: int = setting(32, "of the transformer", low=1)
    depth: int = setting(2, "its layers", low=1, high=64)
    num_heads: int = setting(2, "its attention heads", low=1)
    context_length: int = setting(8, "steps that a layer attends to", low=2, high=4096)
    dynamics_size: int = setting(96, "width of the two layers that predict a step", low=1)
    action_levels: int = setting(
        0, "choose each Box action among so many even levels; 0 is a Gaussian", low=0, high=1024
    )
    value_bins: int = setting(32, "of the critic's histogram", low=2, high=1024)
    value_limit: float = setting(4.0, "its bins reach from minus this to this", above=0)

    POLICY_FIELDS = (
        *OnPolicyConfig.POLICY_FIELDS,
        *("width", "depth", "num_heads", "context_length", "dynamics_size", "action_levels"),
        *("value_bins", "value_limit"),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.width % self.num_heads:
            raise UsageError(f"num_heads ({self.num_heads}) must divide width ({self.width})")
        if self.action_levels == 1 or (self.action_levels and self.squash_actions):
            raise UsageError("action_levels must be 0, or at least 2 and without squash_actions")

    def unused(self, env: Env, own_network: bool) -> dict[str, str]:
        torso = "hidden_sizes activation"  # A user's network comes after the convolutions.
        return (
            super().unused(env, own_network=False)
            | unless(not own_network, torso, "--network replaces it")
            | unless(not self.action_levels, "initial_std", "action_levels is set")
            | unless(self.num_islands > 1, "migrate_every num_migrants", "there is one island")
        )

    @property
    def pool_size(self) -> int:
        return self.num_islands * self.num_genes


@dataclasses.dataclass(frozen=True, kw_only=True)
class WorldModelConfig(ModelConfig):
    """Settings of `world_model`. Sizes are totals over devices. Floats may be traced.

    Example:
        >>> jaxrl.WorldModelConfig(num_envs=32, num_islands=2, num_genes=8).pool_size
        16
    """

    value_clip: float = setting(0.4, "how far an iteration draws a value, in its units", above=0)
    model_coef: float = setting(1.0, "weight of the state, reward and done losses", low=0)
    imagined_coef: float = setting(0.5, "their weight again, on imagined steps", low=0)
    history_gradient: float = setting(
        0.05,
        "share of the actor's and critic's gradients that enters the transformer",
        low=0,
        high=1,
    )
    history_ramp: tuple[int, ...] = setting(
        (), "two iterations, between which they start to see it; none is from the first", low=0
    )
    surrogate: Literal["ppo", "spo"] = setting("ppo", "clip the ratios, or penalise their square")
    entropy_advantage: float = setting(0.0, "weight of the entropy in each advantage", low=0)
    curiosity: float = setting(0.0, "reward for each nat of a prediction's entropy", low=0)
    ema_decay: float = setting(
        0.5, "share of the evaluated weights that an iteration keeps", low=0, high=1
    )

    evolution: bool = setting(True, "or else there are no genes")
    evolve_every: int = setting(16, "iterations in a generation", low=1)
    evolve_after: int = setting(0, "iterations before the genes first change", low=0)

    POLICY_FIELDS = (*ModelConfig.POLICY_FIELDS, "evolution", "gene_size")

    def __post_init__(self) -> None:
        super().__post_init__()
        if (ramp := self.history_ramp) and (len(ramp) != 2 or ramp[0] >= ramp[1]):
            raise UsageError("history_ramp must be two iterations, the earlier one first")
        if self.evolution and self.num_envs % self.pool_size:
            raise UsageError(
                f"num_islands x num_genes ({self.pool_size}) must divide num_envs ({self.num_envs})"
            )

    def unused(self, env: Env, own_network: bool) -> dict[str, str]:
        genes = f"{GENE_FIELDS} evolve_every evolve_after"
        return super().unused(env, own_network) | unless(self.evolution, genes, "evolution is off")
