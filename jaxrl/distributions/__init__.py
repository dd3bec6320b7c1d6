"""Distributions over actions, and the step from a network's outputs to an environment's actions.

All are distrax distributions, and pytrees whose leaves lead with the batch axes, so they pass
through `scan`, `vmap` and `jax.tree.map`. For one discrete action, `distrax.Categorical` serves.

Traps:

- `ActionModel.distribution` is over *samples*: flat vectors of indices, or of floats in a box
  from -1 to 1. `to_action` turns a sample into an action, and `over_actions` a whole distribution.
- A Gaussian's action is clipped on its way to the environment. Keep the sample for `log_prob`.
- tanh saturates in float32, so a squashed action at a bound has forgotten where it came from.
  Take its log-probability from `sample_and_log_prob` or `from_noise`.
"""

from jaxrl.distributions.actions import ActionModel, action_model
from jaxrl.distributions.categorical import Categoricals
from jaxrl.distributions.gaussian import Gaussian, SquashedGaussian
from jaxrl.distributions.histogram import Histogram

__all__ = [
    "ActionModel",
    "Categoricals",
    "Gaussian",
    "Histogram",
    "SquashedGaussian",
    "action_model",
]
