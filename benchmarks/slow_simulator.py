"""`--workers 2` against one process, on an environment that computes for 2 ms in each step."""

import contextlib
import io
import tempfile
import time
from statistics import median

from gymnasium.envs.classic_control import CartPoleEnv

import jaxrl


class Slow(CartPoleEnv):
    def step(self, action):
        end = time.thread_time() + 0.002
        while time.thread_time() < end:
            pass
        return super().step(action)


def train(workers):
    """The median steps/s of four iterations, and all else that was logged."""
    config = jaxrl.preset("ppo", env=Slow, total_steps=4 * 2048, eval_episodes=0, workers=workers)
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        rows = jaxrl.run(config, folder).metrics
    rate = median(row["steps_per_second"] for row in rows)
    return rate, [row | {"steps_per_second": 0, "wall_time": 0} for row in rows]


if __name__ == "__main__":
    (alone, expected), (shared, found) = train(0), train(2)
    print(f"one process {alone:.0f} steps/s, two workers {shared:.0f}: {shared / alone:.2f} times")
    print(f"the results are {'the same' if found == expected else 'DIFFERENT'}")
