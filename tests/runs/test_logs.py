import numpy as np
import pytest

pytest.importorskip("tensorboard")

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from jaxrl.runs.report.logs import Logs
from jaxrl.runs.report.plots import curve
from jaxrl.runs.store.folder import RunFolder
from jaxrl.runs.store.metrics import read_rows


def test_reopening_drops_later_and_torn_rows_from_both_logs(tmp_path):
    folder, big = RunFolder(tmp_path), 2**31
    logs = Logs(folder, 0)
    logs.write([{"step": big + i, "seed": 7, "loss": i, "gap": np.nan} for i in (1, 2, 3)])
    logs.close()
    with folder.metrics.open("a") as file:
        file.write('{"step": 4, "se')
    assert len(read_rows(folder.metrics)) == 3

    logs = Logs(folder, big + 2)
    logs.write([{"step": big + 3, "seed": 7, "loss": 30}])
    logs.close()
    expected = [(big + 1, 1), (big + 2, 2), (big + 3, 30)]
    assert read_rows(folder.metrics) == [{"step": s, "seed": 7, "loss": x} for s, x in expected]
    events = EventAccumulator(str(folder.tensorboard / "seed_7")).Reload()
    assert [(event.step, event.value) for event in events.Scalars("loss")] == expected


def test_a_bad_line_is_named(tmp_path, caplog):
    (path := tmp_path / "metrics.jsonl").write_text('{"step": 1, "seed": 0}\nnonsense\n')
    assert read_rows(path) == [{"step": 1, "seed": 0}]
    assert "line 2" in caplog.text


def test_a_curve_ignores_the_best_and_worst_quarter_of_its_seeds():
    rows = [{"step": 1, "x": x} for x in (-1e6, 2, 4, 9)] + [{"step": 2}, {"step": 3, "x": 7}]
    steps, iqm, low, high = curve(rows, "x")
    np.testing.assert_array_equal([steps, iqm], [[1, 3], [3, 7]])
    assert low[0] < 3 < high[0] and low[1] == high[1] == 7
