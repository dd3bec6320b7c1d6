import os
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import orbax.checkpoint as ocp
import pytest

from jaxrl import UsageError
from jaxrl.runs.store import checkpoints, orbax_io
from jaxrl.runs.store.checkpoints import Checkpoint, Checkpoints


def checkpoint(step):
    rng = np.random.default_rng(step)
    state = {"w": rng.random((30, 30), np.float32), "flag": np.array(True)}
    return Checkpoint(step, {"state": state}, {"wall_time": 1.5})


def assert_whole(found, step):
    assert (found.step, found.notes) == (step, {"wall_time": 1.5})
    np.testing.assert_equal(found.parts, checkpoint(step).parts)


@pytest.fixture
def store(tmp_path):
    store = Checkpoints(tmp_path)
    for step in (9, 10):
        store.save(checkpoint(step))
    return store


def flip(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


@pytest.mark.parametrize("damage", [flip, lambda content: content[: len(content) // 2], None])
def test_damage_to_any_file_never_gives_wrong_values(store, damage, caplog):
    fallbacks = 0
    for path in [path for path in (store.path / "10").rglob("*") if path.is_file()]:
        content = path.read_bytes()
        path.write_bytes(damage(content)) if damage else path.unlink()
        caplog.clear()
        found = store.newest("state")
        assert_whole(found, found.step)
        assert ("falling back to step 9" in caplog.text) == (found.step == 9)
        fallbacks += found.step == 9
        path.write_bytes(content)
    assert fallbacks >= 3


def test_all_damaged_is_an_error_not_a_new_start(store):
    for step in ("9", "10"):
        (store.path / step / "record.json").write_text("")
    with pytest.raises(UsageError, match="no earlier one"):
        store.newest("state")


def test_a_failed_save_leaves_the_rest_and_can_be_tried_again(store, monkeypatch):
    def fill_the_disk(self, path, tree):
        path.mkdir()
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(UsageError, match="No space left"):
        patch.setattr(ocp.Checkpointer, "save", fill_the_disk)
        store.save(checkpoint(11))
    assert sorted(path.name for path in store.path.iterdir()) == ["10", "9"]
    assert_whole(store.newest("state"), 10)
    store.save(checkpoint(11))
    assert_whole(store.newest("state"), 11)


def test_a_checkpoint_out_of_reach_is_not_taken_for_damaged(store, monkeypatch):
    def refuse(*args, **kwargs):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(ocp.Checkpointer, "restore", refuse)
    with pytest.raises(UsageError, match=r"cannot read .*10: .*Permission denied"):
        store.newest("state")


ODD = ["a[1]", "a\\b", "a\\", "a*", "a**", "a?", "a%20b", "a#b", "a b", "logs:", "é", "a.__lock"]


@pytest.mark.parametrize("name", [*ODD, os.fsdecode(b"\xff")], ids=ascii)
def test_any_folder_holds_checkpoints(tmp_path, name):
    Checkpoints(tmp_path / name).save(checkpoint(1))
    assert os.listdir(tmp_path) == [name]
    assert (tmp_path / name / "1/arrays/manifest.ocdbt").exists()
    assert_whole(Checkpoints(tmp_path / name).read(1, "state"), 1)


def test_the_temporary_folder_may_be_odd_too(tmp_path, monkeypatch):
    (odd := tmp_path / "a[1]").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(odd))
    Checkpoints(odd).save(checkpoint(1))
    assert_whole(Checkpoints(odd).read(1, "state"), 1)


@pytest.mark.parametrize("root", ["/gs", "/s3"])
def test_orbax_is_not_shown_a_path_that_it_takes_for_a_bucket(root):
    with orbax_io._plain(Path(root, "run")) as link:
        assert link.readlink() == Path(root, "run")


@pytest.mark.parametrize("fault", ["no merge", "other values"])
def test_a_save_counts_only_once_it_is_read_back(store, monkeypatch, fault):
    write = orbax_io.write
    monkeypatch.setattr(checkpoints, "_BATCH_BYTES", 100)  # So that `flag` is read apart.

    def miswrite(path, parts, all_hosts):
        if fault == "no merge":
            write(path, parts)
            (path / "manifest.ocdbt").unlink()
        else:
            write(path, {"state": parts["state"] | {"flag": np.array(False)}})

    monkeypatch.setattr(orbax_io, "write", miswrite)
    with pytest.raises(UsageError, match=r"cannot save .*11: it does not read back"):
        store.save(checkpoint(11))
    assert sorted(path.name for path in store.path.iterdir()) == ["10", "9"]


def test_a_save_is_read_back_a_little_at_a_time(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "_BATCH_BYTES", 100)
    monkeypatch.setattr(orbax_io, "read", read := mock.Mock(wraps=orbax_io.read))
    sizes = {"a": 60, "b": 30, "c": 500, "d": 20}
    state = {name: np.ones(size, np.uint8) for name, size in sizes.items()}
    Checkpoints(tmp_path).save(Checkpoint(1, {"state": state}, {}))
    assert ["".join(call.args[1]["state"]) for call in read.mock_calls] == ["ab", "c", "d"]
