"""Refusing a run that cannot fit, from its traces alone."""

from jaxrl.core.agent import State
from jaxrl.primitives import memory
from jaxrl.runs.store.config import RunConfig, settings_of
from jaxrl_envs import UsageError

MAX_LAYERS = 64

REPLAY_COPIES = 3
"""Of a replay, at most, while Orbax writes it or a loop passes it from seed to seed."""

_LEARNER_COPIES = 3
"""With its gradients, and while it is saved."""


def check_settings(config: RunConfig) -> None:
    """What would take too long even to trace."""
    settings = settings_of(config)
    for name in ("hidden_sizes", "conv_channels"):
        if isinstance(layers := settings.get(name), tuple | list) and len(layers) > MAX_LAYERS:
            raise UsageError(f"{name} has {len(layers)} layers; the limit is {MAX_LAYERS}")


def check_state(config: RunConfig, state: State, side_by_side: bool) -> None:
    """The agent checks one replay. A run may have several, and copies of them."""
    replay, room = memory.size_of(state.replay), memory.on_devices(config.devices)
    needed = _LEARNER_COPIES * memory.size_of(state.learner)
    memory.check_fits("training the network", needed, memory.on_devices(1), "use smaller layers")
    needed = 2 * memory.size_of(state.actors)
    memory.check_fits("stepping the environments", needed, room, "lower num_envs or seeds")
    if config.seeds > 1:
        needed = replay * (1 if side_by_side else REPLAY_COPIES)
        memory.check_fits(f"the replay of {config.seeds} seeds", needed, room)
    if config.save_replay:
        advice = "make it smaller, or leave it out of checkpoints with --no-save-replay"
        memory.check_fits("saving the replay", REPLAY_COPIES * replay, memory.on_host(), advice)


def check_iteration(largest: int, devices: int) -> None:
    """No array that an iteration makes may be larger than all the memory."""
    advice = "lower num_envs, num_steps, the batch or the layers' sizes"
    memory.check_fits("one array of an iteration", largest, memory.on_devices(devices), advice)
