"""Steps/s of `car-racing`, Gymnasium's CarRacing-v3 and envpool's, each making RGB frames."""

import argparse

import envpool
import gymnasium
import numpy as np
from gymnasium.vector.utils import batch_space

import stepping
from stepping import CORES

PEDALS = gymnasium.spaces.Box(np.float32([-1, 0, 0]), np.float32([1, 1, 0.2]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=8)
    count = parser.parse_args().turns
    real = gymnasium.make_vec("CarRacing-v3", CORES, stepping.VECTOR_MODE)
    pool = envpool.make_gymnasium("CarRacing-v3", num_envs=8 * CORES, num_threads=CORES)
    turns = {
        "car-racing": stepping.on_device("car-racing", PEDALS, 32, 1000, continuous=True),
        "Gymnasium": stepping.on_host(real, batch_space(PEDALS, CORES), 250),
        "envpool": stepping.on_host(pool, batch_space(PEDALS, 8 * CORES), 250),
    }
    stepping.race(turns, count)


if __name__ == "__main__":
    main()
