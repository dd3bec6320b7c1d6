"""Two emulators, envpool's and ale-py's, set up to play an Atari game by the same rules."""

import functools
import importlib
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from ale_py import ALEInterface, LoggerMode, roms
from ale_py.vector_env import AtariVectorEnv

from jaxrl_envs.host import HostStep
from jaxrl_envs.support import machine
from jaxrl_envs.support.errors import UsageError, choose

_ENVPOOL_ROWS = 210
"""envpool keeps this many rows of any screen. A few games draw up to 250."""


class Rom(NamedTuple):
    id: str
    actions: int
    """The size of the minimal action set."""
    rows: int
    columns: int


@functools.cache
def inspect_rom(rom_id: str) -> Rom:
    ALEInterface.setLoggerMode(LoggerMode.Error)  # No banner.
    emulator = ALEInterface()
    emulator.loadROM(str(roms.get_rom_path(rom_id)))
    return Rom(rom_id, len(emulator.getMinimalActionSet()), *emulator.getScreenDims())


class Game(NamedTuple):
    """A game and the rules that it is played by."""

    name: str
    rom: Rom
    size: int
    sticky: float
    noops: int
    max_episode_steps: int
    full_action_space: bool

    @property
    def most_idle_frames(self) -> int:
        """A game opens with 1 to this many no-ops: envpool crashes if asked for none."""
        return max(self.noops, 1)


class Envpool:
    """envpool's simulators, with the frame's channel last."""

    def __init__(self, game: Game, seeds: list[int]) -> None:
        config = _shared_config(game, len(seeds)) | {
            "noop_max": game.most_idle_frames,
            "max_episode_steps": game.max_episode_steps,
            "reward_clip": False,
        }
        task = "".join(map(str.capitalize, game.rom.id.split("_")))  # TicTacToe3d, not 3D.
        self.pool = _envpool_adapter().EnvpoolEnv(f"{task}-v5", config).open(seeds)

    def reset(self, indices: np.ndarray) -> np.ndarray:
        return _channel_last(self.pool.reset(indices))

    def step(self, actions: np.ndarray) -> HostStep:
        frames, reward, terminated, truncated = self.pool.step(actions)
        return _channel_last(frames), reward, terminated, truncated

    def close(self) -> None:
        self.pool.close()


class Ale:
    """ale-py's C++ vector environment. Its time limit counts no-ops, so steps are counted here."""

    def __init__(self, game: Game, seeds: list[int], **overrides: Any) -> None:
        config = _shared_config(game, len(seeds)) | {
            "noop_max": game.most_idle_frames + 1,  # Exclusive, unlike envpool's.
            "max_num_frames_per_episode": 2**31 - 1,
            "reward_clipping": False,
        }
        self.pool = AtariVectorEnv(game.rom.id, len(seeds), **config | overrides)
        self.pool.reset(seed=np.array(seeds))
        self.steps, self.limit = np.zeros(len(seeds), int), game.max_episode_steps

    def reset(self, indices: np.ndarray) -> np.ndarray:
        self.steps[indices] = 0
        waiting = np.isin(np.arange(len(self.steps)), indices)
        while True:  # A start with no idle frame is drawn again, as envpool has none.
            frames, info = self.pool.reset(options={"reset_mask": waiting})
            waiting &= info["episode_frame_number"] == 0
            if not waiting.any():
                return _channel_last(frames[indices])

    def step(self, actions: np.ndarray) -> HostStep:
        frames, reward, terminated, truncated, _ = self.pool.step(actions)
        self.steps += 1
        return _channel_last(frames), reward, terminated, truncated | (self.steps >= self.limit)

    def close(self) -> None:
        del self.pool  # Only its destructor stops the threads.


class DrawnAle(Ale):
    """One game with its screen. ale-py shows only observations, so a twin plays along in colour."""

    def __init__(self, game: Game, seed: int) -> None:
        super().__init__(game, [seed])
        size = {"img_height": game.rom.rows, "img_width": game.rom.columns}
        self.twin = Ale(game, [seed], grayscale=False, maxpool=False, **size)

    def reset(self, indices: np.ndarray) -> np.ndarray:
        self.screens = self.twin.reset(indices)
        return super().reset(indices)

    def step(self, actions: np.ndarray) -> HostStep:
        self.screens, *_ = self.twin.step(actions)
        return super().step(actions)

    def render(self) -> np.ndarray:
        return self.screens[0]

    def close(self) -> None:
        self.twin.close()
        super().close()


BACKENDS = {"envpool": Envpool, "ale": Ale}


def select(backend: str | None, game: Game) -> str:
    """The back end that `backend` names; for None, envpool if it is there and suits `game`."""
    if backend is None:
        try:
            return select("envpool", game)
        except (UsageError, ImportError):
            return "ale"
    backend = choose(str(backend), BACKENDS, "Atari backend")
    if backend == "envpool":
        if game.rom.rows != _ENVPOOL_ROWS:
            raise UsageError(f"envpool cuts off the bottom of {game.name}; use backend=ale")
        _envpool_adapter()
    return backend


def _envpool_adapter() -> ModuleType:
    return importlib.import_module("jaxrl_envs.adapters.envpool")


def _shared_config(game: Game, count: int) -> dict[str, Any]:
    """The settings that both libraries spell alike. Both skip 4 frames and pool 2 by default."""
    # Left to themselves, they count the machine's cores, whatever `taskset` allows.
    cores = machine.cores()
    return {
        "num_threads": min(count, cores),
        "img_height": game.size,
        "img_width": game.size,
        "stack_num": 1,
        "repeat_action_probability": game.sticky,
        "full_action_space": game.full_action_space,
        "episodic_life": False,
        "use_fire_reset": False,
    }


def _channel_last(stacks: np.ndarray) -> np.ndarray:
    """Stacks of one frame, `[N, 1, H, W]` or `[N, 1, H, W, 3]`, as `[N, H, W, C]`. No copy."""
    return stacks.reshape(len(stacks), *stacks.shape[2:4], -1)
