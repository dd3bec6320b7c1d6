"""Atari 2600 games with the standard preprocessing: their ids, arguments and spaces."""

import numbers
from typing import Any

import numpy as np
from ale_py import roms

from jaxrl_envs import spaces
from jaxrl_envs.adapters import atari_backends as backends
from jaxrl_envs.adapters import gymnasium
from jaxrl_envs.adapters.atari_backends import Game
from jaxrl_envs.host import HostEnv, Simulators
from jaxrl_envs.support.errors import UsageError, choose, positive_integer, unknown

_TWO_PLAYER_ROMS = ("combat", "joust", "maze_craze", "warlords")
_ROMS = {
    rom.title().replace("_", ""): rom
    for rom in sorted(roms.get_all_rom_ids())
    if rom not in _TWO_PLAYER_ROMS
}

_V5 = {"sticky": 0.25, "noops": 0}
_V4 = {"sticky": 0.0, "noops": 30}
_V0 = {"sticky": 0.25, "noops": 30}
_PROTOCOLS = {
    "ALE/{}-v5": _V5,
    "{}-v5": _V5,
    "{}-v4": _V4,
    "{}NoFrameskip-v4": _V4,
    "{}Deterministic-v4": _V4,
    "{}-v0": _V0,
    "{}NoFrameskip-v0": _V0,
    "{}Deterministic-v0": _V0,
    "ALE/{}-ram-v5": _V5,
    "{}-ram-v4": _V4,
    "{}-ram-v0": _V0,
}
"""The forms that a game's id takes, and the defaults that each stands for."""

_DEFAULTS = {"size": 84, "max_episode_steps": 27_000, "full_action_space": False, "backend": None}


class AtariEnv(HostEnv):
    """Whole games with unclipped rewards, seen one grey frame at a time."""

    frames_per_second = 15

    def __init__(self, game: Game, backend: str) -> None:
        self.name, self.game, self.backend = f"atari/{game.name}", game, backend
        self.observation_space = spaces.Box(0, 255, (game.size, game.size, 1), np.uint8)
        self.action_space = spaces.Discrete(18 if game.full_action_space else game.rom.actions)

    def open(self, seeds: list[int]) -> Simulators:
        return backends.BACKENDS[self.backend](self.game, seeds)

    def open_drawn(self, seed: int) -> backends.DrawnAle:
        return backends.DrawnAle(self.game, seed)


def names() -> list[str]:
    return list(_ROMS)


def versioned_ids() -> dict[str, tuple[str, dict[str, Any]]]:
    """The game and the protocol of each id like `PongNoFrameskip-v4`."""
    return {form.format(name): (name, p) for name in _ROMS for form, p in _PROTOCOLS.items()}


def make(name: str, arguments: dict[str, Any]) -> HostEnv:
    ids = {game: (game, _V5) for game in _ROMS} | versioned_ids()
    spelled = choose(name, ids, "Atari game")
    name, protocol = ids[spelled]
    if "-ram-" in spelled:
        return _with_ram(name, protocol["sticky"], arguments)
    defaults = _DEFAULTS | protocol
    for key in arguments:
        if key not in defaults:
            raise unknown(key, defaults, f"{name} argument")
    return _checked(name, **defaults | arguments)


def _with_ram(name: str, sticky: float, arguments: dict[str, Any]) -> HostEnv:
    """ale-py's own environment, showing the console's 128 bytes of memory."""
    backends.inspect_rom(_ROMS[name])  # Silences the emulator.
    defaults = {"obs_type": "ram", "repeat_action_probability": sticky}
    return gymnasium.make(f"ALE/{name}-v5", defaults | arguments)


def _checked(
    name: str,
    size: Any,
    sticky: Any,
    noops: Any,
    max_episode_steps: Any,
    full_action_space: Any,
    backend: Any,
) -> AtariEnv:
    if not isinstance(sticky, numbers.Real) or not 0 <= float(sticky) < 1:
        raise UsageError(f"sticky must be a probability below 1, such as 0.25, not {sticky!r}")
    if noops not in range(1001):
        raise UsageError(f"noops must be a whole number from 0 to 1000, not {noops!r}")
    if not isinstance(full_action_space, bool):
        raise UsageError(f"full_action_space must be true or false, not {full_action_space!r}")
    game = Game(
        name=name,
        rom=backends.inspect_rom(_ROMS[name]),
        size=positive_integer(size, "size", most=160),
        sticky=float(sticky),
        noops=int(noops),
        max_episode_steps=positive_integer(max_episode_steps, "max_episode_steps"),
        full_action_space=full_action_space,
    )
    return AtariEnv(game, backends.select(backend, game))
