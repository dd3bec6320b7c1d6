"""Whether `dream` needs fewer real steps than its baselines, and whether breeding genes helps.

Each row trains from seed 0 up, and scores the last checkpoints on 100 fresh greedy episodes each.
Runs go to `--out` and resume if interrupted. `jaxrl plot` draws their curves.
"""

from learning import Task, main

REAL = "--env gymnasium/LunarLander-v3"
SHORT, MINATAR, TRAP = (
    f"dream --config experiments/dream/{name}.yaml" for name in ("short", "minatar", "trap")
)
IQN = "iqn --env lander --total-steps 1e5 --gamma 0.995 --num-envs 4 --no-prioritized"
AWAKE = "world-model --total-steps 1e5 --no-evolution --num-envs 4 --num-steps 128"
TASKS = {
    "dream": Task("dream", REAL, "200"),
    "half": Task("dream --total-steps 5e4", REAL, "200"),
    "iqn-1": Task(f"{IQN} --num-updates 4", REAL, "lower", 3),
    "iqn-4": Task(f"{IQN} --num-updates 16", REAL, "lower", 3),
    "no-dreams": Task(AWAKE, REAL, "lower"),
    "pendulum": Task(SHORT, "--env gymnasium/Pendulum-v1", "-200", 3),
    "acrobot": Task(
        f"{SHORT} --env Acrobot-v1 --total-steps 2e4", "--env gymnasium/Acrobot-v1", "-100", 3
    ),
    "breakout": Task(MINATAR, "", "above IQN", 3),
    "iqn-breakout": Task("iqn-minatar --total-steps 2e5", "", "", 3),
    "iqn-breakout-eager": Task(
        "iqn-minatar --total-steps 2e5 --epsilon-steps 5e4 --num-updates 4", "", "", 3
    ),
    "bred": Task(TRAP, "", "solves most", 10),
    "random": Task(f"{TRAP} --genes random", "", "", 10),
    "none": Task(f"{TRAP} --genes none", "", "", 10),
    "novelty": Task(f"{TRAP} --genes none --novelty-bonus 1", "", "", 10),
}

if __name__ == "__main__":
    main(TASKS, __doc__, "runs/dream")
