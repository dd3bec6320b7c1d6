"""Whole commands with XLA's optimiser on, which fuses, reorders and updates arrays in place."""

import json
import shutil

import pytest

from support import assert_same_run, in_new_process

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "agent", ["ppo --lstm-size 16 --learning-rate 3e-3", "dqn --prioritized --epsilon-steps 1e4"]
)
def test_a_run_learns_and_resumes_to_the_bit(agent, tmp_path, optimized):
    def jaxrl(line):
        return in_new_process(line, tmp_path, env=optimized).out

    jaxrl(f"train {agent} --total-steps 40960 --keep-every 20480 --out whole")
    last = json.loads((tmp_path / "whole/metrics.jsonl").read_text().splitlines()[-1])
    assert last["eval_return"] > 60  # A random policy has 22.

    shutil.copytree(tmp_path / "whole", tmp_path / "broken")
    shutil.rmtree(tmp_path / "broken/checkpoints/40960")
    assert "resuming from step" in jaxrl("resume broken")
    assert_same_run(tmp_path / "whole", tmp_path / "broken", best=False)
