import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

nbformat = pytest.importorskip("nbformat")

NOTEBOOK = Path(__file__).parents[2] / "experiments/tour.ipynb"

CHECKS = """
assert scores.shape == (64,) and len(set(scores.tolist())) == 64
assert scores.min() > -6, scores  # Standing still scores 16 x -0.77.
assert 0 < swept.mean(1).argmax() < len(rates) - 1, swept
"""


def test_the_notebook_runs_learns_and_plots(tmp_path):
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(CHECKS))
    nbformat.write(notebook, copy := tmp_path / NOTEBOOK.name)
    execute = [sys.executable, "-c", "from nbclient.cli import main; main()", "--inplace", copy]
    subprocess.run(execute, check=True, timeout=600)
    notebook = nbformat.read(copy, as_version=4)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert sum("image/png" in output.get("data", ()) for output in outputs) == 2
