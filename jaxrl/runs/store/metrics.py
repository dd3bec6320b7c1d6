"""Reading `metrics.jsonl`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jaxrl_envs import UsageError
from jaxrl_envs.support.files import accessing

Row = dict[str, Any]


def read_rows(path: Path) -> list[Row]:
    return [row for row, _ in rows_with_ends(path)]


def rows_with_ends(path: Path) -> Iterator[tuple[Row, int]]:
    """Each row with the offset of its end. A last line that was cut short is left out."""
    if not path.exists():
        return
    end = 0
    with accessing(path, "read"), path.open("rb") as file:
        for number, line in enumerate(file, 1):
            end += len(line)
            if not line.endswith(b"\n") or not line.strip():
                continue
            try:
                row = json.loads(line)
                sound = isinstance(row["step"], int) and isinstance(row["seed"], int)
            except (ValueError, KeyError, TypeError):
                sound = False
            if not sound:
                raise UsageError(f"{path}, line {number}: not a row of metrics; delete the line")
            yield row, end  # pyright: ignore[reportPossiblyUnboundVariable]
