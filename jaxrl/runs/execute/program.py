"""A run's compiled functions, spread over its seeds and devices."""

import contextlib
import copy
import functools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from types import ModuleType
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, PartitionSpec
from jaxtyping import Array, Bool, Float, Int, PyTree

from jaxrl.core.agent import Agent, State, num_iterations
from jaxrl.core.evaluation import Episodes, play_episodes
from jaxrl.core.metrics import Tally, per_episode
from jaxrl.core.policy import Policy
from jaxrl.runs import hosts
from jaxrl.runs.execute import contract, limits, serial, sharding, workers
from jaxrl.runs.execute.traces import Traces
from jaxrl.runs.execute.workload import Workload
from jaxrl.runs.store import config as configs
from jaxrl.runs.store.config import RunConfig, make_agent
from jaxrl.runs.store.loading import open_expert
from jaxrl_envs import Env, UsageError
from jaxrl_envs.host import HostEnv, has_failed
from jaxrl_envs.support import backend

MAX_BAD_SPELL = 5
"""A run stops after this many bad iterations in a row. In a bad one, at least 1% of the steps
blow up, and they outnumber the episodes that end well."""

_DEVICES, _SEEDS = "devices", "seeds"

Shared = tuple[dict[str, Any], Any]
"""The arguments that all seeds and devices share: the traced settings, and one whole number."""


class Report(NamedTuple):
    """What the host reads after each chunk of iterations."""

    tally: Tally
    bad_spell: Float[Array, ""]
    """Bad iterations in a row, up to now."""
    finite: Bool[Array, ""]
    """Whether every metric has been, but for those of episodes."""

    def pack(self, xp: ModuleType) -> Float[Array, "... M"]:
        """As one array of `xp`, which crosses to or from a device much faster than many."""
        return xp.stack(jax.tree.leaves(self), axis=-1, dtype=np.float32)

    def unpack(self, packed: Float[Array, "... M"]) -> "Report":
        """`packed` in the structure of this report."""
        columns = [packed[..., i] for i in range(packed.shape[-1])]
        report = jax.tree.unflatten(jax.tree.structure(self), columns)
        return report._replace(finite=report.finite > 0)


def side_by_side(env: Env) -> bool:
    """Whether seeds share kernels through `vmap`. A CPU loops, to keep `cond` a branch."""
    return not env.on_host and backend.on_accelerator()


def over_seeds(
    function: Callable[[PyTree], PyTree], seeds: int, env: Env, in_place: bool = False
) -> Callable[..., Any]:
    """Maps `function` over a leading axis of seeds. With one seed there is no such axis.

    `in_place` says that its result is shaped like its argument, so that a loop can overwrite that.
    """
    if seeds == 1:
        return function
    if side_by_side(env):
        return jax.vmap(function, axis_name=_SEEDS)
    if not in_place:
        return functools.partial(jax.lax.map, function)

    def update(seed: Array, whole: PyTree) -> PyTree:
        result = function(
            jax.tree.map(lambda x: jax.lax.dynamic_index_in_dim(x, seed, 0, False), whole)
        )
        return jax.tree.map(
            lambda x, y: jax.lax.dynamic_update_index_in_dim(x, y, seed, 0), whole, result
        )

    return lambda whole: jax.lax.fori_loop(0, len(jax.tree.leaves(whole)[0]), update, whole)


class Program:
    """Building one traces training, so it finds what is wrong with a config; it compiles nothing.

    All arrays lead with an axis of seeds, if there are several. The float settings named in
    `traced` are arguments of the compiled functions, so other values need no new ones.
    """

    def __init__(self, config: RunConfig, traced: tuple[str, ...] = ()) -> None:
        limits.check_settings(config)
        self.config, self.env = config, configs.make_env(config)
        self._holds_errors = isinstance(self.env, HostEnv) and self.env.runs_users_code
        self.errors: list[BaseException] = []
        """What the user's simulators have raised. The program has then stopped in good order."""
        if isinstance(self.env, HostEnv) and self._holds_errors:
            self.env.errors = self.errors
        # Simulators on the host belong to one agent, and each trace with other floats builds one.
        self.floats = _floats(config, () if self.env.on_host else traced)
        self._mesh, expert = _mesh(config, self.env), open_expert(config, self.env)
        axis_name = _DEVICES if config.devices > 1 else None
        self._make_agent = functools.partial(
            make_agent, env=self.env, axis_name=axis_name, expert=expert
        )
        self.agent = self._make_agent(config)
        contract.check_agent(self.agent)
        self.horizon = num_iterations(config.total_steps, self.agent.steps_per_iteration)
        self.last_step = self.horizon * self.agent.steps_per_iteration
        self._axes = (config.seeds,) if config.seeds > 1 else ()
        self.seeds = np.arange(config.seeds, dtype=np.uint32).reshape(self._axes) + config.seed

        whole, split = PartitionSpec(), PartitionSpec(*(None for _ in self._axes), _DEVICES)
        self._layout = State(whole, split, split, whole, whole, whole)  # pyright: ignore
        self._traces = traces = Traces(config, self.env, self.floats)
        self._init = jax.jit(
            traces.function("init", self._spread(self._init_one, whole, self._layout))
        )
        self.template: State = self._init.eval_shape(self.seeds, self._shared(0))
        self._check_template()
        step = self._spread(lambda *x: contract.checked_metrics(*x[:2]), self._layout, whole)
        self.metric_names = traces.fact(
            "metrics", lambda: sorted(step.eval_shape(self.template, self._shared(0)))
        )
        carry = (self._layout, whole)
        advance = self._spread(self.iterate, carry, carry, in_place=True)
        blank = (self.template, self.blank_report().pack(np)), self._shared(0)
        workload = traces.fact("workload", lambda: Workload.of(advance.trace(*blank).jaxpr))
        limits.check_iteration(workload.largest_array, config.devices)
        alone = config.seeds == config.devices == 1 and not self.env.on_host
        self._serial = serial.if_faster(self._mesh.devices.item(), workload) if alone else None
        self._advance = jax.jit(traces.function("advance", advance), donate_argnums=0)
        self._evaluate = jax.jit(
            traces.function("evaluate", self._for_all_seeds(self._evaluate_one))
        )
        self.compiled: dict[int | str, Any] = {}
        """`evaluate`, and `advance` for each number of runs. `with_floats_of` shares them."""

    @property
    def num_envs(self) -> int:
        """Of one seed, on all devices."""
        shapes = (x.shape[len(self._axes) :] for x in jax.tree.leaves(self.template.actors))
        return next((shape[0] for shape in shapes if shape and shape[0]), 1)

    def with_floats_of(self, config: RunConfig) -> "Program":
        """The same compiled functions, for a `config` that differs only in what is traced."""
        other = copy.copy(self)
        other.config, other.floats = config, _floats(config, tuple(self.floats))
        other.agent = self._make_agent(config)
        return other

    def agent_with(self, floats: dict[str, Any]) -> Agent:
        """The agent, with tracers for its `floats`."""
        return self._make_agent(configs.replace(self.config, **floats)) if floats else self.agent

    def init(self, policy: Policy | None = None) -> State:
        """A new state, with the weights of `policy` if there is one."""
        state = self._made_by(self._init, 0)
        if policy is None:
            return state
        with_policy = jax.vmap(self.agent.with_policy) if self._axes else self.agent.with_policy
        state = with_policy(state, policy)
        # A target network may now be the very arrays of the weights, which cannot both be donated.
        return state._replace(learner=jax.tree.map(jnp.copy, state.learner))

    def new_part(self, name: str, iteration: int = 0) -> PyTree:
        """One field of a new state. On the host, each `iteration` starts other episodes."""
        # Under one `jit`, the rest of the state is never allocated.
        part = jax.jit(lambda *arguments: getattr(self._init(*arguments), name))
        return self._made_by(part, iteration)

    def close(self) -> None:
        """Closes any simulators."""
        if isinstance(self.env, HostEnv):
            self.env.close()

    def compile(self, state: State) -> None:
        """Compiles `advance` and `evaluate`, so that no call takes longer than the others."""
        with self.compiling_evaluation(state):
            if 1 not in self.compiled:
                arguments = (state, self.blank_report().pack(np)), self._shared(0)
                if self._axes and self.config.devices == 1 and not backend.on_accelerator():
                    self.compiled[1] = workers.compile(self._advance, *arguments)
                else:
                    self.compiled[1] = self._advance.lower(*arguments).compile()

    @contextlib.contextmanager
    def compiling_evaluation(self, state: State) -> Iterator[None]:
        """Compiles `evaluate` on a thread beside the block, and then keeps the traces of both."""
        if "evaluate" in self.compiled or not self.config.eval_episodes or not hosts.is_leader():
            yield
        else:
            with ThreadPoolExecutor(1) as pool:
                compiled = pool.submit(self._evaluate.lower(*self._to_evaluate(state)).compile)
                yield
            self.compiled["evaluate"] = compiled.result()
        self._traces.save()

    def place(self, state: State) -> State:
        """Puts a state on the devices, with this run's horizon."""
        horizon = np.full(self._axes, self.horizon, np.int32)
        state = state._replace(clock=state.clock._replace(horizon=horizon))
        if self._serial:
            return jax.device_put(state, self._serial)
        return sharding.place(state, self._mesh, self._layout)

    def policy(self, state: State) -> Policy:
        """The agent's, whose own arrays would not mix with those of the serial device."""
        if self._serial:
            state = state._replace(learner=jax.device_put(state.learner, self._mesh.devices.item()))
        return self.agent.policy(state)

    def blank_report(self) -> Report:
        zeros: Any = np.zeros(self._axes, np.float32)
        return Report(Tally.empty(self.metric_names, self._axes), zeros, zeros == 0)

    def advance(self, state: State, report: Report, iterations: int) -> tuple[State, Report]:
        """Runs `iterations`, or fewer after a failure or one of `errors`. Consumes `state`."""
        # Seeds take turns, so an error leaves them at different iterations. All then go back.
        parts = ("learner", "clock") if self._holds_errors and self._axes else ()
        kept = {name: jax.tree.map(jnp.copy, getattr(state, name)) for name in parts}
        state, packed = self.compiled[1]((state, report.pack(np)), self._shared(iterations))
        after = report.unpack(np.array(packed))  # pyright: ignore[reportArgumentType]
        return (state._replace(**kept), report) if self.errors and kept else (state, after)

    def evaluate(self, state: State) -> Episodes:
        """Fresh episodes for each seed, drawn from its number and the iteration alone."""
        return jax.device_get(self.compiled["evaluate"](*self._to_evaluate(state)))

    def iterate(
        self, agent: Agent, carry: tuple[State, Array], count: Array, axes: tuple[str, ...] = ()
    ) -> tuple[State, Array]:
        """`advance` for one seed, to be traced. `axes` name any `vmap`s but that over seeds."""
        axes += (_SEEDS,) if self._axes and side_by_side(self.env) else ()

        def common(x: PyTree) -> PyTree:
            """One value along the `axes`, so that loops and conds on it stay such."""
            return functools.reduce(jax.lax.pmax, axes, x)

        state, report = carry[0], self.blank_report().unpack(carry[1])
        state = state._replace(clock=common(state.clock))
        end = state.clock.iteration + count

        def goes_on(carry: tuple[State, Report]) -> Array:
            state, report = carry
            failed = ~report.finite | (report.bad_spell >= MAX_BAD_SPELL)
            failed |= has_failed(state.actors) if self._holds_errors else False
            return (state.clock.iteration < end) & (common(failed.astype(jnp.int32)) == 0)

        def step(carry: tuple[State, Report]) -> tuple[State, Report]:
            before, report = carry
            state, metrics = agent.step(before)
            state = state._replace(clock=before.clock.tick())  # The loop ends, whatever `step` did.
            metrics = {name: jnp.asarray(x, jnp.float32) for name, x in metrics.items()}
            checked = jnp.stack([x for name, x in metrics.items() if not per_episode(name)])
            diverged, steps = metrics["diverged"], agent.steps_per_iteration
            bad = (diverged > metrics["episodes"]) & (diverged >= steps / 100)
            spell = jnp.where(bad, report.bad_spell + 1, 0)
            after = Report(report.tally.add(metrics), spell, jnp.isfinite(checked).all())
            if self._holds_errors:  # The replay leaves out the steps after one, as blow-ups.
                old, new = (
                    (before.learner, before.clock, report),
                    (state.learner, state.clock, after),
                )
                pick = functools.partial(jnp.where, has_failed(state.actors))
                learner, clock, after = jax.tree.map(pick, old, new)
                state = state._replace(learner=learner, clock=clock)
            return state, after

        state, report = jax.lax.while_loop(goes_on, step, (state, report))
        return state, report.pack(jnp)

    def _made_by(self, init: Callable[..., PyTree], iteration: int) -> PyTree:
        """On the device that will train it, which would otherwise copy a whole replay."""
        seeds = jax.device_put(self.seeds, self._serial) if self._serial else self.seeds
        result = init(seeds, self._shared(iteration))
        if self._holds_errors and jax.block_until_ready([result]) and self.errors:
            raise self.errors[0]
        return result

    def _check_template(self) -> None:
        config = self.config
        limits.check_state(config, self.template, side_by_side(self.env))
        if isinstance(self.env, HostEnv):
            self.env.check_room(self.num_envs * config.seeds + min(config.eval_episodes, 1))
        # The agents in the registry are tested for this, and may have no room on one device.
        if config.devices > 1 and ":" in config.agent:
            alone = functools.partial(self._init_one, self._make_agent(config, axis_name=None))
            init = over_seeds(lambda seed: alone(seed, jnp.int32(0)), config.seeds, self.env)
            contract.check_split(self.template, jax.eval_shape(init, self.seeds))

    def _to_evaluate(self, state: State) -> tuple[PyTree, Shared]:
        """The first device evaluates alone, with its own copy of the learner."""
        learner = jax.tree.map(lambda x: x.addressable_data(0), state.learner)
        learner = jax.device_put(learner, self._serial or self._mesh.devices.flat[0])
        return (learner, self.seeds), self._shared(np.asarray(state.clock.iteration).max())

    def _shared(self, number: int) -> Shared:
        return self.floats, np.int32(number)

    def _for_all_seeds(
        self, function: Any, in_place: bool = False
    ) -> Callable[[PyTree, Shared], PyTree]:
        """From `function(agent, x, number)` for one seed, to one of `x` for all and `Shared`."""

        def mapped(x: PyTree, shared: Shared) -> PyTree:
            agent, number, seeds = self.agent_with(shared[0]), shared[1], self.config.seeds
            return over_seeds(lambda x: function(agent, x, number), seeds, self.env, in_place)(x)

        return mapped

    def _spread(self, function: Any, takes: Any, gives: Any, in_place: bool = False) -> Any:
        """Jits `function`, with its `x` and its result laid out over seeds and devices."""
        spread = self._for_all_seeds(function, in_place)
        if self.config.devices > 1:
            spread = sharding.shard_map(spread, self._mesh, (takes, PartitionSpec()), gives)
        return jax.jit(spread, inline=True)

    def _init_one(self, agent: Agent, seed: Array, iteration: Int[Array, ""]) -> State:
        key = jax.random.key(seed)
        if self.env.on_host:  # Only these start episodes again when they resume.
            key = jnp.where(iteration > 0, jax.random.fold_in(key, iteration), key)
        state = agent.init(key, self.config.total_steps)
        contract.check_state(state, self.config.devices)
        return state

    def _evaluate_one(self, agent: Agent, x: tuple[PyTree, Array], iteration: Array) -> Episodes:
        (learner, seed), config = x, self.config
        policy = agent.policy(self.template._replace(learner=learner))
        key = jax.random.fold_in(jax.random.key(seed), iteration)
        return play_episodes(policy, self.env, key, config.eval_episodes, config.eval_max_steps)


def _floats(config: RunConfig, names: tuple[str, ...]) -> dict[str, np.float32]:
    return {name: np.float32(configs.settings_of(config)[name]) for name in names}


def _mesh(config: RunConfig, env: Env) -> Mesh:
    if config.devices > 1 and env.on_host:
        raise UsageError(f"{config.env} runs on the host, so it cannot use --devices")
    return Mesh(np.array(hosts.devices(config.devices)), (_DEVICES,))
