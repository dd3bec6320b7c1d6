"""Steps/s of `lander` and of Gymnasium's LunarLander-v3, in turns, under random actions."""

import argparse

import gymnasium

import stepping


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=8)
    turns = parser.parse_args().turns
    real = gymnasium.make_vec("LunarLander-v3", stepping.CORES, stepping.VECTOR_MODE)
    stepping.race(
        {
            "lander": stepping.on_device("lander", real.single_action_space, 256, 2000),
            "Gymnasium": stepping.on_host(real, real.action_space, 5000),
        },
        turns,
    )


if __name__ == "__main__":
    main()
