"""Users' networks, of Linen or of NNX, as Linen modules."""

from typing import Any

import flax.linen as nn
import jax
from flax import traverse_util

from jaxrl_envs import UsageError


def as_linen(module: Any) -> nn.Module:
    """A network as a Linen module, which is what the agents hold.

    An NNX module starts from the weights that it has, on every seed, and is never changed. For
    weights of each seed's own, pass `nnx.bridge.to_linen(MyClass, ...)`.

    Args:
        module: of Linen, which is returned as it is, or of NNX. Only its `nnx.Param`s learn.

    Example:
        >>> from flax import nnx
        >>> layer = jaxrl.networks.as_linen(nnx.Linear(3, 2, rngs=nnx.Rngs(0)))
        >>> variables = layer.init(jax.random.key(0), jnp.ones((5, 3)))
        >>> variables["params"]["kernel"].shape, layer.apply(variables, jnp.ones((5, 3))).shape
        ((3, 2), (5, 2))
    """
    if isinstance(module, nn.Module):
        return module
    from flax import nnx  # Slow to import.

    if not isinstance(module, nnx.Module):
        found = f"the class {module.__name__}" if isinstance(module, type) else None
        raise UsageError(
            "network must be a flax.linen.Module or a flax.nnx.Module, "
            f"not {found or f'a {type(module).__name__}'}"
        )
    for _, part in nnx.iter_graph(module):
        if False in (getattr(part, x, None) for x in ("deterministic", "use_running_average")):
            raise UsageError(
                f"the network may hold only params, but its {type(part).__name__} changes at "
                "each call; remove that, or freeze it with network.eval()"
            )
    return _FromNNX(nnx.clone(module))


class _FromNNX(nn.Module):
    module: Any

    @nn.compact
    def __call__(self, *inputs: Any) -> Any:
        from flax import nnx

        graph, first, constants = nnx.split(self.module, nnx.Param, ...)
        params = {
            path: self.param("/".join(map(str, path)), lambda _, x=x: x)
            for path, x in traverse_util.flatten_dict(nnx.to_pure_dict(first)).items()
        }
        # Copies, which belong to the current trace and so may be changed inside it.
        state, constants = jax.tree.map(lambda x: x, (first, constants))
        nnx.replace_by_pure_dict(state, traverse_util.unflatten_dict(params))
        return nnx.merge(graph, state, constants)(*inputs)
