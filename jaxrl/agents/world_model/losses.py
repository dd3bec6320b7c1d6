"""What the model is asked to predict, and how it is scored."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float

from jaxrl.agents.world_model.model import Forecast
from jaxrl.core.metrics import Metrics
from jaxrl.core.normalization import Moments
from jaxrl_envs.protocol import TimeStep

LOSSES = ("state_loss", "reward_loss", "done_loss")
_TERMS = (*LOSSES, "state_error")
_MOST_DRIFT = 2.0


class Outcome(NamedTuple):
    change: Float[Array, "... D+1"]
    """Of the observation, then the reward."""
    terminated: Bool[Array, "..."]
    real: Bool[Array, "..."]
    """False where the simulation blew up."""

    @classmethod
    def of(cls, observation: Array, timestep: TimeStep) -> "Outcome":
        """To the true final observation, so that an episode's last step counts like any other."""
        change = timestep.final_observation.astype(jnp.float32) - observation
        change = change.reshape(*timestep.reward.shape, -1)
        change = jnp.concatenate([change, timestep.reward[..., None]], axis=-1)
        real = ~timestep.diverged
        return cls(jnp.where(real[..., None], change, 0), timestep.terminated, real)

    def normalized(self, moments: Moments) -> "Outcome":
        return self._replace(change=moments.normalize(self.change))

    def near(self, real: "Outcome") -> "Outcome":
        """Bounds how much of its drift a dream is to undo in one step. Both are normalised."""
        bounds = real.change - _MOST_DRIFT, real.change + _MOST_DRIFT
        return self._replace(change=self.change.clip(*bounds))


def forecast_terms(
    forecast: Forecast, outcome: Outcome, flips: tuple[Array, Array, Array] | None = None
) -> Metrics:
    """The `LOSSES` and the squared error of each step, for an `outcome` that is normalised.

    `flips` has the entries that are binary [D], those that flipped [..., D], and the size of a
    flip once it is normalised [D].
    """

    def happened(x: Array) -> Array:
        reward = jnp.where(outcome.terminated, x[..., -1], x[..., -2])
        return jnp.concatenate([x[..., :-2], reward[..., None]], axis=-1)

    mean, log_std = happened(forecast.change.loc), happened(forecast.change.log_std)
    errors = jnp.square(mean - outcome.change)
    # Beta-NLL (Seitzer et al. 2022, arXiv:2203.09168): a plain one neglects what is hard.
    nll = (errors * jnp.exp(-2 * log_std) / 2 + log_std) * jax.lax.stop_gradient(jnp.exp(log_std))
    done = optax.sigmoid_binary_cross_entropy(forecast.end_logit, outcome.terminated)
    state, errors = nll[..., :-1], errors[..., :-1]
    if flips is not None:
        (binary, flipped, size), logits = flips, forecast.flip_logits
        state = jnp.where(binary, optax.sigmoid_binary_cross_entropy(logits, flipped), state)
        errors = jnp.where(binary, jnp.square(size * (jax.nn.sigmoid(logits) - flipped)), errors)
    terms = state.mean(-1), nll[..., -1], done, errors.mean(-1)
    return {name: jnp.where(outcome.real, x, 0) for name, x in zip(_TERMS, terms, strict=True)}


def uncertainty(forecast: Forecast) -> Float[Array, "..."]:
    """The entropy of the next observation, for each of its entries."""
    state = jax.tree.map(lambda x: x[..., :-2], forecast.change)
    return state.entropy() / state.loc.shape[-1]
