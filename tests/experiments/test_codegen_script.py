import csv
import json
import runpy
from pathlib import Path

import pytest

import codegen_config
from jaxrl.cli import entry
from support import words

pytestmark = pytest.mark.slow

HOME = Path(__file__).parents[2] / "experiments"
MAIN = runpy.run_path(str(HOME / "codegen.py"))["main"]
PROBLEMS = [
    {"function_name": "size", "test_cases": [["abc", 3], ["", 0], ["aabbc", 5]]},
    {"function_name": "back", "test_cases": [["abca", "acba"], ["xzy", "yzx"]]},
]
CONFIG = """
environment: {vocab_size: 5000, max_steps: 2}
Agent: {hidden_dim: 32, learning_rate: 1e-3, batch_size: 16, min_buffer_size: 64, gamma: 0.5,
        epsilon_decay: 0.98, device: auto}
training: {num_episodes: 300, eval_frequency: 100, save_frequency: 150, log_frequency: 50,
           train_frequency: 2, log_dir: logs, checkpoint_dir: models}
evaluation: {num_episodes: 4}
data: {problems_file: p.json}
"""


def translated(text):
    Path("c.yaml").write_text(text)
    return codegen_config.translate(codegen_config.read(Path("c.yaml"))[0])


def test_the_defaults_are_the_references(cli):
    config = translated("")
    assert (config.learning_rate, config.gamma, config.batch_size) == (1e-4, 0.99, 64)
    assert (config.total_steps, config.target_period, config.seed) == (40_000, 80, 42)
    assert config.epsilon_steps == pytest.approx(8 * 918.7, abs=1)  # 0.995 ** 918.7 is 0.01.
    assert config.env_args["reward"] == "code_quality"
    assert translated("agent: {epsilon_decay: 1}").epsilon_end == 1
    assert translated((HOME / "codegen.yaml").read_text()).env_args["eval_problems"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("agent: {learning_rat: 1}", "did you mean 'learning_rate'"),
        ("agent: 3", "agent must hold"),
        ("reward: {type: dense}", "unknown reward 'dense'"),
        ("data: {problems_file: gone.json}", "cannot read"),
    ],
)
def test_a_bad_config_gets_one_line(cli, capfd, text, message):
    Path("c.yaml").write_text(text.replace("gone.json", "gone.json, eval_problems_file: x.json"))
    assert entry.run(MAIN, words("train --config c.yaml")) == 2
    assert message in (error := capfd.readouterr().err) and error.count("\n") == 1
    assert [path.name for path in Path().iterdir()] == ["c.yaml"]


@pytest.mark.extended
def test_it_learns_a_users_problems_without_a_teacher(cli, capfd):
    Path("p.json").write_text(json.dumps(PROBLEMS))
    Path("c.yaml").write_text(CONFIG)
    assert entry.run(MAIN, words("train --config c.yaml")) == 0
    assert "vocab_size" in capfd.readouterr().out
    log = list(csv.DictReader(Path("logs/training_log.csv").read_text().splitlines()))
    assert list(log[0]) == ["episode", "reward", "loss", "success_rate", "length", "epsilon"]
    assert float(log[0]["success_rate"]) < 0.5 < float(log[-1]["success_rate"])
    assert json.loads(Path("logs/training_summary.json").read_text())["episodes"] == 300
    assert Path("logs/training_curves.png").read_bytes().startswith(b"\x89PNG")
    models = {path.name for path in Path("models").iterdir() if path.exists()}
    assert models == {"best_model", "final_model", "checkpoint_ep150", "checkpoint_ep300"}

    Path("p.json").rename("q.json")  # A model outlives its training file.
    line = "evaluate --model models/best_model --problems q.json --num_episodes 3 --deterministic"
    assert entry.run(MAIN, words(f"{line} --output r.json")) == 0
    result = json.loads(Path("r.json").read_text())
    assert result["success_rate"] == 1 and [x["attempts"] for x in result["problems"]] == [2, 1]
    assert "return text[::-1]" in capfd.readouterr().out
