"""The model's learning, from sequences of real steps."""

import dataclasses

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, PyTree

from jaxrl.agents.world_model import losses
from jaxrl.agents.world_model.dream.config import DreamConfig
from jaxrl.agents.world_model.dream.experience import Row, read
from jaxrl.agents.world_model.model import Weights, WorldModel
from jaxrl.agents.world_model.network import ACTOR_CRITIC
from jaxrl.core import observations
from jaxrl.core.agent import Clock
from jaxrl.core.collecting import Trajectory
from jaxrl.core.metrics import Metrics
from jaxrl.core.optimizer import Optimizer
from jaxrl.primitives import parallel
from jaxrl_envs.episodes import select

_OPTIMIZER = Optimizer(max_grad_norm=1.0, epsilon=1e-8)

_LAST_RATE = 0.1
"""The share of its step size that annealing leaves: the last steps bring new data too."""

_LARGEST = 1e3
"""Of a normalised target. A held-out step may change what no other step has."""


@dataclasses.dataclass(frozen=True)
class DynamicsTrainer:
    config: DreamConfig
    model: WorldModel
    axis_name: str | None

    def init(self, weights: Weights) -> optax.OptState:
        return _OPTIMIZER.init(_own(weights.params))

    def observe(self, weights: Weights, trajectory: Trajectory, trains: Array) -> Weights:
        """Updates the normalisers and the range. The mean stands in for steps that do not train."""
        model, axis_name, seen = self.model, self.axis_name, weights.seen
        change, ended, _ = losses.Outcome.of(trajectory.observation, trajectory.timestep)
        assert weights.terminal_scale is not None
        scale = abs(change[..., -1]).max(where=trains & ended, initial=0)
        scale = jnp.maximum(weights.terminal_scale, parallel.largest(scale, axis_name))
        change = jnp.where((trains & ~ended)[..., None], change, weights.change_moments.mean)
        changes = model.update_changes(weights.change_moments, change, axis_name)
        if (moments := weights.observation_moments) is not None:
            shown = jnp.broadcast_to(moments.mean, trajectory.observation.shape)
            shown = jax.vmap(select)(trains, trajectory.observation.astype(shown.dtype), shown)
            moments = observations.update_moments(model.space, moments, shown, axis_name)
        seen = seen and seen.update(model.flat(trajectory.observation), trains, axis_name)
        return weights._replace(
            observation_moments=moments, change_moments=changes, seen=seen, terminal_scale=scale
        )

    def learn(
        self, weights: Weights, opt_state: optax.OptState, drawn: tuple[Row, Array], clock: Clock
    ) -> tuple[Weights, optax.OptState, Metrics]:
        """`model_updates` gradient steps, which share the sequences that were `drawn`."""
        config, (rows, importance) = self.config, drawn
        rate = config.model_learning_rate
        if config.anneal_learning_rate:
            rate *= _LAST_RATE + (1 - _LAST_RATE) * clock.remaining()

        def loss(params: PyTree, rows: Row, importance: Array) -> tuple[Array, Metrics]:
            terms = self.terms(weights._replace(params=weights.params | params), rows)
            counts = rows.trains * importance
            emphasis = jnp.where(rows.terminated, config.terminal_coef, 1)
            total = terms["state_loss"] + emphasis * terms["reward_loss"]
            total += config.terminal_coef * terms["done_loss"]
            return (counts * total).mean(), self._means(terms, rows, counts)

        def update(carry: PyTree, batch: PyTree) -> tuple[PyTree, Metrics]:
            grads, metrics = jax.grad(loss, has_aux=True)(carry[0], *batch)
            grads = parallel.mean(grads, self.axis_name)
            return _OPTIMIZER.step(carry[0], grads, carry[1], rate), metrics

        def batches(x: Array) -> Array:
            return x.reshape(len(x), config.model_updates, -1, *x.shape[2:]).swapaxes(0, 1)

        inputs = jax.tree.map(batches, (rows, importance[None]))
        start = _own(weights.params), opt_state
        (params, opt_state), metrics = jax.lax.scan(update, start, inputs)
        weights = weights._replace(params=weights.params | params)
        return weights, opt_state, jax.tree.map(jnp.mean, metrics)

    def test(self, weights: Weights, drawn: tuple[Row, Array]) -> Metrics:
        rows, importance = drawn
        means = self._means(self.terms(weights, rows), rows, rows.held_out * importance)
        return {f"held_out_{name}": x for name, x in means.items()}

    def terms(self, weights: Weights, rows: Row) -> Metrics:
        """Those of `forecast_terms`, [L, B]. The state's are 0 where the next one is not known."""
        model, moments, known = self.model, weights.change_moments, _next_is_known(rows)
        taken = model.actions.encode(rows.action)
        forecast = model.predict(weights, read(model, weights, rows)[1], taken, False)
        state = model.flat(rows.observation)
        change = jnp.where(known[..., None], jnp.roll(state, -1, axis=0) - state, moments.mean[:-1])
        target = moments.normalize(jnp.concatenate([change, rows.reward[..., None]], axis=-1))
        assert weights.terminal_scale is not None
        final = rows.reward / jnp.where(weights.terminal_scale > 0, weights.terminal_scale, 1)
        target = target.at[..., -1].set(jnp.where(rows.terminated, final, target[..., -1]))
        real = rows.trains | rows.held_out
        outcome = losses.Outcome(target.clip(-_LARGEST, _LARGEST), rows.terminated, real)
        size = jnp.where(moments.variance > 0, jax.lax.rsqrt(moments.variance + 1e-12), 0)[:-1]
        flips = weights.seen and (weights.seen.binary, abs(change) > 0.5, size)
        terms = losses.forecast_terms(forecast, outcome, flips)
        return terms | {name: known * terms[name] for name in ("state_loss", "state_error")}

    def _means(self, terms: Metrics, rows: Row, counts: Float[Array, "L B"]) -> Metrics:
        def mean(name: str) -> Array:
            own = counts * _next_is_known(rows) if name.startswith("state") else counts
            total, count = parallel.total(((own * terms[name]).sum(), own.sum()), self.axis_name)
            return total / jnp.maximum(count, 1e-9)

        return {name: mean(name) for name in terms}


def _next_is_known(rows: Row) -> Array:
    return (~rows.done).at[-1].set(False)


def _own(params: PyTree) -> PyTree:
    return {name: x for name, x in params.items() if name not in ACTOR_CRITIC}
