"""The kit's parts, the most valuable first. Each takes a `Node` and yields rows of the table."""

from functools import partial

from offline.results import Row
from offline.testing import tests
from offline.timing import population, throughput
from offline.training import Goal, train
from suite import cases

_MINATAR = {"Breakout": 40.7, "Asterix": 67.8, "Freeway": 66.4, "SpaceInvaders": 163.7}
"""The default size's scores, from docs/results.md."""

_WALKING = 340
"""95% of the return of `pretrained/jvrc_walk`."""

_SMALL_RACE = cases.race("pqn", 32)


def cartpole(node):
    yield from train(node, "ppo", Goal(score=500), evaluate_in="gymnasium/CartPole-v1")
    yield population(node, 2048, 500_000, within=50) if node.large else population(node, 8, 2**14)


def humanoid(node):
    goal = Goal(score=_WALKING, within=120, steps_per_second=500_000)
    return train(node, "jvrc_walk", goal, small_steps=16_384)


def minatar(node, games):
    for game in games if node.large else games[:1]:
        goal = Goal(score=_MINATAR[game], within=60)
        yield from train(node, "iqn-minatar", goal, f"{game}-MinAtar", small_steps=16_384)


def car(node):
    return train(node, "car-racing", Goal(steps_per_second=500_000), small_steps=24_576)


def large(node):
    return throughput(node, cases.large() if node.large else [cases.large_preset("ppo")])


def races(node):
    if not node.peers:
        return [Row("the peers", "not packed: see `pack --peers`")]
    return throughput(node, list(cases.large_races()) if node.large else [_SMALL_RACE])


def environments(node):
    widest = cases.widest_environments()
    return throughput(node, widest if node.large else widest[:1])


def quick(node):
    return throughput(node, cases.quick())


def _tests(*names):
    return partial(tests, paths=[f"tests/{name}" for name in names])


PARTS = {
    "cartpole": cartpole,
    "humanoid": humanoid,
    "minatar": partial(minatar, games=list(_MINATAR)[:1]),
    "car": car,
    "test-agents": _tests("test_agents.py"),
    "test-backends": _tests("test_backends.py", "test_presets.py"),
    "large": large,
    "races": races,
    "test-physics": _tests(
        "envs/humanoid/test_physics.py",
        "envs/humanoid/test_solver.py",
        "envs/car_racing/test_rules.py",
    ),
    "test-numerics": _tests("networks", "parts", "core"),
    "test-runs": _tests("runs/test_lifecycle.py"),
    "more-minatar": partial(minatar, games=list(_MINATAR)[1:]),
    "environments": environments,
    "quick": quick,
}
