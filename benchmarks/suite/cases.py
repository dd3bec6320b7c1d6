"""What the throughput suite measures."""

from typing import NamedTuple


class Job(NamedTuple):
    """A function of `workers/run_LIBRARY.py`, with its arguments."""

    library: str
    work: str
    arguments: dict


class Case(NamedTuple):
    kind: str
    """`environment` under random actions, `agent` as its preset trains, `large` as it trains with
    `--size large`, or `race` on equal work."""
    name: str
    envs: int
    seeds: int
    jobs: list[Job]
    """Ours, and then its peers'."""


_CAR = {"continuous": True}
_ENVIRONMENTS = {  # The numbers of environments on a CPU, and the original with its arguments.
    "CartPole-v1": ((16, 256, 4096), "CartPole-v1", {}),
    "Breakout-MinAtar": ((256,), None, {}),
    "lander": ((16, 256, 4096), "LunarLander-v3", {}),
    "lander-continuous": ((256,), "LunarLanderContinuous-v3", {}),
    "trap": ((256,), None, {}),
    "car-racing": ((8, 32, 128), "CarRacing-v3", _CAR),
    "h1": ((16, 128, 512), None, {}),
    **dict.fromkeys(("h1_walk", "h1_step", "jvrc", "jvrc_walk", "jvrc_step"), ((128,), None, {})),
    **dict.fromkeys(
        ("joystick", "g1_joystick", "h1_joystick", "jvrc_joystick"), ((256,), None, {})
    ),
    "codegen": ((16, 128), None, {}),
    "brax/ant": ((128,), None, {}),
}
_ON_HOST = {"gymnasium/CartPole-v1": 16, "atari/Pong": 16, "mujoco/jvrc_walk": 16}

_AGENTS = {  # The preset's environments, other numbers of them, and numbers of seeds.
    "ppo": (16, (4, 64, 256), (8, 64)),
    "ppo-lstm": (16, (), ()),
    "dqn": (16, (), ()),
    "iqn": (16, (64,), (8,)),
    "iqn-minatar": (32, (), ()),
    "iqn-atari": (16, (), ()),
    "world-model": (32, (128,), (4,)),
    "dream": (4, (), ()),
    "car-racing": (32, (64,), (2,)),
    "car-racing-continuous": (32, (), ()),
    "car-racing-finetune": (64, (), ()),
    "h1": (128, (512,), (2,)),
    "jvrc_walk": (128, (), ()),
    "jvrc_step": (128, (), ()),
    "g1_joystick": (256, (), ()),
    "jvrc_joystick": (256, (), ()),
    "locomotion": (64, (), ()),
    "codegen": (16, (64,), (2,)),
}
PRESETS = tuple(_AGENTS)

_RACES = {  # Environments, steps in a call, and each peer with the divisor of its steps.
    "ppo": ((4, 64), 2**17, {"rejax": 1, "sb3": 16}),
    "ppo-lstm": ((16,), 2**14, {"memorax": 1}),
    "dqn": ((1,), 2**14, {"rejax": 16, "sb3": 16}),
    "iqn": ((1,), 2**10, {"rejax": 2}),
    "iqn-unshared": ((1,), 2**9, {"rejax": 1}),
    "pqn": ((32,), 2**17, {"rejax": 1}),
    "sac": ((1,), 2**9, {"sbx": 4}),
    "sac-wide": ((1,), 2**8, {"sbx": 2}),
    "car-script": ((16,), 2**11, {"sb3_contrib": 1}),
    "car-preset": ((16,), 2**15, {"sb3_contrib": 16}),
    "humanoid": ((128,), 2**14, {"brax": 1}),
}

_UPDATES = {"num_envs": 1024, "steps": 2**18, "num_updates": 4}
_LARGE_RACES = {  # The peer, and the large preset's sizes, as far as the peer can take them.
    "ppo": ("rejax", {"num_envs": 2048, "steps": 2**21, "num_steps": 32, "num_minibatches": 8}),
    "dqn": ("rejax", _UPDATES | {"batch_size": 1024}),
    "iqn": ("rejax", _UPDATES | {"batch_size": 512}),
    "humanoid": ("brax", {"num_envs": 4096, "steps": 2**18, "size": "large"}),
}

_ACCELERATOR = 16
"""An accelerator also gets so many times the most environments and seeds of a CPU."""


def environment(name, envs, peers=False):
    _, original, arguments = _ENVIRONMENTS.get(name, (None, None, {}))
    jobs = [Job("jaxrl", "environment", {"name": name, "num_envs": envs} | arguments)]
    if peers and original:
        jobs += [Job("host", peer, {"name": original}) for peer in ("gymnasium", "envpool")]
    return Case("environment", name, envs, 1, jobs)


def agent(name, envs=None, seeds=1):
    envs = envs or _AGENTS[name][0]
    job = Job("jaxrl", "preset", {"name": name, "num_envs": envs, "seeds": seeds})
    return Case("agent", name, envs, seeds, [job])


def large_preset(name):
    # The kit imports this file before it installs anything.
    from jaxrl.runs.store import config

    envs = config.merge(config.preset_settings(name, "large")).num_envs
    job = Job("jaxrl", "preset", {"name": name, "num_envs": envs, "seeds": 1, "size": "large"})
    return Case("large", name, envs, 1, [job])


def large():
    return [large_preset(name) for name in _AGENTS]


def widest_environments():
    """Each of ours on the device, as many as an accelerator gets."""
    found = {c.name: c for c in full(accelerator=True) if c.kind == "environment"}
    return [environment(n, c.envs) for n, c in found.items() if "/" not in n]


def in_bfloat16(name):
    (job,) = (case := agent(name)).jobs
    job.arguments["compute_dtype"] = "bfloat16"
    return case._replace(name=f"{name}-bfloat16")


def race(name, envs):
    (_, steps, peers), rollout = _RACES[name], (32 if name == "humanoid" else 128) * envs
    jobs = [
        Job(library, name, {"num_envs": envs, "steps": max(steps // part // rollout, 1) * rollout})
        for library, part in ({"jaxrl": 1} | peers).items()
    ]
    return Case("race", name, envs, 1, jobs)


def large_races():
    for name, (peer, sizes) in _LARGE_RACES.items():
        jobs = [Job(library, name, sizes) for library in ("jaxrl", peer)]
        yield Case("race", name, sizes["num_envs"], 1, jobs)
    (ours,) = (case := population(2048, 2**14)).jobs
    yield case._replace(kind="race", jobs=[ours, ours._replace(library="rejax")])


def population(seeds, steps):
    """Whole trainings under `vmap`, of 4 environments each, as in PureJaxRL's benchmark."""
    job = Job("jaxrl", "ppo", {"num_envs": 4, "steps": steps, "seeds": seeds})
    return Case("agent", "ppo under vmap", 4, seeds, [job])


def full(accelerator):
    def grown(sizes, most):
        return (*sizes, min(_ACCELERATOR * sizes[-1], most)) if accelerator and sizes else sizes

    for name, (sizes, *_) in _ENVIRONMENTS.items():
        yield from (environment(name, n, n == sizes[len(sizes) // 2]) for n in grown(sizes, 2**16))
    yield from (environment(name, envs) for name, envs in _ON_HOST.items())
    for name, (own, sizes, seeds) in _AGENTS.items():
        yield from (agent(name, envs) for envs in sorted({own, *grown(sizes, 2**13)}))
        yield from (agent(name, seeds=count) for count in grown(seeds, 512))
    yield from map(in_bfloat16, ("car-racing", "iqn-minatar"))
    yield from (population(seeds, 2**14) for seeds in (1, 8, 64))
    if accelerator:
        yield population(2048, 500_000)
        yield from large()
        yield from large_races()
    for name, (sizes, *_) in _RACES.items():
        yield from (race(name, envs) for envs in sizes)


def quick():
    """Each agent, and the environments that compile quickly. The slowest come last."""
    return [
        *(environment("CartPole-v1", envs) for envs in (16, 4096)),
        *(agent(name) for name in ("iqn", "ppo")),
        agent("ppo", 256),
        agent("ppo", seeds=64),
        *(environment(name, envs) for name, envs in (("car-racing", 32), ("lander", 256))),
        *(agent(name) for name in ("world-model", "car-racing", "codegen", "h1")),
    ]
