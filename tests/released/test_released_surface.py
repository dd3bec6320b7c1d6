"""The release's exports, arguments, flags and examples keep working."""

import json
import pkgutil
from pathlib import Path

import jax
import pytest

import jaxrl
from released.record import arguments, command, flags_in, pages

HERE, ROOT = Path(__file__).parent, Path(__file__).parents[2]
SURFACE = json.loads((HERE / "surface.json").read_text())
MANUAL = "".join(page.read_text() for page in pages(ROOT))
OFFERED_BY = dict.fromkeys(("quantiles", "with_risk"), jaxrl.iqn)
OFFERED_BY |= dict.fromkeys(("imagine", "with_planning"), jaxrl.world_model)


def resolve(path):
    """What one agent's policy alone can do is looked up on that agent's."""
    owner, _, method = path.partition(".")
    if owner != "jaxrl:Policy" or method not in OFFERED_BY:
        return pkgutil.resolve_name(path)
    agent = OFFERED_BY[method](jaxrl.make_env("CartPole-v1"))
    policy = jax.eval_shape(lambda: agent.policy(agent.init(jax.random.key(0), 1)))
    return getattr(type(policy), method)


def split(names):
    positional, _, keywords = names.partition("*")
    return positional.split(), keywords.split()


@pytest.mark.parametrize("path", SURFACE["exports"])
def test_an_export_takes_its_released_arguments(path):
    """A config's fields are its arguments. New ones may follow."""
    positional, keywords = split(arguments(resolve(path)))
    old_positional, old_keywords = split(SURFACE["exports"][path])
    assert positional[: len(old_positional)] == old_positional
    assert {*old_keywords} <= {*positional, *keywords}


@pytest.mark.parametrize("line", SURFACE["flags"])
def test_a_command_has_its_released_flags(line):
    assert {*SURFACE["flags"][line].split()} <= {*flags_in(command(f"{line} --help"))}


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(HERE.glob("manual/*.txt")), ids=lambda path: path.stem)
def test_a_released_example_runs_unchanged(path, cli):
    if f"```python\n{(code := path.read_text())}```" in MANUAL:
        pytest.skip("the manual still has it, so test_docs.py runs it")
    if "policy.onnx" in code:
        pytest.importorskip("jax2onnx")
        cli("export pretrained/world-model --out policy.onnx")
    exec(code, names := {"__name__": __name__})
    if "scores" in names:
        assert (names["scores"] > 50).all()  # A random policy has 22.
