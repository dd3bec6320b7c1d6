"""The settings of DQN and IQN."""

import dataclasses
from typing import Literal, Self

from jaxrl.agents.q_learning.risk import Risk
from jaxrl.core.agent import State
from jaxrl.core.config import unless
from jaxrl.core.keys import MAX_KEYS
from jaxrl.core.preprocessing import TorsoConfig
from jaxrl.replay.ring import Replay
from jaxrl_envs import Env, UsageError, optional, spaces
from jaxrl_envs.support.settings import setting


@dataclasses.dataclass(frozen=True, kw_only=True)
class QLearningConfig(TorsoConfig):
    """What agents that learn from replay have in common."""

    num_envs: int = setting(16, "parallel environments", low=1)
    num_steps: int = setting(1, "steps of each environment in an iteration", low=1)
    num_updates: int = setting(4, "gradient steps in an iteration", low=1, high=2**16)
    batch_size: int = setting(64, "transitions in a gradient step", low=1, high=2**20)

    hidden_sizes: tuple[int, ...] = setting(
        (64, 64), "dense layers of the default torso, after any convolutions", low=1
    )
    activation: Literal["relu", "tanh", "elu", "silu", "gelu"] = setting(
        "relu", "activation of the default torso"
    )
    head_size: int = setting(0, "width of the head's hidden layer; 0 is none", low=0)
    dueling: bool = setting(False, "learn a state value and advantages over it")
    noisy: bool = setting(False, "explore by learned noise in the head, not by epsilon")
    initial_noise: float = setting(0.1, "of noisy weights, times the root of the fan-in", above=0)
    normalize_observations: bool = setting(True, "by their running mean and variance")

    replay_size: int = setting(100_000, "transitions kept", low=1, high=10**18)
    warmup_steps: int = setting(1_000, "steps in the replay before learning starts", low=0)
    n_step: int = setting(1, "rewards in a target, before it bootstraps", low=1, high=1024)
    prioritized: bool = setting(False, "draw transitions by the size of their errors")
    priority_alpha: float = setting(0.6, "exponent of the priorities", low=0, high=1)
    priority_beta: float = setting(
        0.4, "exponent of the importance weights; it rises to 1 over the run", low=0, high=1
    )

    epsilon_start: float = setting(1.0, "chance of a random action at first", low=0, high=1)
    epsilon_end: float = setting(0.02, "chance of a random action in the end", low=0, high=1)
    epsilon_steps: int = setting(20_000, "steps between the two", low=1, high=10**18)
    softmax_temperature: float | None = setting(
        None, "training draws from the softmax of values over this, not the best", above=0
    )
    hold_steps: int = setting(1, "for which one draw picks the exploring actions", low=1)
    eval_epsilon: float = setting(0.0, "chance of a random action in evaluation", low=0, high=1)

    gamma: float = setting(0.99, "discount", low=0, high=1)
    clip_rewards: bool = setting(False, "learn from rewards clipped to +-1; scores stay whole")
    double: bool = setting(True, "the online network picks the next action, not the target one")
    huber_threshold: float = setting(1.0, "error at which the loss turns linear", above=0)
    target_rate: float = setting(
        0.01, "share of its gap that the target network closes in an update", above=0, high=1
    )
    target_period: int | None = setting(
        None, "updates between copies to the target network, in place of target_rate", low=1
    )
    learning_rate: float = setting(1e-3, "Adam's step size", low=0)
    anneal_learning_rate: bool = setting(True, "decay the step size linearly to 0 over the run")
    adam_epsilon: float = setting(1e-5, "added to Adam's denominator", above=0)
    max_grad_norm: float = setting(10.0, "gradients are scaled down to this norm", above=0)

    POLICY_FIELDS = (
        *TorsoConfig.POLICY_FIELDS,
        *("hidden_sizes", "activation", "head_size", "dueling", "noisy", "normalize_observations"),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.steps_per_iteration > MAX_KEYS:
            raise UsageError(f"num_envs x num_steps must be at most {MAX_KEYS}")
        if self.replay_size < (least := self._least_replay):
            raise UsageError(
                f"replay_size must be at least num_envs x (n_step + 1) = {least}, "
                f"not {self.replay_size}"
            )

    @property
    def steps_per_iteration(self) -> int:
        return self.num_envs * self.num_steps

    @property
    def _least_replay(self) -> int:
        return self.num_envs * (self.n_step + 1)

    def for_acting(self) -> Self:
        return dataclasses.replace(self, replay_size=self._least_replay)

    def unused(self, env: Env, own_network: bool) -> dict[str, str]:
        has_teacher = spaces.TEACHER_ACTION in getattr(env.observation_space, "spaces", ())
        teacher = "teacher_rate teacher_coef teacher_temperature"
        return (
            super().unused(env, own_network)
            | unless(self.prioritized, "priority_alpha priority_beta", "prioritized is off")
            | unless(self.noisy, "initial_noise", "noisy is off")
            | unless(not self.noisy, "epsilon_start epsilon_end epsilon_steps", "noisy is on")
            | unless(not self.target_period, "target_rate", "target_period is set")
            | unless(has_teacher, teacher, "the observation holds no teacher_action")
        )

    def warnings(self, state: State, steps_left: int) -> list[str]:
        stored = int(state.replay.steps.min()) if isinstance(state.replay, Replay) else 0
        if stored * self.num_envs + steps_left >= self.warmup_steps:
            return []
        return [
            f"the run ends within its {self.warmup_steps} warmup_steps, so it will learn nothing"
        ]

    def stacked_frames(self, env: Env) -> int:
        """Frames in an observation: as many as `env` stacks itself, unless `frame_stack` is set."""
        return self.frame_stack if self.frame_stack > 1 else optional.stacked_frames(env) or 1


@dataclasses.dataclass(frozen=True, kw_only=True)
class DQNConfig(QLearningConfig):
    """Settings of `dqn`. Sizes are totals over devices. Floats may be traced, to sweep them.

    Example:
        >>> jaxrl.DQNConfig(dueling=True, n_step=3, replay_size="1e6").replay_size
        1000000
    """

    teacher_rate: float = setting(
        0.0, "chance of taking a teacher's action, where the observation has one", low=0, high=1
    )
    teacher_coef: float = setting(0.0, "weight of the loss for not preferring that action", low=0)
    teacher_temperature: float = setting(1.0, "of the softmax of values in that loss", above=0)


@dataclasses.dataclass(frozen=True, kw_only=True)
class IQNConfig(QLearningConfig):
    """Settings of `iqn`. Sizes are totals over devices. Floats may be traced, to sweep them.

    Example:
        >>> jaxrl.IQNConfig(risk="cvar:0.25", hidden_sizes=[128, 128]).hidden_sizes
        (128, 128)
    """

    head_size: int = setting(64, "width of the head's hidden layer; 0 is none", low=0)
    double: bool = setting(False, "the online network picks the next action, not the target one")
    num_cosines: int = setting(64, "that embed a quantile level", low=1, high=1024)
    num_quantiles: int = setting(8, "N: quantiles that an update fits", low=1, high=4096)
    num_target_quantiles: int = setting(8, "N': quantiles that it fits them to", low=1, high=4096)
    num_action_quantiles: int = setting(32, "K: quantiles that value an action", low=1, high=4096)
    share_quantiles: bool = setting(True, "a batch shares one draw of levels, which is faster")
    risk: str = setting("neutral", "in training: neutral, cvar:X, wang:X or cpw:X")
    munchausen: bool = setting(False, "soft targets with a bonus for the likely action")
    munchausen_temperature: float = setting(0.03, "of the softmax policy in them", above=0)
    munchausen_scale: float = setting(0.9, "of the bonus", low=0, high=1)

    POLICY_FIELDS = (*QLearningConfig.POLICY_FIELDS, "num_cosines")

    def __post_init__(self) -> None:
        super().__post_init__()
        Risk.parse(self.risk)
        if self.munchausen and self.double:
            raise UsageError("munchausen picks no next action, so double must be off with it")

    def unused(self, env: Env, own_network: bool) -> dict[str, str]:
        names = "munchausen_temperature munchausen_scale"
        return super().unused(env, own_network) | unless(
            self.munchausen, names, "munchausen is off"
        )
