"""Running test files as users run jaxrl: with XLA's optimiser on."""

import os
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from offline.installing import ROOT
from offline.results import FAILED, Row


def tests(node, paths):
    what = ", ".join(path.removeprefix("tests/") for path in paths)
    scratch = Path(tempfile.mkdtemp(dir=node.scratch))
    done = node.python(
        *("-m", "pytest", *(ROOT / path for path in paths), "-v", "-rs", "--tb=short"),
        f"--numprocesses={node.workers if node.workers > 1 else 0}",
        f"--junitxml={scratch / 'report.xml'}",
        f"--basetemp={scratch / 'tmp'}",
        f"--override-ini=cache_dir={scratch / 'cache'}",
        *("-p", "xdist.plugin"),  # And no other plugin that the node happens to have.
        PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",
        PYTHONDONTWRITEBYTECODE="1",  # Or pytest leaves some among the node's packages.
        XLA_FLAGS=os.environ.get("XLA_FLAGS", ""),
    )
    summary = done.last_line.strip("= ")
    if done.late:  # A compilation cannot be interrupted, and then pytest writes no summary.
        summary = f"out of time after {sum('PASSED' in line for line in done.lines)} passed"
    yield Row(what, summary, verdict=FAILED if done.status else "passed")
    if (scratch / "report.xml").exists():
        for case in ElementTree.parse(scratch / "report.xml").iter("testcase"):
            for fault in (*case.iter("failure"), *case.iter("error")):
                cause = " ".join(fault.get("message", "").split())[:200]
                yield Row(case.get("name"), cause, verdict=FAILED)
