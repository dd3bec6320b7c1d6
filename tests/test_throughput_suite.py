"""That the suite reports what it should. Its figures are not checked."""

import json

import pytest

import throughput
from jaxrl.runs.store.config import preset_names
from jaxrl_envs.registry import own_names
from suite import against, cases, report


def test_it_covers_every_preset_and_environment_of_ours():
    named = {(case.kind, case.name) for case in cases.full(accelerator=True)}
    assert {(kind, name) for name in preset_names() for kind in ("agent", "large")} <= named
    assert all(case.kind != "large" for case in cases.full(accelerator=False))
    assert {("environment", name) for name in own_names()} <= named
    assert all(len(case.jobs) == 1 for case in cases.quick())


def test_it_writes_json_a_table_and_a_plot_and_outlives_a_missing_peer(tmp_path, monkeypatch):
    case = cases.environment("CartPole-v1", 4, peers=True)
    case.jobs[2] = cases.Job("host", "gymnasium", {"name": "Nowhere-v0"})
    monkeypatch.setattr(cases, "quick", lambda: [case])
    assert throughput.main(["--quick", "--repeats", "1", "--out", str(tmp_path)]) == 0

    written = json.loads((tmp_path / "throughput.json").read_text())
    ours, peer, missing = written["rows"]
    assert peer["ratio"] == ours["steps_per_second"] / peer["steps_per_second"]
    assert ours["compile_seconds"] > 0 and ours["peak_mb"] > 0 and "Nowhere" in missing["error"]
    assert written["hardware"]["processor"] in (tmp_path / "throughput.md").read_text()
    assert (tmp_path / "throughput.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ppo", pytest.param("dqn", marks=pytest.mark.extended)])
def test_it_measures_a_preset_at_another_size(name, tmp_path, monkeypatch):
    monkeypatch.setattr(cases, "quick", lambda: [cases.agent(name, 4)])
    assert throughput.main(["--quick", "--repeats", "1", "--out", str(tmp_path)]) == 0
    (row,) = json.loads((tmp_path / "throughput.json").read_text())["rows"]
    assert (row["name"], row["envs"]) == (name, 4) and row["steps_per_second"] > 0


def test_the_plot_has_room_for_the_whole_suite(tmp_path):
    same = {"library": "jaxrl", "steps_per_second": 1e3}
    rows = [case._asdict() | same for case in cases.full(accelerator=True)]
    hardware = dict.fromkeys(("processor", "cores", "python", "jax"), 1) | {"backend": "cpu"}
    report.plot(tmp_path, hardware, rows)
    assert (tmp_path / "throughput.png").read_bytes().startswith(b"\x89PNG")


def test_quick_mode_keeps_to_its_time(tmp_path, monkeypatch):
    monkeypatch.setattr(throughput, "QUICK_SECONDS", 0)
    assert throughput.main(["--quick", "--only", "codegen", "--out", str(tmp_path)]) == 0
    rows = json.loads((tmp_path / "throughput.json").read_text())["rows"]
    assert [row["error"] for row in rows] == ["out of time"]


@pytest.mark.slow
def test_it_races_a_preset_with_a_commit(tmp_path):
    if against.resolve("HEAD") is None:
        pytest.skip("needs a git checkout")
    line = f"--against HEAD --only dqn --repeats 1 --cpu-time --out {tmp_path}"
    status = throughput.main(line.split())
    written = json.loads((tmp_path / "against.json").read_text())
    (row,) = written["rows"]
    before, after = row["before"], row["after"]
    assert row["ratio"] == after["steps_per_second"] / before["steps_per_second"]
    assert all(side[name] > 0 for side in (before, after) for name in against.COUNTS)
    assert status == bool(written["findings"])
    assert "| `dqn` |" in (tmp_path / "against.md").read_text()


def test_a_preset_that_the_commit_lacks_is_left_out(monkeypatch, capsys):
    if against.resolve(released := "8876615") is None:
        pytest.skip("needs the git history")
    monkeypatch.setattr(against, "run", lambda commit, names, *_: names)
    assert throughput.main(["--against", released, "--only", "dream", "dqn"]) == ["dqn"]
    assert "lacks them: dream" in capsys.readouterr().err
    with pytest.raises(SystemExit):
        throughput.main(["--against", released, "--only", "dream"])
    assert "has none of these presets: dream" in capsys.readouterr().err


def test_a_race_names_what_is_over_three_percent_slower():
    def row(name, ratio, seconds):
        sides = {"before": {"compile_seconds": 100}, "after": {"compile_seconds": seconds}}
        return {"name": name, "ratio": ratio} | sides

    rows = [row("a", 0.98, 102), row("b", 0.95, 90), row("c", 1.2, 104)]
    assert against.findings([*rows, {"name": "d", "error": "no MuJoCo"}]) == [
        "b makes 5.0% fewer steps/s",
        "c takes 4.0% longer to compile",
        "d failed: no MuJoCo",
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--against no-such-commit", "git knows no commit"),
        ("--against HEAD --only lander", "no preset is named lander"),
        ("--cpu-time", "needs --against"),
    ],
)
def test_a_bad_race_is_refused(line, message, capsys):
    with pytest.raises(SystemExit):
        throughput.main(line.split())
    assert message in capsys.readouterr().err
