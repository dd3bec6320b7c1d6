"""Reading `metrics.jsonl`."""

import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jaxrl_envs.support.files import accessing

_log = logging.getLogger(__name__)

Row = dict[str, Any]


def read_rows(path: Path) -> list[Row]:
    return [row for row, _ in rows_with_ends(path)]


def rows_with_ends(path: Path) -> Iterator[tuple[Row, int]]:
    """Each row with the offset of its end.

    A last line that was cut short is left out, and so are damaged ones, with a warning.
    """
    if not path.exists():
        return
    end, damaged = 0, []
    with accessing(path, "read"), path.open("rb") as file:
        for number, line in enumerate(file, 1):
            end += len(line)
            if line.endswith(b"\n") and line.strip():
                if row := _parse(line):
                    yield row, end
                else:
                    damaged.append(number)
    if damaged:
        more = f", like {len(damaged) - 1} more" if len(damaged) > 1 else ""
        _log.warning("%s, line %d: not a row of metrics; it is left out%s", path, damaged[0], more)


def _parse(line: bytes) -> Row | None:
    try:
        row = json.loads(line)
        counted = isinstance(row["step"], int) and isinstance(row["seed"], int)
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    return row if counted and all(isinstance(x, int | float) for x in row.values()) else None
