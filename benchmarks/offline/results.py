"""The kit's table, and the JSON behind it. Both are written again after every row."""

import json
from typing import NamedTuple

from offline.installing import KitError
from suite import report

FAILED, LATE = "FAILED", "out of time"
HEADER = "| Part | What | Result | Target | Verdict |\n|---|---|---|---|---|"


class Row(NamedTuple):
    what: str
    result: str
    target: str = ""
    verdict: str = ""
    data: object = None
    """For the JSON alone."""


def line(part, row):
    cells = [part, *(row[name] for name in ("what", "result", "target", "verdict"))]
    return f"| {' | '.join(cell.replace('|', '/') for cell in cells)} |"


class Results:
    """Those of other parts, from an earlier run on the same machine, are kept."""

    def __init__(self, folder, hardware, packages):
        self.folder, self.file = folder, folder / "results.json"
        self.content = {"hardware": hardware, "node_packages": packages, "parts": {}}
        folder.mkdir(parents=True, exist_ok=True)
        if self.file.exists():
            try:
                earlier = json.loads(self.file.read_text())
                same, self.content["parts"] = earlier["hardware"] == hardware, earlier["parts"]
            except (ValueError, KeyError, TypeError):
                same = False
            if not same:
                raise KitError(f"{self.file} is not from this machine; choose another --out")

    def write(self, part, rows):
        self.content["parts"][part] = [row._asdict() for row in rows]
        lines = [line(name, row) for name, own in self.content["parts"].items() for row in own]
        table = [report.describe(self.content["hardware"]), "", HEADER, *lines]
        self._replace(self.file, json.dumps(self.content, indent=1))
        self._replace(self.folder / "results.md", "\n".join(table))

    def _replace(self, path, text):
        partial = path.with_suffix(".partial")
        partial.write_text(text + "\n", encoding="utf-8")
        partial.replace(path)
