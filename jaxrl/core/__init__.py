"""What every agent is made of, ours and yours.

An agent is a factory that returns pure functions over one `State`. `make_agent` keeps the clock
and the keys, a `Collector` plays, and a `Behavior` turns weights into a `Policy`. Such an agent
then works with `train`, `evaluate`, `run` and every command.

Traps:

- Take every key from `Keys`, so that a resumed run repeats it.
- A policy is made from the `learner` alone. Every leaf of `actors` and `replay` leads with the
  environments.
- A step that is `truncated` bootstraps from its `final_observation`. Its `observation` is already
  the next episode's.
- Float settings may be tracers in a sweep, so no Python branch may depend on one.
- With an `axis_name`, divide sizes by `parallel.share` and average gradients by `parallel.mean`.
"""

from jaxrl.core.agent import Agent, Clock, State
from jaxrl.core.assembly import make_agent
from jaxrl.core.behavior import Behavior
from jaxrl.core.collecting import Actors, Collector, Trajectory
from jaxrl.core.config import Config
from jaxrl.core.evaluation import evaluate
from jaxrl.core.hooks import Bonus
from jaxrl.core.keys import Keys
from jaxrl.core.metrics import episode_metrics
from jaxrl.core.normalization import Moments, standardize
from jaxrl.core.observations import action_mask, encode, initial_moments, update_moments
from jaxrl.core.on_policy.extra_loss import ExtraLoss, Minibatch, Prepared
from jaxrl.core.on_policy.model import ActorCriticModel
from jaxrl.core.on_policy.rollout import Rollout, collect_rollout
from jaxrl.core.policy import Policy
from jaxrl.core.preprocessing import PreprocessingConfig
from jaxrl.core.training import train
from jaxrl.primitives import parallel
from jaxrl.primitives.shuffle import permutations
from jaxrl_envs.support.settings import setting

__all__ = [
    "ActorCriticModel",
    "Actors",
    "Agent",
    "Behavior",
    "Bonus",
    "Clock",
    "Collector",
    "Config",
    "ExtraLoss",
    "Keys",
    "Minibatch",
    "Moments",
    "Policy",
    "Prepared",
    "PreprocessingConfig",
    "Rollout",
    "State",
    "Trajectory",
    "action_mask",
    "collect_rollout",
    "encode",
    "episode_metrics",
    "evaluate",
    "initial_moments",
    "make_agent",
    "parallel",
    "permutations",
    "setting",
    "standardize",
    "train",
    "update_moments",
]
