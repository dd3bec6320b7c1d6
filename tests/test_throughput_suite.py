"""That the suite reports what it should. Its figures are not checked."""

import json

import throughput
from jaxrl.runs.store.config import preset_names
from jaxrl_envs.registry import own_names
from suite import cases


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


def test_quick_mode_keeps_to_its_time(tmp_path, monkeypatch):
    monkeypatch.setattr(throughput, "QUICK_SECONDS", 0)
    assert throughput.main(["--quick", "--only", "codegen", "--out", str(tmp_path)]) == 0
    rows = json.loads((tmp_path / "throughput.json").read_text())["rows"]
    assert [row["error"] for row in rows] == ["out of time"]
