"""What `eval` and `play` share: which policy plays, and in which environment."""

import dataclasses
from typing import Any, NamedTuple

from jaxrl.agents.q_learning.policy import IQNPolicy
from jaxrl.agents.world_model.policy import CANDIDATES, HORIZON, MAX_IMAGINED, WorldModelPolicy
from jaxrl.cli.flags import TRUST
from jaxrl.core.evaluation import MAX_STEPS
from jaxrl.core.policy import Policy
from jaxrl.runs.store.loading import Run, open_run
from jaxrl.runs.store.trust import trusting
from jaxrl_envs import Env, UsageError
from jaxrl_envs.support.settings import Settings, setting


@dataclasses.dataclass(frozen=True, kw_only=True)
class TrialOptions(Settings):
    env: str | None = setting(None, "another environment with the same spaces")
    env_args: dict[str, Any] = setting({}, "keyword arguments for it, or changes to the run's")  # noqa: RUF009
    seed: int = setting(0, "of the episodes", low=0)
    checkpoint: str = setting("latest", "latest, best or a step")
    max_steps: int = setting(MAX_STEPS, "where an episode that never ends is cut", low=1)
    risk: str | None = setting(
        None, "for IQN, in place of the run's: neutral, cvar:0.25, wang:-0.75, cpw:0.71, ..."
    )
    plan: bool = setting(False, "for a world model: act on the best of several imagined futures")
    horizon: int = setting(HORIZON, "steps in each of them", low=1, high=MAX_IMAGINED)
    candidates: int = setting(CANDIDATES, "how many there are", low=1, high=MAX_IMAGINED)
    trust: bool = setting(False, TRUST)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.plan and (self.horizon, self.candidates) != (HORIZON, CANDIDATES):
            raise UsageError("--horizon and --candidates need --plan")


class Trial(NamedTuple):
    run: Run
    policy: Policy
    """With several seeds, it leads with a seed axis."""
    env: Env
    env_name: str


def with_risk(policy: Policy, risk: str | None) -> Policy:
    if risk is None:
        return policy
    if not isinstance(policy, IQNPolicy):
        raise UsageError("only an iqn policy knows the risks of its actions")
    return policy.with_risk(risk)


def open_trial(path: str, options: TrialOptions, workers: int = 0) -> Trial:
    with trusting(options.trust):
        place: Any = {"env": options.env, "env_args": options.env_args, "workers": workers}
        run = open_run(path, options.checkpoint, **place)
    policy = with_risk(run.policy, options.risk)
    if options.plan:
        if not isinstance(policy, WorldModelPolicy):
            raise UsageError("only a world model can plan")
        policy = policy.with_planning(options.horizon, options.candidates)
    return Trial(run, policy, run.env, options.env or run.config.env)
