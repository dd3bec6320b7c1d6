"""Whether the world model learns, with and without its parts, scored in Gymnasium.

Each row trains seeds 0-2, and scores their last checkpoints on 100 fresh greedy episodes each.
Runs go to `--out` and resume if interrupted. For prediction and planning, see `world_model_use.py`.
"""

from learning import HIDDEN, REAL_CARTPOLE, Task, main

REAL = "--env gymnasium/LunarLander-v3"
THIRD = "world-model --total-steps 8e5"
TASKS = {
    "lander": Task("world-model", REAL, "200", 3),
    "continuous": Task(
        "world-model --env lander-continuous", "--env gymnasium/LunarLanderContinuous-v3", "200", 3
    ),
    "memory": Task(f"{THIRD} --env CartPole-v1 {HIDDEN}", REAL_CARTPOLE, "450", 3),
    "third": Task(THIRD, REAL, "", 3),
    "no-evolution": Task(f"{THIRD} --no-evolution", REAL, "", 3),
    "heavy-model": Task(f"{THIRD} --model-coef 1", REAL, "", 3),
    "no-model": Task(f"{THIRD} --model-coef 0", REAL, "", 3),
}

if __name__ == "__main__":
    main(TASKS, __doc__, "runs/world-model")
