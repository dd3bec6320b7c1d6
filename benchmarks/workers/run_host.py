"""Gymnasium's and envpool's own vector environments, on all cores, under random actions."""

import sys
from importlib.metadata import version

import work
from work import CORES


def gymnasium(name):
    import gymnasium

    # A process for each core repays its messages only where a step is slow.
    parallel = CORES > 1 and "CarRacing" in name
    envs = gymnasium.make_vec(name, *((CORES, "async") if parallel else (16, "sync")))
    return stepper(envs, envs.single_action_space, envs.num_envs)


def envpool(name):
    import envpool

    size = (8 if "CarRacing" in name else 256) * CORES
    envs = envpool.make_gymnasium(name, num_envs=size, num_threads=CORES)
    return stepper(envs, envs.action_space, size)


def stepper(envs, space, size):
    envs.reset()
    actions = work.random_actions(space, 16, size)

    def run():
        for action in actions:
            envs.step(action)
        return len(actions) * size

    return run


if __name__ == "__main__":
    work.serve(version(sys.argv[1]), gymnasium=gymnasium, envpool=envpool)
