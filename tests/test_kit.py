"""The offline kit, without downloads or long parts."""

import json
import platform
import subprocess
import sys
import time
import zipfile

import pytest

import kit
from offline import installing, packing, running, testing, training
from offline.node import Finished, Node
from offline.parts import PARTS
from offline.results import FAILED, Results, Row

NODE = packing.Platform("3.12", "x86_64")
HARDWARE = {"backend": "cpu", "processor": "abacus", "cores": 1, "python": "3", "jax": "0"}


@pytest.fixture
def node(tmp_path):
    return Node(tmp_path / "log.txt", tmp_path, deadline=time.monotonic() + 200)


def packed(folder, *names, machine=None):
    """A kit for this machine, with an empty module for each name."""
    folder.mkdir()
    here = {"python": "{}.{}".format(*sys.version_info), "machine": machine or platform.machine()}
    (folder / installing.MANIFEST).write_text(json.dumps(here))
    for name in names:
        with zipfile.ZipFile(folder / f"{name}-1.0-py3-none-any.whl", "w") as wheel:
            wheel.writestr(f"{name}.py", "")
    return folder


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_it_packs_what_the_node_lacks_within_the_limit(machine):
    wheels = packing.choose(NODE._replace(machine=machine))
    names = {wheel.name for wheel in wheels}
    assert {"gymnax", "mujoco-mjx", "mujoco-core", "pytest-xdist", "distrax", "dm-tree"} <= names
    assert not names & {"jax", "numpy", "scipy", "protobuf", "av", "box2d", "brax"}
    assert packing.tree_size() + sum(wheel.size for wheel in wheels) < 64 * 2**20


def test_a_wheel_loses_its_own_tests_and_nothing_else(tmp_path):
    kept = {"pandas/__init__.py": b"a", "pandas/testing.py": b"b"}
    with zipfile.ZipFile(path := tmp_path / "pandas-3.0-py3-none-any.whl", "w") as wheel:
        for name, content in (kept | {"pandas/tests/test_io.py": b"c"}).items():
            wheel.writestr(name, content)
    packing.trim(path)
    with zipfile.ZipFile(path) as wheel:
        assert {name: wheel.read(name) for name in wheel.namelist()} == kept


def test_the_tests_that_the_parts_name_exist():
    paths = [x for part in PARTS.values() for x in getattr(part, "keywords", {}).get("paths", ())]
    assert paths and [path for path in paths if not (installing.ROOT / path).exists()] == []


def test_a_richer_node_leaves_room_for_more():
    names = {wheel.name for wheel in packing.choose(NODE, ["Seaborn"], ["box2d"])}
    assert "box2d" in names and not names & {"seaborn", "pandas", "matplotlib"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("pack --add av", "pass 64 MiB"),
        ("pack --add nothing", "uv.lock has no package nothing"),
        ("pack --add box2d --machine aarch64", "box2d has no wheel"),
        ("pack --wheels .", "is not empty"),
        ("run --wheels nowhere", "no kit in nowhere"),
        ("run --wheels other", "--machine riscv64, but this node needs"),
    ],
)
def test_mistakes_get_one_line(line, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    packed(tmp_path / "other", machine="riscv64")
    assert kit.main(line.split()) == 2
    (printed,) = capsys.readouterr().err.splitlines()
    assert message in printed


def test_it_starts_with_the_standard_library_alone():
    command = [sys.executable, "-S", kit.__file__, "run", "--help"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0 and "test-agents" in done.stdout, done.stderr


def test_the_nodes_own_packages_are_not_shadowed(tmp_path):
    site = tmp_path / "site"
    _, kept = installing.install(packed(tmp_path / "wheels", "numpy", "novelty"), site)
    assert list(kept) == ["numpy"]
    assert [path.name for path in site.glob("*.py")] == ["novelty.py"]


def test_a_late_process_is_interrupted_and_has_its_last_word(node):
    script = "import time\ntry: time.sleep(99)\nfinally: print('saved')"
    done = node.python("-c", script, seconds=2)
    assert done.late and done.status and done.seconds < 20 and "saved" in done.lines


def test_a_failing_test_is_named(node, tmp_path):
    (path := tmp_path / "test_it.py").write_text("def test_sum(): assert 1 + 1 == 3")
    summary, fault = testing.tests(node, [str(path)])
    assert summary.verdict == FAILED and summary.result.startswith("1 failed")
    assert (fault.what, fault.result) == ("test_sum", "assert (1 + 1) == 3")


def test_time_to_a_score_counts_start_up(node):
    def python(*arguments, seconds):
        assert arguments[-2:] == ("--size", "large")
        rows = [
            {"step": 100 * t, "wall_time": t, "steps_per_second": 100, "eval_return": t}
            for t in (10, 30, 50)
        ]
        run = arguments[arguments.index("--out") + 1]
        (run / "metrics.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows) + '{"s')
        return Finished(0, 90, False, [])

    node.large, node.python = True, python
    _, *rows = training.train(node, "ppo", training.Goal(20, within=60, steps_per_second=100))
    assert [row[1:4] for row in rows] == [
        ("100", "100", "met"),
        ("50.0", "20", "met"),
        ("70 s", "60 s", "missed"),
    ]


def test_rows_outlive_an_interruption_and_later_parts_join_them(tmp_path, monkeypatch):
    def interrupted(node):
        yield Row("first", "1")
        raise KeyboardInterrupt

    monkeypatch.setattr(running, "_install", lambda wheels, node: {})
    monkeypatch.setattr(running.measuring, "hardware", lambda: HARDWARE)
    monkeypatch.setitem(PARTS, "car", interrupted)
    monkeypatch.setitem(PARTS, "quick", lambda node: [Row("second", "2", verdict=FAILED)])
    assert kit.main(["run", "--parts", "car", "--out", str(tmp_path)]) == 130
    assert kit.main(["run", "--parts", "quick", "--out", str(tmp_path)]) == 1
    assert (tmp_path / "results.md").read_text().splitlines()[-3:] == [
        "| car | first | 1 |  |  |",
        "| car | the rest | cut off |  | FAILED |",
        "| quick | second | 2 |  | FAILED |",
    ]
    with pytest.raises(installing.KitError, match="not from this machine"):
        Results(tmp_path, HARDWARE | {"cores": 2}, {})
