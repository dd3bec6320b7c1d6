"""Files that are ambiguous, too large, cut short or gone."""

import errno
import json
import os
import shutil
from pathlib import Path

import pytest

import jaxrl
from jaxrl.cli import main
from support import TINY, assert_same, rows, saved_steps

BOMB = "a0: &a0 {x: 1, y: 2}\n" + "".join(
    f"a{i}: &a{i} {{<<: [{', '.join([f'*a{i - 1}'] * 9)}]}}\n" for i in range(1, 10)
)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("total_steps: 500.000", "500.000 is ambiguous"),
        ("total_steps: 1.000.000", "as 1000000"),
        ("total_steps: 500,000", "500,000 is ambiguous"),
        ("env_args: {max_episode_steps: 1.000}", "1.000 is ambiguous"),
        ("hidden_sizes: 1,024", "write 1024, or 1, 24"),
        ("hidden_sizes: 512 1,536", "one number or two"),
        ("hidden_sizes: [64, 1,024]", "line 1: the number 1,024 is ambiguous"),
        ("hidden_sizes: [1.024]", "1.024 is ambiguous"),
        ("seed: !!bool maybe", "line 1: 'maybe' is not a valid bool"),
        ("seed: !!timestamp soon", "not a valid timestamp"),
        ("seed: !!int ''", "not a valid int"),
        ("seed: !!map x", "expected a mapping"),
        (BOMB, "limit of 100,000 values"),
        ("env_args: &a {x: *a}", "limit of 100,000 values"),
        ("hidden_sizes: [1e6, 1e6]", "use smaller layers"),
        ("lstm_size: 1e6", "use smaller layers"),
        ("{num_steps: 1e6, hidden_sizes: [1e5], num_minibatches: 1}", "one array of an iteration"),
        (f"hidden_sizes: {[8] * 999}", "the limit is 64"),
    ],
    ids=lambda text: text[:24],
)
def test_a_bad_config_gets_one_line_and_writes_nothing(cli, text, cause):
    Path("own.yaml").write_text(text)
    (line,) = cli("train ppo --config own.yaml", 2).err.splitlines()
    assert cause in line and not Path("runs").exists()


def test_what_only_looks_like_thousands_is_read():
    config = jaxrl.preset("ppo", hidden_sizes="64,128", value_coef="1.000", total_steps="5.0e5")
    assert (config.hidden_sizes, config.value_coef, config.total_steps) == ((64, 128), 1, 500_000)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[{"a": 1,}]', "no comma before a closing bracket"),
        ("[{'a': 1}]", "column 3: JSON needs double quotes"),
        ('[{"a": True}]', "column 8: JSON writes true"),
        ('[{"a": 1} {"a": 2}]', "column 11: a comma"),
        ('[\n// mine\n{"a": 1}]', "line 2, column 1: JSON has no comments"),
        ('[{"a": 1}', "ends too soon"),
    ],
)
def test_a_json_error_gives_its_place_and_cause(cli, text, cause):
    Path("own.json").write_text(text)
    assert cause in cli("solve own.json", 2).err


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    path = tmp_path_factory.mktemp("damage") / "run"
    line = f"train ppo {TINY} --total-steps 64 --keep-every 32 --out {path}"
    assert main([*line.split(), "--eval-episodes", "2"]) == 0
    return path


@pytest.mark.slow
@pytest.mark.parametrize("damage", ["cut", "deleted"])
def test_a_checkpoint_opens_whichever_file_is_damaged(finished, tmp_path, caplog, damage):
    policies = {step: jaxrl.load(finished, step).policy for step in (32, 64)}
    config = jaxrl.load(finished).config
    files = [x.relative_to(finished) for x in finished.rglob("*") if x.is_file()]
    for file in (x for x in files if not {"0", "32", "best"} & set(x.parts)):
        shutil.rmtree(run := tmp_path / "run", ignore_errors=True)
        path = shutil.copytree(finished, run) / file
        os.truncate(path, path.stat().st_size // 2) if damage == "cut" else path.unlink()
        caplog.clear()
        opened = jaxrl.load(run)
        assert_same(opened.policy, policies[opened.steps])
        assert opened.config == config
        needed = opened.steps < 64 or file.name in ("config.yaml", "run.json")
        assert len(set(caplog.messages)) == needed, file


def test_resuming_mends_the_config_and_reports_shortened_metrics(cli, finished):
    shutil.copytree(finished, "run")
    os.truncate("run/config.yaml", 40)
    os.truncate("run/metrics.jsonl", Path("run/metrics.jsonl").stat().st_size - 9)
    config, metrics = cli("resume run --total-steps 96").err.splitlines()
    assert "config.yaml is missing or cut short" in config and "only 1 of the 2 rows" in metrics
    assert [row["step"] for row in rows("run")] == [32, 96] and not cli("resume run").err


def test_a_damaged_line_of_metrics_is_left_out(finished, tmp_path, caplog):
    path = shutil.copytree(finished, tmp_path / "run") / "metrics.jsonl"
    path.write_text(
        f"\0\0{{\n{json.dumps({'step': 1, 'seed': 0, 'loss': 'x'})}\n{path.read_text()}"
    )
    assert [row["step"] for row in jaxrl.load(path.parent).metrics] == [32, 64]
    assert "line 1: not a row of metrics; it is left out, like 1 more" in caplog.text


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EROFS])
def test_a_disk_that_takes_nothing_gets_one_line(cli, finished, monkeypatch, number):
    def refuse(*arguments):
        raise OSError(number, os.strerror(number))

    shutil.copytree(finished, "run")
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", refuse)
        (line,) = cli("resume run --total-steps 96", 2).err.splitlines()
        assert os.strerror(number) in line and saved_steps("run")[-1] == jaxrl.load("run").steps
