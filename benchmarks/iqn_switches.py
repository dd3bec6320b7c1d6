"""Whether IQN learns CartPole under each of the 32 combinations of its five switches.

Each trains the `iqn` preset for 50,000 steps, on seed 0, and plays 100 fresh episodes.
"""

import dataclasses
import itertools

import jax

import jaxrl
from jaxrl.runs.store import config as configs

STEPS = 50_000
PRESET = configs.read(configs.preset_path("iqn"))
ENV = jaxrl.make_env(PRESET.env)


def score(**switches):
    agent = jaxrl.iqn(ENV, dataclasses.replace(PRESET, **switches))

    def run(key):
        state, _ = jaxrl.train(agent, key, STEPS)
        return jaxrl.evaluate(agent.policy(state), ENV, key).mean()

    return float(jax.jit(run)(jax.random.key(0)))


if __name__ == "__main__":
    pairs = list(itertools.product((False, True), repeat=2))
    print("| | Plain | Munchausen | Prioritised | Both |\n|---|---|---|---|---|")
    for n_step, (noisy, dueling) in itertools.product((1, 5), pairs):
        network = {"n_step": n_step, "noisy": noisy, "dueling": dueling}
        scores = [score(**network, prioritized=p, munchausen=m) for p, m in pairs]
        name = f"{n_step}-step{', noisy' * noisy}{', dueling' * dueling}"
        print(f"| {name} | {' | '.join(f'{x:.0f}' for x in scores)} |", flush=True)
