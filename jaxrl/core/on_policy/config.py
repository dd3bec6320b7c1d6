"""The settings of any agent that learns by PPO's loss."""

import dataclasses
from typing import ClassVar, Literal

from jaxrl.core.config import unless
from jaxrl.core.keys import MAX_KEYS
from jaxrl.core.preprocessing import TorsoConfig
from jaxrl_envs import Env, UsageError, spaces
from jaxrl_envs.support.settings import setting


@dataclasses.dataclass(frozen=True, kw_only=True)
class OnPolicyConfig(TorsoConfig):
    num_envs: int = setting(16, "parallel environments", low=1)
    num_steps: int = setting(128, "actions in each environment in a rollout", low=1)
    action_repeat: int = setting(1, "environment steps that an action lasts", low=1, high=1000)
    num_epochs: int = setting(4, "passes over each rollout", low=1)
    num_minibatches: int = setting(4, "gradient steps in each pass", low=1)
    sequence_length: int | None = setting(
        None, "steps that the memory's gradient reaches back; none is the whole rollout", low=1
    )

    hidden_sizes: tuple[int, ...] = setting((64, 64), "dense layers of the default torso", low=1)
    activation: Literal["tanh", "relu", "elu", "silu", "gelu"] = setting(
        "tanh", "activation of the default torso"
    )
    initial_std: float = setting(0.5, "of Box actions, in half-widths of the box", above=0)
    squash_actions: bool = setting(False, "bound Box actions with tanh instead of clipping")

    learning_rate: float = setting(1e-3, "Adam's step size", low=0)
    anneal_learning_rate: bool = setting(True, "decay the step size linearly to 0 over the run")
    adam_epsilon: float = setting(1e-5, "added to Adam's denominator", above=0)
    max_grad_norm: float = setting(0.5, "gradients are scaled down to this norm", above=0)
    gamma: float = setting(0.99, "discount", low=0, high=1)
    gae_lambda: float = setting(0.95, "decay of the advantage trace", low=0, high=1)
    clip_epsilon: float = setting(0.2, "probability ratios are clipped to 1 +- this", above=0)
    value_coef: float = setting(0.5, "weight of the critic's loss", low=0)
    entropy_coef: float = setting(0.01, "weight of the entropy bonus", low=0)

    normalize_observations: bool = setting(True, "by their running mean and variance")
    normalize_values: bool = setting(True, "the critic predicts standardised returns")
    normalize_advantages: bool = setting(True, "standardise them in each minibatch")

    POLICY_FIELDS = (
        *TorsoConfig.POLICY_FIELDS,
        *("hidden_sizes", "activation", "squash_actions"),
        *("normalize_observations", "normalize_values"),
    )

    _BATCH: ClassVar[str] = "num_envs x num_steps"
    """`batch_size`, as a message names it."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.batch_size * self.num_epochs > MAX_KEYS:
            raise UsageError(f"{self._BATCH} x num_epochs must be at most {MAX_KEYS}")
        if self.num_steps % self.window:
            raise UsageError(
                f"sequence_length ({self.window}) must divide num_steps ({self.num_steps})"
            )
        windows = self.batch_size // self.window
        if windows % self.num_minibatches:
            batch = f"{windows} steps ({self._BATCH})"
            if self.has_memory:
                batch = f"{windows} sequences ({self._BATCH} / sequence_length)"
            raise UsageError(
                f"num_minibatches ({self.num_minibatches}) must divide the batch of {batch}"
            )
        if self.normalize_advantages and self.batch_size == self.num_minibatches:
            raise UsageError(
                "num_minibatches leaves one step in each, which normalize_advantages would zero"
            )

    def unused(self, env: Env, own_network: bool) -> dict[str, str]:
        continuous = isinstance(env.action_space, spaces.Box)
        names = "initial_std initial_mean squash_actions learn_std action_levels"
        return (
            unless(self.conv_channels, "conv_padding", "there are no conv_channels")
            | super().unused(env, own_network)
            | unless(continuous, names, "the actions are discrete")
        )

    @property
    def has_memory(self) -> bool:
        return True

    @property
    def batch_size(self) -> int:
        """Actions in an iteration."""
        return self.num_envs * self.num_steps

    @property
    def steps_per_iteration(self) -> int:
        """Environment steps. An action that an episode's end cuts short counts in full."""
        return self.batch_size * self.action_repeat

    @property
    def window(self) -> int:
        """Consecutive steps that stay together when the batch is shuffled."""
        return (self.sequence_length or self.num_steps) if self.has_memory else 1
