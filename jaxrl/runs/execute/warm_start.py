"""Starting a run from another run's weights."""

import jax
import numpy as np

from jaxrl.core.config import Config
from jaxrl.core.policy import Policy
from jaxrl.runs.execute.program import Program
from jaxrl.runs.store import arrays
from jaxrl.runs.store import config as configs
from jaxrl.runs.store.loading import find_checkpoint, locate
from jaxrl_envs import UsageError


def initial_policy(program: Program) -> Policy | None:
    """The policy of the run or checkpoint that `init_from` names, for each seed.

    It reads that run's weights and settings, and runs none of the code that they name.
    """
    config = program.config
    if config.init_from is None:
        return None
    folder, which = locate(config.init_from)
    source = folder.read_outline()
    weights = find_checkpoint(folder, which, ["policy"]).parts["policy"]
    try:
        folder.check_spaces(program.env)
        if source.agent != config.agent:
            raise UsageError(f"its agent is {source.agent} and this run's is {config.agent}")
        if source.seeds not in (1, config.seeds):
            raise UsageError(f"it has {source.seeds} seeds and this run has {config.seeds}")
        if source.seeds < config.seeds:
            weights = jax.tree.map(lambda x: np.stack([x] * config.seeds), weights)
        source = configs.merge(folder.read_settings())  # Its agent is this run's own.
        for name in config.POLICY_FIELDS if isinstance(config, Config) else ():
            if (theirs := getattr(source, name)) != (ours := getattr(config, name)):
                raise UsageError(f"its {name} is {theirs} and this run's is {ours}")
        return arrays.unflatten(jax.eval_shape(program.agent.policy, program.template), weights)
    except UsageError as error:
        raise UsageError(f"cannot start from {config.init_from}: {error}") from None
