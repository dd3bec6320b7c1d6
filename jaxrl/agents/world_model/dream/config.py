"""The settings of `dream`."""

import dataclasses
from typing import Literal, Self

from jaxrl.agents.world_model.config import GENE_FIELDS, ModelConfig
from jaxrl.core.agent import State
from jaxrl.core.config import unless
from jaxrl.replay import BufferState
from jaxrl_envs import Env, UsageError
from jaxrl_envs.support.settings import setting


@dataclasses.dataclass(frozen=True, kw_only=True)
class DreamConfig(ModelConfig):
    """Settings of `dream`. Sizes are totals over devices. Floats may be traced.

    Example:
        >>> config = jaxrl.DreamConfig(num_steps=8, num_dreams=64, dream_length=10)
        >>> config.steps_per_iteration, config.batch_size  # Real steps, and dreamt ones.
        (32, 640)
    """

    num_envs: int = setting(4, "parallel environments", low=1)
    num_steps: int = setting(32, "real actions in each environment in an iteration", low=1)
    replay_size: int = setting(100_000, "real actions kept", low=1, high=2**24)
    warmup_steps: int = setting(2_000, "real steps before the actor learns", low=0)
    hold_out_every: int = setting(
        20, "one episode in so many only tests the model; 0 is none", low=0
    )

    dynamics_size: int = setting(128, "width of the two layers that predict a step", low=1)
    model_updates: int = setting(
        16, "the model's gradient steps in an iteration", low=1, high=2**16
    )
    model_batch_size: int = setting(32, "sequences in each", low=1, high=2**16)
    sequence_length: int = setting(16, "real steps in each sequence", low=2, high=4096)
    model_learning_rate: float = setting(2e-3, "Adam's step size for the model", low=0)
    terminal_share: float = setting(0.25, "of the sequences that end an episode", low=0, high=0.9)
    terminal_coef: float = setting(
        10.0, "weight of the loss on terminations and their rewards", low=0
    )

    num_dreams: int = setting(256, "in an iteration, each from a real history", low=1, high=2**20)
    dream_length: int = setting(16, "steps of each", low=1, high=4096)
    recent_steps: int = setting(5_000, "half of dreams start in so many last actions", low=1)
    temperature: float = setting(1.0, "scales the noise of dreamt states", low=0)
    use_history: bool = setting(False, "the actor and critic see the transformer's output too")
    num_epochs: int = setting(2, "passes over each iteration's dreams", low=1)
    num_minibatches: int = setting(8, "gradient steps in each pass", low=1)
    learning_rate: float = setting(3e-3, "Adam's step size for the actor and the critic", low=0)

    genes: Literal["none", "random", "bred"] = setting(
        "none", "that steer half of the environments: drawn anew each generation, or bred in dreams"
    )
    num_genes: int = setting(32, "genes on each island", low=3, high=4096)
    num_selected: int = setting(8, "the fittest genes of an island, which survive and breed", low=2)
    mutation_rate: float = setting(0.5, "the chance that any other gene mutates", low=0, high=1)
    mutation_std: float = setting(0.2, "of the noise on each number of a mutant", low=0)
    gene_strength: float = setting(4.0, "shift of the logits, or of the means in stds", low=0)
    gene_steps: int = setting(32, "for which a gene steers, and then rests as long", low=1)
    evolve_every: int = setting(2, "iterations in a generation", low=1)
    fitness_starts: int = setting(4, "dreams that each gene is judged by", low=1, high=4096)
    fitness_length: int = setting(64, "steps of each", low=1, high=4096)
    novelty_coef: float = setting(4.0, "weight of novelty's rank in fitness; return's is 1", low=0)
    novelty_bonus: float = setting(0.0, "dreamt reward for distance from all real states", low=0)

    _BATCH = "num_dreams x dream_length"
    POLICY_FIELDS = (*ModelConfig.POLICY_FIELDS, "use_history")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.replay_size < (least := self._least_replay):
            raise UsageError(
                f"replay_size must be at least {least}, for the longest sequence of each "
                f"environment, not {self.replay_size}"
            )
        if self.hold_out_every == 1:
            raise UsageError("hold_out_every must be 0 or at least 2, or nothing is left to learn")
        if self.genes != "none" and self.num_envs < 2:
            raise UsageError("genes steer half of the environments, so num_envs must be at least 2")

    @property
    def has_memory(self) -> bool:
        """The actor and the critic learn on single steps, with the history as it was dreamt."""
        return False

    @property
    def batch_size(self) -> int:
        """Dreamt steps in an iteration."""
        return self.num_dreams * self.dream_length

    @property
    def steps_per_iteration(self) -> int:
        return self.num_envs * self.num_steps * self.action_repeat

    @property
    def _least_replay(self) -> int:
        return self.num_envs * max(self.sequence_length, self.context_length + self.dream_length)

    def for_acting(self) -> Self:
        return dataclasses.replace(self, replay_size=self._least_replay)

    def unused(self, env: Env, own_network: bool) -> dict[str, str]:
        breeding = "fitness_starts fitness_length novelty_coef mutation_rate mutation_std"
        genes = f"{GENE_FIELDS} {breeding} gene_strength gene_steps evolve_every"
        return (
            super().unused(env, own_network)
            | unless(self.genes == "bred", breeding, "the genes are not bred")
            | unless(self.genes != "none", genes, "there are no genes")
        )

    def warnings(self, state: State, steps_left: int) -> list[str]:
        stored = int(state.replay.filled.min()) if isinstance(state.replay, BufferState) else 0
        needed = min(self.warmup_steps, self.replay_size * self.action_repeat)
        if stored * self.num_envs * self.action_repeat + steps_left >= needed:
            return []
        return [f"the run ends within its {self.warmup_steps} warmup_steps: only the model learns"]
