"""A run's compiled functions, spread over its seeds and devices."""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import Array, Bool, Float, Int, PyTree

from jaxrl import memory
from jaxrl.agent import State, num_iterations
from jaxrl.evaluation import Episodes, play_episodes
from jaxrl.metrics import Tally, per_episode
from jaxrl.policy import Policy
from jaxrl.runs.config import RunConfig, make_agent
from jaxrl.runs.loading import open_expert
from jaxrl_envs import Env, UsageError, make_env

MAX_BAD_SPELL = 5
"""A run stops after this many bad iterations in a row. In a bad one, at least 1% of the steps
blow up, and they outnumber the episodes that end well."""

_COPIES = 3
"""Of a replay, at most, while Orbax writes it or `lax.map` passes it from seed to seed."""

_DEVICES, _SEEDS = "devices", "seeds"


class Report(NamedTuple):
    """What the host reads after each chunk of iterations."""

    tally: Tally
    bad_spell: Float[Array, ""]
    """Bad iterations in a row, up to now."""
    finite: Bool[Array, ""]
    """Whether every loss has been."""

    def pack(self, xp: ModuleType) -> Float[Array, "... M"]:
        """As one array of `xp`, which crosses to or from a device much faster than many."""
        return xp.stack(jax.tree.leaves(self), axis=-1, dtype=np.float32)

    def unpack(self, packed: Float[Array, "... M"]) -> "Report":
        """`packed` in the structure of this report."""
        columns = [packed[..., i] for i in range(packed.shape[-1])]
        report = jax.tree.unflatten(jax.tree.structure(self), columns)
        return report._replace(finite=report.finite > 0)


def side_by_side(env: Env) -> bool:
    """Whether seeds share kernels through `vmap`. On a CPU, turns keep each `cond` a branch."""
    return not env.on_host and jax.default_backend() != "cpu"


def over_seeds(function: Callable[[PyTree], PyTree], seeds: int, env: Env) -> Callable[..., Any]:
    """Maps `function` over a leading axis of seeds. With one seed there is no such axis."""
    if seeds == 1:
        return function
    if side_by_side(env):
        return jax.vmap(function, axis_name=_SEEDS)
    return functools.partial(jax.lax.map, function)


class Program:
    """Building one traces training, so it finds what is wrong with a config; it compiles nothing.

    All arrays lead with an axis of seeds, if there are several.
    """

    def __init__(self, config: RunConfig) -> None:
        self.config = config
        self.env = make_env(config.env, **config.env_args)
        self._mesh = _mesh(config, self.env)
        axis_name = _DEVICES if config.devices > 1 else None
        self.agent = make_agent(config, self.env, axis_name, open_expert(config))
        self.horizon = num_iterations(config.total_steps, self.agent.steps_per_iteration)
        self.last_step = self.horizon * self.agent.steps_per_iteration
        self._axes = (config.seeds,) if config.seeds > 1 else ()
        self.seeds = np.arange(config.seeds, dtype=np.uint32).reshape(self._axes) + config.seed

        whole, split = PartitionSpec(), PartitionSpec(*(None for _ in self._axes), _DEVICES)
        self._layout = State(whole, split, split, whole, whole, whole)  # pyright: ignore
        self._init = self._spread(self._init_one, whole, self._layout)
        self.template: State = self._init.eval_shape(self.seeds, np.int32(0))
        _check_memory(config, self.env, memory.size_of(self.template.replay))
        step = self._spread(lambda state, _: self.agent.step(state)[1], self._layout, whole)
        self.metric_names = sorted(step.eval_shape(self.template, None))
        carry = (self._layout, whole)
        self._advance = self._spread(self._advance_one, carry, carry, donate=True)
        self._advance.eval_shape((self.template, self.blank_report().pack(np)), np.int32(0))
        self._evaluate: Any = jax.jit(over_seeds(self._evaluate_one, config.seeds, self.env))

    def init(self) -> State:
        return self._init(self.seeds, np.int32(0))

    def new_actors(self, iteration: int) -> PyTree:
        """Environments at the start of other episodes than the run began with."""
        return jax.jit(lambda *arguments: self._init(*arguments).actors)(
            self.seeds, np.int32(iteration)
        )

    def place(self, state: State) -> State:
        """Puts a state on the devices, with this run's horizon."""
        horizon = np.full(self._axes, self.horizon, np.int32)
        state = state._replace(clock=state.clock._replace(horizon=horizon))
        if self.config.devices == 1:
            return jax.device_put(state, self._mesh.devices.item())

        def put(spec: PartitionSpec, x: Array) -> Array:
            # XLA returns empty arrays replicated, whatever it was asked for.
            return jax.device_put(x, NamedSharding(self._mesh, spec if x.size else PartitionSpec()))

        return jax.tree.map(put, jax.tree.broadcast(self._layout, state), state)

    def blank_report(self) -> Report:
        zeros: Any = np.zeros(self._axes, np.float32)
        return Report(Tally.empty(self.metric_names, self._axes), zeros, zeros == 0)

    def compile(self, state: State) -> None:
        """Compiles `advance` and `evaluate` now, so that their first calls take no longer."""
        self._advance = self._advance.lower(
            (state, self.blank_report().pack(np)), np.int32(0)
        ).compile()
        if self.config.eval_episodes:
            self._evaluate = self._evaluate.lower(self._to_evaluate(state)).compile()

    def advance(self, state: State, report: Report, iterations: int) -> tuple[State, Report]:
        """Runs `iterations`, or fewer if the report shows a failure. Consumes `state`."""
        state, packed = self._advance((state, report.pack(np)), np.int32(iterations))
        return state, report.unpack(np.array(packed))  # pyright: ignore[reportArgumentType]

    def evaluate(self, state: State) -> Episodes:
        """Fresh episodes for each seed, drawn from its number and the iteration alone."""
        return jax.device_get(self._evaluate(self._to_evaluate(state)))

    def _spread(self, function: Any, takes: Any, gives: Any, donate: bool = False) -> Any:
        """Jits `function(x, shared)`, with `x` and the result laid out over seeds and devices."""

        def spread(x: PyTree, shared: PyTree) -> PyTree:
            return over_seeds(lambda x: function(x, shared), self.config.seeds, self.env)(x)

        if self.config.devices > 1:
            specs = {"in_specs": (takes, PartitionSpec()), "out_specs": gives}
            spread = jax.shard_map(spread, mesh=self._mesh, check_vma=False, **specs)
        return jax.jit(spread, donate_argnums=(0,) if donate else ())

    def _init_one(self, seed: Array, iteration: Int[Array, ""]) -> State:
        key = jax.random.key(seed)
        if self.env.on_host:  # Only these start episodes again when they resume.
            key = jnp.where(iteration > 0, jax.random.fold_in(key, iteration), key)
        return self.agent.init(key, self.config.total_steps)

    def _advance_one(self, carry: tuple[State, Array], count: Array) -> tuple[State, Array]:
        def common(x: PyTree) -> PyTree:
            """Under `vmap`, one value for all seeds, so that loops and conds on it stay such."""
            return jax.lax.pmax(x, _SEEDS) if self._axes and side_by_side(self.env) else x

        state, report = carry[0], self.blank_report().unpack(carry[1])
        state = state._replace(clock=common(state.clock))
        if state.replay is not None:
            state = state._replace(replay=state.replay._replace(steps=common(state.replay.steps)))
        end = state.clock.iteration + count

        def goes_on(carry: tuple[State, Report]) -> Array:
            state, report = carry
            failed = ~report.finite | (report.bad_spell >= MAX_BAD_SPELL)
            return (state.clock.iteration < end) & (common(failed.astype(jnp.int32)) == 0)

        def iterate(carry: tuple[State, Report]) -> tuple[State, Report]:
            state, report = carry
            state, metrics = self.agent.step(state)
            checked = jnp.stack([x for name, x in metrics.items() if not per_episode(name)])
            diverged, steps = metrics["diverged"], self.agent.steps_per_iteration
            bad = (diverged > metrics["episodes"]) & (diverged >= steps / 100)
            spell = jnp.where(bad, report.bad_spell + 1, 0)
            return state, Report(report.tally.add(metrics), spell, jnp.isfinite(checked).all())

        state, report = jax.lax.while_loop(goes_on, iterate, (state, report))
        return state, report.pack(jnp)

    def _to_evaluate(self, state: State) -> tuple[Policy, Any, Array]:
        arguments = self.agent.policy(state), self.seeds, state.clock.iteration
        return jax.device_put(arguments, self._mesh.devices.flat[0])

    def _evaluate_one(self, arguments: tuple[Policy, Array, Array]) -> Episodes:
        policy, seed, iteration = arguments
        key = jax.random.fold_in(jax.random.key(seed), iteration)
        return play_episodes(
            policy, self.env, key, self.config.eval_episodes, self.config.eval_max_steps
        )


def _check_memory(config: RunConfig, env: Env, replay_bytes: int) -> None:
    """The agent checks one replay. A run may have several, and copies of them."""
    if config.seeds > 1:
        needed = replay_bytes * (1 if side_by_side(env) else _COPIES)
        what = f"the replay of {config.seeds} seeds"
        memory.check_fits(what, needed, memory.on_devices(config.devices))
    if config.save_replay:
        advice = "lower replay_size, or leave it out of checkpoints with --no-save-replay"
        memory.check_fits("saving the replay", _COPIES * replay_bytes, memory.on_host(), advice)


def _mesh(config: RunConfig, env: Env) -> Mesh:
    if config.devices > 1 and env.on_host:
        raise UsageError(f"{config.env} runs on the host, so it cannot use --devices")
    available = jax.local_devices()
    if config.devices > len(available):
        backend = jax.default_backend()
        hint = f"; JAX_NUM_CPU_DEVICES={config.devices} splits the CPU" if backend == "cpu" else ""
        raise UsageError(
            f"devices is {config.devices}, but JAX finds {len(available)} on {backend}{hint}"
        )
    return Mesh(np.array(available[: config.devices]), (_DEVICES,))
