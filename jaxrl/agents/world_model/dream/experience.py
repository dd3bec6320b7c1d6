"""The replay of real steps, and the ways in which sequences are drawn from it."""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxrl.agents.world_model.dream.config import DreamConfig
from jaxrl.agents.world_model.imagination import Moment
from jaxrl.agents.world_model.model import Memory, Reading, Weights, WorldModel
from jaxrl.core.collecting import Collector, Trajectory
from jaxrl.core.keys import Keys
from jaxrl.primitives import memory, parallel
from jaxrl.replay import BufferState, Sequences
from jaxrl_envs import spaces

_LONGEST = 1000
"""Steps after which an episode counts as the next one, so that an endless one is not held out."""


class Row(NamedTuple):
    """A real step. Unless it is `done`, the next row has the observation that it led to."""

    observation: Array
    start: Bool[Array, "..."]
    action: Array
    reward: Float[Array, "..."]
    terminated: Bool[Array, "..."]
    done: Bool[Array, "..."]
    trains: Bool[Array, "..."]
    held_out: Bool[Array, "..."]
    """A step that blew up is neither this nor the last."""


class Episodes(NamedTuple):
    """For each environment: the episodes that it has finished, and the steps of this one."""

    finished: Int[Array, " N"]
    steps: Int[Array, " N"]


@dataclasses.dataclass(frozen=True)
class Experience:
    config: DreamConfig
    model: WorldModel
    collector: Collector
    as_bytes: bool

    def empty(self) -> tuple[BufferState, Episodes]:
        size = self.collector.size
        observation = self._stored(spaces.zeros(self.model.space, 1)[0])
        action = self.model.actions.to_action(self._blank_sample())
        no = jnp.array(False)
        row = Row(observation, no, action, jnp.float32(0), no, no, no, no)
        needed = self.config.replay_size * memory.size_of(jax.eval_shape(lambda: row))
        devices = parallel.size(self.collector.axis_name)
        memory.check_fits("the replay", needed, memory.on_devices(devices))
        return self._buffer(1).init(row, size), Episodes(*jnp.zeros((2, size), jnp.int32))

    def rows(self, episodes: Episodes, trajectory: Trajectory) -> tuple[Episodes, Row]:
        config, timestep = self.config, trajectory.timestep

        def count(episodes: Episodes, done: Array) -> tuple[Episodes, Array]:
            over = done | (episodes.steps + 1 >= _LONGEST)
            after = Episodes(episodes.finished + over, jnp.where(over, 0, episodes.steps + 1))
            return after, episodes.finished

        episodes, counts = jax.lax.scan(count, episodes, timestep.done)
        # The second episode is the first to be held out, and the environments take turns.
        turns = counts + self.collector.numbers(1)
        held = turns % max(config.hold_out_every, 1) == 1
        real = ~timestep.diverged
        step = self._stored(trajectory.observation), trajectory.start, trajectory.action
        ends = timestep.terminated, timestep.done
        return episodes, Row(*step, timestep.reward, *ends, real & ~held, real & held)

    def add(self, replay: BufferState, rows: Row) -> BufferState:
        return self._buffer(1).add(replay, rows)

    def is_warm(self, replay: BufferState) -> Bool[Array, ""]:
        config = self.config
        least = -(-config.warmup_steps // (config.num_envs * config.action_repeat))
        least = min(max(least, config.context_length), self._buffer(1).size)
        # A device may have played nothing but a held-out episode.
        lacking = jnp.int32(replay.data.trains.sum(1).max() < config.context_length)
        return (replay.filled[0] >= least) & (
            parallel.total(lacking, self.collector.axis_name) == 0
        )

    def for_model(self, replay: BufferState, keys: Keys) -> tuple[Row, Array]:
        """[L, updates x B] to learn from, with terminations drawn often, and importance weights."""
        config, rows = self.config, replay.data
        priorities = _mixture(rows.trains, rows.terminated, config.terminal_share)
        count = config.model_updates * self._share("model_batch_size")
        return self._draw(replay, keys, "replay", count, config.sequence_length, priorities)

    def for_testing(self, replay: BufferState, keys: Keys) -> tuple[Row, Array]:
        count, length = self._share("model_batch_size"), self.config.sequence_length
        return self._draw(replay, keys, "held out", count, length, replay.data.held_out)

    def newest(
        self, replay: BufferState, keys: Keys, length: int, allowed: Array
    ) -> tuple[Row, Array]:
        """Sequences whose last `dream_length` steps are new, from the `allowed` environments."""
        oldest = max(self.config.num_steps - self.config.dream_length, 0)
        fresh = (self._buffer(1).ages(replay) <= oldest) & allowed[:, None]
        return self._draw(replay, keys, "newest", self._share("model_batch_size"), length, fresh)

    def histories(self, replay: BufferState, keys: Keys) -> Row:
        """[context, B], for dreams to go on from."""
        config = self.config
        recent = self._buffer(1).ages(replay) < config.recent_steps / config.num_envs
        priorities, count = _mixture(replay.data.trains, recent, 0.5), self._share("num_dreams")
        return self._draw(replay, keys, "histories", count, config.context_length, priorities)[0]

    def single_steps(
        self, replay: BufferState, keys: Keys, count: int, starts: bool = False
    ) -> Row:
        """[1, count] from anywhere, or the `starts` of episodes while the replay has any."""
        rows = replay.data
        priorities = _mixture(rows.trains, rows.start, 1.0 if starts else 0.0)
        return self._draw(replay, keys, "starts" if starts else "states", count, 1, priorities)[0]

    def _draw(
        self,
        replay: BufferState,
        keys: Keys,
        stream: str,
        count: int,
        length: int,
        priorities: Array,
    ) -> tuple[Row, Array]:
        key = keys.key(stream, parallel.index(self.collector.axis_name))
        return self._buffer(length).sample_by(replay, key, count, priorities)

    def _buffer(self, length: int) -> Sequences:
        return Sequences(-(-self.config.replay_size // self.config.num_envs), length)

    def _share(self, name: str) -> int:
        return parallel.share(getattr(self.config, name), name, self.collector.axis_name)

    def _stored(self, observation: Array) -> Array:
        return observation.astype(jnp.uint8) if self.as_bytes else observation

    def _blank_sample(self) -> Array:
        actions = self.model.actions
        zeros = jnp.zeros(actions.num_outputs)
        return actions.distribution((zeros, zeros) if actions.gaussian else zeros).mode()


def read(model: WorldModel, weights: Weights, rows: Row) -> tuple[Memory, Reading]:
    """What the model makes of sequences [L, B], knowing nothing of what came before them."""
    memory, taken = model.initial_memory(rows.start.shape[1]), model.actions.encode(rows.action)
    return model.read(weights, memory, rows.observation, rows.start, taken[:-1])


def last_moment(model: WorldModel, weights: Weights, rows: Row) -> Moment:
    """At the last observation of each sequence, before its action."""
    memory, reading = read(model, weights, rows)
    return Moment(memory, *jax.tree.map(lambda x: x[-1], (reading, rows.observation)))


def _mixture(rows: Bool[Array, "N R"], favoured: Bool[Array, "N R"], share: Array | float) -> Array:
    """Priorities under which `share` of the draws go to the `favoured` among the `rows`."""
    favoured &= rows
    share = jnp.where(favoured.any(), share, 0)
    usual, special = (x / jnp.maximum(x.sum(), 1) for x in (rows, favoured))
    return (1 - share) * usual + share * special
