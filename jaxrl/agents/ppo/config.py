"""PPO's settings."""

import dataclasses

from jaxrl.core.on_policy.config import OnPolicyConfig
from jaxrl_envs import UsageError
from jaxrl_envs.support.settings import setting


@dataclasses.dataclass(frozen=True, kw_only=True)
class PPOConfig(OnPolicyConfig):
    """Settings of `ppo`. Sizes are totals over devices. Floats may be traced, to sweep them.

    Example:
        >>> jaxrl.PPOConfig(num_envs=8, num_steps=32, lstm_size=64).steps_per_iteration
        256
    """

    lstm_size: int = setting(0, "width of an LSTM after the torso; 0 is feed-forward", low=0)
    lstm_layers: int = setting(1, "LSTMs, one after another", low=1, high=16)
    head_size: int = setting(0, "width of a ReLU layer in each head; 0 is none", low=0)
    shared_network: bool = setting(False, "one torso and LSTM for both the actor and the critic")
    learn_std: bool = setting(True, "or else Box actions keep their initial_std")
    initial_mean: tuple[float, ...] = setting(
        (), "of each Box action, in half-widths from the box's centre and before any tanh"
    )

    mirror_coef: float = setting(0.0, "weight of the actor's asymmetry in the mirror", low=0)
    mirror_augmentation: bool = setting(False, "learn from the mirror image of each step too")
    imitation_coef: float = setting(0.3, "weight of the distance from an expert's actions", low=0)

    POLICY_FIELDS = (
        *OnPolicyConfig.POLICY_FIELDS,
        *("lstm_size", "lstm_layers", "head_size", "shared_network"),
    )
    OFF_AT_ZERO = ("mirror_coef",)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.sequence_length and not self.lstm_size:
            raise UsageError("sequence_length needs an LSTM; set lstm_size, or set it to none")
        if self.lstm_layers > 1 and not self.lstm_size:
            raise UsageError("lstm_layers needs an LSTM; set lstm_size")

    @property
    def has_memory(self) -> bool:
        return self.lstm_size > 0

    def uses_mirror(self, available: bool) -> bool:
        """A traced weight may be 0, so it asks for a mirror only where one is `available`."""
        weighted = self.mirror_coef > 0 if isinstance(self.mirror_coef, float) else available
        return self.mirror_augmentation or weighted
