"""Starting a run from another run's weights."""

import jax
import numpy as np

from jaxrl.core.policy import Policy, check_fit, describe_spaces
from jaxrl.runs.execute.program import Program
from jaxrl.runs.store import arrays
from jaxrl.runs.store.loading import open_run
from jaxrl_envs import UsageError


def initial_policy(program: Program) -> Policy | None:
    """The policy of the run or checkpoint that `init_from` names, for each seed."""
    config = program.config
    if config.init_from is None:
        return None
    source = open_run(config.init_from)
    template = program.agent.policy(program.template)
    try:
        check_fit(describe_spaces(source.env), program.env)
        if source.config.agent != config.agent:
            raise UsageError(f"its agent is {source.config.agent} and this run's is {config.agent}")
        if source.config.seeds not in (1, config.seeds):
            raise UsageError(f"it has {source.config.seeds} seeds and this run has {config.seeds}")
        weights = arrays.flatten(source.policy)
        if source.config.seeds < config.seeds:
            weights = jax.tree.map(lambda x: np.stack([x] * config.seeds), weights)
        for name in source.config.POLICY_FIELDS:  # pyright: ignore[reportAttributeAccessIssue]
            if (theirs := getattr(source.config, name)) != (ours := getattr(config, name)):
                raise UsageError(f"its {name} is {theirs} and this run's is {ours}")
        return arrays.unflatten(template, weights)
    except UsageError as error:
        raise UsageError(f"cannot start from {config.init_from}: {error}") from None
